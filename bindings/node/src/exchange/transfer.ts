/** Moving the bytes of one request between its client, its relay and the upstream. It uses only web APIs. */

import { native } from "../native/tools.js";
import type { Begin, ChangedRequest, Head, HeaderEdits, Next, Relay } from "./relay.js";

const STATUSES_WITHOUT_BODY = [204, 205, 304];

/** Sends the client's request, with the body and headers of `changed` if that is given. */
export type Send = (
  changed: ChangedRequest | undefined,
  signal: AbortSignal | undefined,
) => Promise<Response>;

export function edited(original: RequestInit["headers"], { remove, set }: HeaderEdits): Headers {
  const headers = new Headers(original);
  for (const name of remove) headers.delete(name);
  for (const [name, value] of set) headers.set(name, value);
  return headers;
}

/** The response for the client, which stands in for `upstream`. */
export function responseOf(
  head: Head,
  body: ConstructorParameters<typeof Response>[0],
  upstream?: Response,
): Response {
  const { status } = head;
  const statusText = status === upstream?.status ? upstream.statusText : "";
  const response = new Response(body, {
    status,
    statusText,
    headers: edited(upstream?.headers, head.headers),
  });
  if (!upstream?.url) return response;
  return Object.defineProperties(response, {
    url: { value: upstream.url },
    redirected: { value: upstream.redirected },
  });
}

/** What the client is shown of an error of the connection. Its message may hold the URL, and so a key. */
function nameOf(error: unknown): string {
  const { name, cause } = Object(error) as { name?: unknown; cause?: { code?: unknown } };
  return (
    [cause?.code, name].find((it): it is string => typeof it === "string" && /^\w{1,64}$/.test(it)) ??
    "an error"
  );
}

function ignore(): void {}

export class Transfer {
  readonly #relay: Relay;
  readonly #send: Send;
  readonly #signal: AbortSignal | undefined;
  readonly #onProgress: (() => void) | undefined;
  #upstream: Response | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  /** What broke the connection of the current try. */
  #breakage: { readonly error: unknown } | undefined;
  /** Why the client went away, if it did. */
  #stopped: { readonly reason: unknown } | undefined;
  #interrupt: (reason: unknown) => void = ignore;
  /** Once the client has a stream, it can also end further tries by cancelling that. */
  #furtherTries: AbortController | undefined;
  #client: ReadableStreamDefaultController<Uint8Array> | undefined;
  readonly #onAbort = () => this.#stop(this.#signal?.reason);

  /** @param onProgress Hears of each piece of a body, and of the end of each try. */
  constructor(relay: Relay, send: Send, signal: AbortSignal | undefined, onProgress?: () => void) {
    this.#relay = relay;
    this.#send = send;
    this.#signal = signal;
    this.#onProgress = onProgress;
  }

  /** Runs the tries until the client's status is known. A stream's further tries run as it is read. */
  async response(): Promise<Response> {
    this.#signal?.throwIfAborted();
    this.#signal?.addEventListener("abort", this.#onAbort);
    try {
      for (;;) {
        const begin = await this.#startTry();
        if (begin?.step === "pass") return this.#upstream as Response;
        if (begin?.step === "stream") return await this.#streamed(begin.head);
        while (await this.#read());
        const { step, head, bytes } = await this.#finishTry();
        // An SDK knows the errors of its own `fetch`, and which of them are worth another try.
        if (!begin || step === "abort") throw this.#breakage?.error;
        if (step === "done") return responseOf(head as Head, bytes, this.#upstream);
      }
    } finally {
      if (!this.#client) this.#release();
    }
  }

  async #streamed(head: Head): Promise<Response> {
    if (STATUSES_WITHOUT_BODY.includes(head.status)) {
      await this.#finishTry();
      return responseOf(head, null, this.#upstream);
    }
    const source: ConstructorParameters<typeof ReadableStream<Uint8Array>>[0] = {
      start: (client) => void (this.#client = client),
      pull: (client) => this.#pull(client),
      cancel: (reason) => this.#stop(reason),
    };
    // With no queue of its own, it reads from the upstream only while the client waits for bytes.
    return responseOf(head, new ReadableStream(source, { highWaterMark: 0 }), this.#upstream);
  }

  /** Works until there are bytes for the client, or until the end. */
  async #pull(client: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const keepAlive = setInterval(() => {
      const bytes = native.relayKeepAlive(this.#relay.handle);
      if (bytes) client.enqueue(bytes);
    }, native.keepAliveSeconds() * 1000);
    try {
      for (;;) {
        if (this.#relay.isBetweenTries) {
          this.#furtherTries ??= new AbortController();
          await this.#startTry();
        }
        for (let piece; (piece = await this.#read());) if (piece.bytes) return client.enqueue(piece.bytes);
        const { step, bytes } = await this.#finishTry();
        if (step === "abort") throw this.#breakage?.error;
        if (bytes) client.enqueue(bytes);
        if (step === "done") {
          this.#release();
          return client.close();
        }
        if (bytes) return;
      }
    } catch (error) {
      this.#release();
      throw error;
    } finally {
      clearInterval(keepAlive);
    }
  }

  /** Sends the next try. There is no answer if no response came. */
  async #startTry(): Promise<Begin | undefined> {
    this.#throwIfStopped();
    this.#upstream = this.#reader = this.#breakage = undefined;
    const sending = (async () => this.#send(this.#relay.startTry(), this.#furtherTries?.signal))();
    // A `fetch` that ignores its signal may still answer, and nobody would read that.
    sending.then((late) => this.#stopped && late.body?.cancel()).catch(ignore);
    const upstream = await this.#fromUpstream(sending);
    if (!upstream) return undefined;
    this.#upstream = upstream;
    const begin = this.#relay.begin(upstream);
    if (begin.step === "pass") return begin;
    // Some libraries give a body that is only an asynchronous iterable.
    const { body } = upstream.body instanceof ReadableStream ? upstream : new Response(upstream.body);
    this.#reader = body?.getReader();
    return begin;
  }

  /** Gives the relay the next piece of the body, and gives what it has for the client. There is none at the end. */
  async #read(): Promise<{ bytes: Uint8Array | null } | undefined> {
    if (!this.#reader) return undefined;
    if (!native.relayWantsMore(this.#relay.handle)) return void this.#reader.cancel().catch(ignore);
    const piece = await this.#fromUpstream(this.#reader.read());
    if (!piece || piece.done) return undefined;
    const bytes = native.relayPush(this.#relay.handle, piece.value);
    this.#onProgress?.();
    return { bytes };
  }

  async #finishTry(): Promise<Next> {
    this.#throwIfStopped();
    const next = await this.#unlessStopped(
      this.#relay.finish(this.#breakage && nameOf(this.#breakage.error)),
    );
    this.#throwIfStopped();
    this.#onProgress?.();
    return next;
  }

  /** What `work` gives, or nothing if the connection broke. */
  async #fromUpstream<T>(work: Promise<T>): Promise<T | undefined> {
    const result = await this.#unlessStopped(work).catch(
      (error: unknown) => void (this.#breakage = { error }),
    );
    this.#throwIfStopped();
    return result;
  }

  /** A race with one long-lived promise would keep every chunk of a stream in memory until its end. */
  #unlessStopped<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#interrupt = reject;
      work.then(resolve, reject);
      if (this.#stopped) reject(this.#stopped.reason);
    });
  }

  #stop(reason: unknown): void {
    if (this.#stopped) return;
    this.#stopped = { reason };
    this.#release();
    this.#interrupt(reason);
    this.#furtherTries?.abort(reason);
    this.#reader?.cancel(reason).catch(ignore);
    this.#client?.error(reason);
    this.#relay.abandon();
  }

  #throwIfStopped(): void {
    if (this.#stopped) throw this.#stopped.reason;
  }

  #release(): void {
    this.#signal?.removeEventListener("abort", this.#onAbort);
  }
}
