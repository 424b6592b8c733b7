/** One request that callpact itself sends through a program's SDK client, for `ask` or for a tool loop. */

import type { ErrorData } from "../errors.js";
import type { Offer } from "../guard.js";
import { native } from "../native/tools.js";
import type { Reply } from "../reply.js";
import { isRecord } from "../values.js";
import { addedOptions } from "./added-options.js";
import { type Endpoint, endpointOf, type ModelClient } from "./clients.js";
import { type Failure, fetchThrough, optionsOfFetch, type Watcher } from "./fetch.js";
import type { Relay } from "./relay.js";
import { type ExchangeOptions, type FetchOptions, Setup } from "./setup.js";

export interface RequestOptions extends ExchangeOptions {
  /** Ends the request, with all its tries. */
  readonly signal?: AbortSignal;
}

/** One reply of the model, and what was made of it. Its sensitive values are masked. */
export interface Try {
  /** Its place among the tries, from 1. */
  readonly number: number;
  readonly outcome: "accepted" | "stopped" | "refused" | "failed";
  /** Why the model stopped, in the provider's word. */
  readonly stop: string | null;
  readonly usage: Reply<unknown>["usage"];
  /** The answer as the model wrote it, if one was asked for. */
  readonly text: string | null;
  /** The calls, with their arguments as the model wrote them. */
  readonly calls: readonly { readonly id: string | null; readonly name: string; readonly text: string }[];
  readonly errors: readonly (ErrorData & { readonly tool: string | null })[];
}

/** The model gave nothing that can be used. The SDK's own errors, such as a wrong key, are thrown as they are. */
export class AskError extends Error {
  override readonly name = "AskError";

  /** @param code Such as `callpact_refused` or `callpact_stopped`. */
  constructor(
    message: string,
    readonly code: string,
    readonly tries: readonly Try[],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

interface Summary {
  readonly tries: readonly Try[];
  readonly gaveError: boolean;
  readonly failure: Failure | null;
}

const NOT_SEEN: Failure = {
  code: "callpact_no_answer",
  message:
    "the client's request did not pass through callpact: update its SDK, or name its API with the option `api`",
};

export class Asking implements Watcher {
  readonly endpoint: Endpoint;
  /** The options of the client's own `guardedFetch`, if it has one. */
  readonly inherited: FetchOptions;
  /** Hears of each piece of the reply. */
  onProgress: ((relay: Relay) => void) | undefined;
  readonly #request: Record<string, unknown>;
  /** An SDK sends its request again after a rate limit or a broken connection, each time through a new relay. */
  readonly #relays: Relay[] = [];
  #refusal: Failure | undefined;

  constructor(client: ModelClient, request: unknown) {
    if (!isRecord(request))
      throw new TypeError("the request must be an object, such as `{ model, messages }`");
    if (request["stream"])
      throw new TypeError("the request cannot have `stream`; use `askStream` or `askItems`");
    this.#request = request;
    this.endpoint = endpointOf(client, request);
    const { fetch = globalThis.fetch } = this.endpoint;
    this.inherited = optionsOfFetch.get(fetch) ?? { fetch };
  }

  opened(relay: Relay): void {
    this.#relays.push(relay);
  }

  refused(failure: Failure): void {
    this.#refusal = failure;
  }

  progressed(relay: Relay): void {
    this.onProgress?.(relay);
  }

  /** Sends the request with the `added` tools or answer. Gives the SDK's response, and the relay that accepted it. */
  async send(added: readonly Offer[], { signal, ...own }: RequestOptions, isStreamed = false) {
    const wantsAnswer = added.some((offer) => offer.isAnswer);
    const { output, ...inherited } = this.inherited;
    const options = addedOptions(
      { ...inherited, ...(!wantsAnswer && { output }) },
      { ...own, observe: false },
    );
    const fetch = fetchThrough(new Setup(options, added), this);
    let response: unknown;
    try {
      response = await this.endpoint.send(this.#request, { fetch, isStreamed, signal });
      // The relay sees the stream's bytes, for as long as the SDK reads them.
      if (isStreamed) for await (const event of response as AsyncIterable<unknown>) void event;
    } catch (error) {
      signal?.throwIfAborted();
      const last = this.#summary(wantsAnswer);
      const failure = this.#refusal ?? (last?.gaveError ? last.failure : undefined);
      throw failure ? this.error(failure, error) : error;
    }
    // Some SDKs end a stream quietly when it is aborted, or when it holds an error.
    signal?.throwIfAborted();
    const last = this.#summary(wantsAnswer);
    if (!last || last.failure) throw this.error(last?.failure ?? NOT_SEEN);
    return { response, relay: this.#relays.at(-1) as Relay };
  }

  /** The error with every try. Its cause is what the program's own check threw, or else the SDK's error. */
  error({ code, message }: Failure, fromSdk?: unknown): AskError {
    const tries = this.#relays.flatMap((relay) => summaryOf(relay, false).tries);
    const numbered = tries.map((attempt, at) => ({ ...attempt, number: at + 1 }));
    const cause = this.#relays.at(-1)?.checked.find((it) => it && "cause" in it)?.cause ?? fromSdk;
    return new AskError(message, code, numbered, cause === undefined ? undefined : { cause });
  }

  #summary(wantsAnswer: boolean): Summary | undefined {
    const relay = this.#relays.at(-1);
    return relay && summaryOf(relay, wantsAnswer);
  }
}

function summaryOf(relay: Relay, wantsAnswer: boolean): Summary {
  return JSON.parse(native.relaySummary(relay.handle, wantsAnswer)) as Summary;
}
