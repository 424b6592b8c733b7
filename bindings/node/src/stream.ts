/** Reading a model's output as it arrives. */

import { Chunks, optionsJson } from "./json.js";
import type { Held } from "./native.js";
import { native } from "./native/streams.js";
import { maskOf, type Outcome, type ParseOptions, settled } from "./parse.js";
import { nextValue, type PartialValue } from "./partial.js";
import { type Input, type Output, resolve, type Resolved, type SchemaLike } from "./resolve.js";
import { read } from "./tape.js";

/** Gathers text that is split anywhere, and parses it at the end. */
export class TextStream<T, In = unknown> {
  readonly #schema: Resolved;
  readonly #stream: Held<"text stream">;
  readonly #chunks = new Chunks((bytes) => native.streamPush(this.#stream, bytes));
  #partial: PartialValue<In> | undefined;
  #hasEnded = false;

  /** @internal */
  constructor(schema: Resolved, stream: Held<"text stream">) {
    this.#schema = schema;
    this.#stream = stream;
  }

  push(chunk: string | Uint8Array): void {
    this.#hasEnded = false;
    this.#chunks.add(chunk);
  }

  /**
   * The object or array so far, once it has started. It never changes afterwards. Later ones share its finished parts,
   * so do not alter it.
   */
  partial(): PartialValue<In> | undefined {
    const tape = native.streamPartialChanges(this.#stream, this.#hasEnded);
    return (this.#partial = nextValue(this.#partial, tape, maskOf(this.#schema) !== null));
  }

  /** Parses the whole text. Give the provider's `stop`, since text has no closing event. */
  finish(options?: ParseOptions): Outcome<T> {
    this.#hasEnded = true;
    this.#chunks.flush();
    return settled(this.#schema, read(native.streamFinish(this.#stream, optionsJson(options))), options);
  }
}

/** A stream for one value of a schema. */
export function stream<S extends SchemaLike>(schema: S): TextStream<Output<S>, Input<S>> {
  const resolved = resolve(schema);
  return new TextStream(resolved, native.schemaStream(resolved.handle));
}
