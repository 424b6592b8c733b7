/** Reading a model's output as it arrives. */

import type { DeepPartial } from "./exchange/partial.js";
import { concealedPartial } from "./inspect.js";
import { Chunks, type Json, optionsJson } from "./json.js";
import type { Held } from "./native.js";
import { native } from "./native/streams.js";
import { maskOf, type Outcome, type ParseOptions, settled } from "./parse.js";
import { type Input, type Output, resolve, type Resolved, type SchemaLike } from "./resolve.js";
import { read } from "./tape.js";

/** The part of a value that has arrived. It is for display: it is unchecked, and may yet be refused. */
export interface PartialValue<T = unknown> {
  readonly partial: unknown extends T ? Json : DeepPartial<T>;
}

/** Gathers text that is split anywhere, and parses it at the end. */
export class TextStream<T, In = unknown> {
  readonly #schema: Resolved;
  readonly #stream: Held<"text stream">;
  readonly #chunks = new Chunks((bytes) => native.streamPush(this.#stream, bytes));

  /** @internal */
  constructor(schema: Resolved, stream: Held<"text stream">) {
    this.#schema = schema;
    this.#stream = stream;
  }

  push(chunk: string | Uint8Array): void {
    this.#chunks.add(chunk);
  }

  /** A copy of the object or array so far, once it has started. */
  partial(): PartialValue<In> | undefined {
    const tape = native.streamPartial(this.#stream);
    return tape === null
      ? undefined
      : concealedPartial(read<PartialValue<In>>(tape), maskOf(this.#schema) !== null);
  }

  /** Parses the whole text. Give the provider's `stop`, since text has no closing event. */
  finish(options?: ParseOptions): Outcome<T> {
    this.#chunks.flush();
    return settled(this.#schema, read(native.streamFinish(this.#stream, optionsJson(options))), options);
  }
}

/** A stream for one value of a schema. */
export function stream<S extends SchemaLike>(schema: S): TextStream<Output<S>, Input<S>> {
  const resolved = resolve(schema);
  return new TextStream(resolved, native.schemaStream(resolved.handle));
}
