/** The `fetch` that stands between an SDK and its provider. It uses only web APIs. */

import type { Bytes } from "../native.js";
import { native } from "../native/tools.js";
import { addedOptions } from "./added-options.js";
import { type Head, Relay } from "./relay.js";
import { type Fetch, type FetchOptions, Setup } from "./setup.js";
import { currentSpan } from "./telemetry.js";
import { edited, responseOf, type Send, Transfer } from "./transfer.js";

/** Why a request gave its program nothing to act on. */
export interface Failure {
  readonly code: string;
  readonly message: string;
}

/** How `ask` follows the requests that an SDK makes for it. */
export interface Watcher {
  opened(relay: Relay): void;
  refused(failure: Failure): void;
  progressed(relay: Relay): void;
}

/**
 * Marks what `ask` sends. It takes the place of a client's own `guardedFetch`, so one that sees the mark is hidden in
 * another function, and neither knows the other's masks and marks.
 */
const ASKER = Symbol("callpact asker");

interface AskedInit extends RequestInit {
  [ASKER]?: { readonly watcher: Watcher; readonly hasSecrets: boolean };
}

const HIDDEN: Failure = {
  code: "callpact_request",
  message:
    "the client's `guardedFetch` is inside another `fetch`, where it cannot share its masks and settings with this request; put it outside, as in `guardedFetch({ fetch: yours })`",
};

/** The options of each `fetch` that `guardedFetch` has made, with the `fetch` that is under it. */
export const optionsOfFetch = new WeakMap<object, FetchOptions>();

/**
 * A `fetch` for any SDK. It repairs or refuses each tool call and structured answer before the SDK sees it, and asks
 * the model again after a refusal. Other requests pass untouched.
 *
 * ```ts
 * const client = new OpenAI({ fetch: guardedFetch() });
 * ```
 */
export function guardedFetch(options: FetchOptions = {}): Fetch {
  const setup = new Setup(options);
  const earlier = optionsOfFetch.get(setup.fetch);
  // Each of two exchanges would record without the other's masks. But an observer cannot also be a guard.
  if (earlier && setup.isObserved === (earlier.observe === true))
    return guardedFetch(addedOptions(earlier, { ...options, fetch: earlier.fetch }));
  const through = fetchThrough(setup);
  const { sensitive, destructive, tools, output, ledger, onEvent } = options;
  const hasSettings = [sensitive, destructive, tools, output].some(
    (it) => it === true || Object.keys(it ?? {}).length > 0,
  );
  const guarded: Fetch = async (input, init) => {
    const asker = (init as AskedInit | undefined)?.[ASKER];
    if (!asker || !(hasSettings || (asker.hasSecrets && (ledger || onEvent)))) return through(input, init);
    asker.watcher.refused(HIDDEN);
    return Response.json({ error: HIDDEN }, { status: 400 });
  };
  optionsOfFetch.set(guarded, { ...options, fetch: setup.fetch });
  return guarded;
}

export function fetchThrough(setup: Setup, watcher?: Watcher): Fetch {
  // Some platforms refuse a `fetch` that is called as a method of anything but the global object.
  const { fetch: inner } = setup;
  return async (input, init) => {
    const request = typeof input === "object" && "url" in input ? input : undefined;
    const url = request?.url ?? String(input);
    if (!native.exchangeTakes(setup.handle, init?.method ?? request?.method ?? "GET", url))
      return inner(input, init);

    const span = currentSpan();
    const signal = (init?.signal === undefined ? request?.signal : init.signal) ?? undefined;
    const own: RequestInit = { ...init, ...(request && { headers: init?.headers ?? request.headers }) };
    const body = typeof own.body === "string" ? own.body : await takeBody(own, request, signal);
    const opened = native.exchangeOpen(setup.handle, url, body);
    if (typeof opened === "string") {
      const refusal = JSON.parse(opened) as { head: Head; body: string; failure: Failure };
      watcher?.refused(refusal.failure);
      return responseOf(refusal.head, refusal.body);
    }

    const send: Send = (changed, trySignal) => {
      const next: AskedInit = { ...own, ...((trySignal ?? signal) && { signal: trySignal ?? signal }) };
      if (watcher) next[ASKER] = { watcher, hasSecrets: native.relayHasSecrets(opened) };
      if (changed) {
        next.body = typeof body === "string" ? changed.body : new TextEncoder().encode(changed.body);
        next.headers = edited(own.headers, changed.headers);
      }
      if (!request) return inner(input, next);
      // The inner `fetch` gets a request that it can read, of the class that the client chose.
      return inner(new (request.constructor as typeof Request)(request, next), init && next);
    };
    const relay = new Relay(opened, setup, span);
    watcher?.opened(relay);
    return new Transfer(relay, send, signal, watcher && (() => watcher.progressed(relay))).response();
  };
}

/** Reads a body that is not a string, and leaves its bytes in `init`, since a stream can be read only once. */
async function takeBody(
  init: RequestInit,
  request: Request | undefined,
  signal: AbortSignal | undefined,
): Promise<Bytes> {
  const source = init.body === undefined || init.body === null ? request : new Response(init.body);
  if (!source?.body) return "";
  const impliedType = source.headers.get("content-type");
  const stream = signal ? source.body.pipeThrough(new TransformStream(), { signal }) : source.body;
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const headers = new Headers(init.headers);
  // A blob and a form bring their own type.
  if (impliedType !== null && !headers.has("content-type")) headers.set("content-type", impliedType);
  Object.assign(init, { body: bytes, headers });
  return bytes;
}
