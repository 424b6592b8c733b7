/** Asking a model for a value of a schema, through the program's own SDK client. */

import type { Contract } from "../contract.js";
import { isContract } from "../is-contract.js";
import type { Offer } from "../guard.js";
import { MASK, printAs } from "../inspect.js";
import { native } from "../native/tools.js";
import type { Accepted } from "../parse.js";
import type { Input, Output, SchemaLike } from "../resolve.js";
import { read } from "../tape.js";
import { type Answer, type ValueFor, withSchema } from "../toolset.js";
import { joined } from "./added-options.js";
import { Asking, type RequestOptions } from "./asking.js";
import { eitherSignal, type ModelClient, type RequestOf } from "./clients.js";
import { ItemChecks, REFUSED } from "./items.js";
import { changed, type PartialChange, type Unchecked } from "../partial.js";
import type { Relay } from "./relay.js";
import { offerOf } from "./setup.js";

/** `name`, `strict`, `destructive` and `sensitive` describe the answer. */
export interface AskOptions extends Omit<RequestOptions, keyof Answer>, Omit<Answer, "schema"> {}

/** A model writes a contract's `write` version, which its type does not name. */
type Written<S> = S extends Contract<infer Versions, unknown> ? Versions[keyof Versions] : Input<S>;

/** The offer of the answer, and the options that are left for the request. */
function split(
  { inherited }: Asking,
  schema: SchemaLike,
  options: AskOptions,
  list?: ItemChecks,
): [Offer, RequestOptions] {
  const { name = "output", strict, destructive, sensitive, ...rest } = options;
  // For a list, the program has written its paths for one item.
  const placed = (paths: readonly string[]) => (list ? joined(paths).map((path) => `/*${path}`) : paths);
  const settings = {
    schema: list ? undefined : withSchema(name, { schema }).schema,
    strict,
    annotations: inherited.output?.annotations,
    destructive: inherited.output?.destructive || destructive,
    sensitive: sensitive && placed(sensitive),
  };
  // The client's paths may be those of other schemas, so they are not required to be in this one.
  const ofClient = placed(joined(inherited.sensitive, inherited.output?.sensitive));
  return [
    offerOf(name, settings, { isAnswer: true, resolved: list?.resolved }),
    { ...rest, sensitive: ofClient },
  ];
}

function acceptedValue(relay: Relay): unknown {
  return ((relay.checked[0] as { outcome: unknown }).outcome as Accepted<unknown>).value;
}

/**
 * Asks for a value of `schema`, and asks again with the faults until one is valid. The schema's own checks take part,
 * also asynchronous ones. It throws an {@link AskError} with every try if none is accepted.
 *
 * ```ts
 * const user = await ask(new OpenAI(), User, { model: "gpt-5", input: "Ada is 36." });
 * ```
 */
export async function ask<Client extends ModelClient, S extends SchemaLike>(
  client: Client,
  schema: S,
  request: RequestOf<Client>,
  options: AskOptions = {},
): Promise<ValueFor<S>> {
  const asking = new Asking(client, request);
  const [offer, rest] = split(asking, schema, options);
  const { relay } = await asking.send([offer], rest);
  return acceptedValue(relay) as ValueFor<S>;
}

/**
 * A streamed request. The SDK gets none of the answer until all of it is accepted, so what the relay has to show is
 * taken as it comes, and waits here for its reader. That is bounded by the limit on a reply's bytes.
 */
class Progress<Piece> {
  readonly value: Promise<unknown>;
  readonly #pieces: Piece[] = [];
  readonly #abort = new AbortController();
  #hasEnded = false;
  #wake = () => {};

  constructor(
    asking: Asking,
    offer: Offer,
    options: RequestOptions,
    take: (relay: Relay) => Piece | undefined,
  ) {
    asking.onProgress = (relay) => {
      const piece = take(relay);
      if (piece !== undefined) this.#pieces.push(piece);
      this.#wake();
    };
    const signal = eitherSignal(options.signal, this.#abort.signal);
    this.value = asking.send([offer], { ...options, signal }, true).then(({ relay }) => acceptedValue(relay));
    const end = () => {
      this.#hasEnded = true;
      this.#wake();
    };
    this.value.then(end, end);
  }

  /** Ends with the request's error, if it has one. A reader that stops early ends the request. */
  async *pieces(): AsyncGenerator<Piece, void> {
    try {
      while (!this.#hasEnded || this.#pieces.length > 0) {
        if (this.#pieces.length === 0) await new Promise<void>((wake) => (this.#wake = wake));
        yield* this.#pieces.splice(0);
      }
      await this.value;
    } finally {
      if (!this.#hasEnded) this.#abort.abort();
    }
  }
}

/** The unchecked parts of an answer as they arrive, and then its checked value. */
export interface AnswerStream<Value, Partial> extends AsyncIterable<Unchecked<Partial>> {
  /** The value that `ask` would give. It need not wait for the parts to be read. */
  value(): Promise<Value>;
}

/** `ask` with a streamed reply. After a refusal the parts start again from nothing. */
export function askStream<Client extends ModelClient, S extends SchemaLike>(
  client: Client,
  schema: S,
  request: RequestOf<Client>,
  options: AskOptions = {},
): AnswerStream<ValueFor<S>, Written<S>> {
  let hasSecrets = false;
  const asking = new Asking(client, request);
  const progress = new Progress(asking, ...split(asking, schema, options), ({ handle }) => {
    const changes = native.relayPartialChanges(handle);
    if (changes === null) return undefined;
    hasSecrets ||= native.relayHasSecrets(handle);
    return read<PartialChange[]>(changes);
  });
  async function* parts() {
    let unchecked: unknown;
    for await (const changes of progress.pieces()) {
      options.signal?.throwIfAborted();
      unchecked = changed(unchecked, changes);
      const part = { unchecked } as Unchecked<Written<S>>;
      // A fragment is unrepaired, so no path can be trusted in it.
      if (hasSecrets) printAs(part, () => ({ unchecked: MASK }));
      if (unchecked !== undefined) yield part;
    }
  }
  const iterator = parts();
  return { [Symbol.asyncIterator]: () => iterator, value: () => progress.value as Promise<ValueFor<S>> };
}

/** What `work` gives, unless `signal` is aborted first. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal?.reason);
    signal?.addEventListener("abort", stop, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", stop));
    if (signal?.aborted) stop();
  });
}

const ITEM_CHANGED = {
  code: "callpact_item_changed",
  message: "the model was asked again, and changed or left out an item that had already been given",
};

/**
 * Asks for a list of `item`, and gives each item as soon as it is complete and has passed all of the schema's checks.
 * No item is given twice. The list is whole only if the loop ends without an error.
 */
export async function* askItems<Client extends ModelClient, S extends SchemaLike>(
  client: Client,
  item: S,
  request: RequestOf<Client>,
  options: AskOptions = {},
): AsyncGenerator<Output<S>, void> {
  if (isContract(item)) throw new TypeError("a contract migrates only a whole answer; use `ask`");
  const [asking, checks] = [new Asking(client, request), new ItemChecks(item)];
  const bigint = options.bigint ?? asking.inherited.bigint;
  const progress = new Progress(asking, ...split(asking, item, options, checks), ({ handle }) => {
    const items = native.relayItems(handle);
    return items === null ? undefined : (JSON.parse(items) as [index: number, json: string][]);
  });
  // The core leaves out an item that a further try repeats, so one that waits behind a refused item is kept here.
  const texts: string[] = [];
  let given = 0;
  for await (const items of progress.pieces()) {
    for (const [index, json] of items) {
      if (index < given) throw asking.error(ITEM_CHANGED);
      texts.splice(index, texts.length, json);
    }
    for (; given < texts.length; given++) {
      const output = await unlessAborted(checks.early(given, texts[given] as string, bigint), options.signal);
      if (output === REFUSED) break;
      yield output as Output<S>;
    }
  }
  const list = (await progress.value) as Output<S>[];
  if (list.length < given) throw asking.error(ITEM_CHANGED);
  for (const output of list.slice(given)) {
    options.signal?.throwIfAborted();
    yield output;
  }
}
