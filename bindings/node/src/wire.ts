/** Schemas in the forms that providers accept. */

import { errorList, type Path, type RefusalData } from "./errors.js";
import { maskedErrors } from "./inspect.js";
import { bytesOf, type Json, type JsonObject, optionsJson, stringify } from "./json.js";
import type { Held } from "./native.js";
import { native } from "./native/wire.js";
import {
  answered,
  type Content,
  maskOf,
  noContent,
  type Outcome,
  type ParseOptions,
  settled,
  withJson,
} from "./parse.js";
import type { ReadOptions } from "./reply.js";
import { type Output, resolve, type Resolved, type SchemaLike } from "./resolve.js";
import { TextStream } from "./stream.js";
import { read } from "./tape.js";
import { type Toolset, toolset } from "./toolset.js";

export type Target =
  | "llm"
  | "mcp"
  | "openai"
  | "openai-strict"
  | "anthropic"
  | "anthropic-strict"
  | "gemini"
  | "gemini-openapi"
  | "llama-cpp"
  | "ollama"
  | "vllm"
  | "bedrock"
  | "prompt";

/** A provider's API, which fixes the shapes of requests. */
export type Api =
  | "openai-chat"
  | "openai-responses"
  | "anthropic"
  | "gemini"
  | "bedrock"
  | "ollama"
  | "cohere"
  | "gemini-interactions"
  | "mcp";

/** Something that the original says and a wire form does not. It is still checked on the way back. */
export interface Loss {
  readonly path: Path;
  readonly keyword: string;
  readonly kind: "described" | "unsaid" | "encoded" | "narrowed" | "fallback" | "over_limit";
  readonly how: string;
}

/** A schema in one target's form, with the way back from values of that form. */
export class Wire<T, Form = JsonObject> {
  readonly target: Target;
  /** Whether to ask the provider to enforce it. */
  readonly strict: boolean;
  /** What to send: JSON Schema in the target's dialect, or text for `prompt`. */
  readonly schema: Form;
  readonly losses: readonly Loss[];
  readonly #schema: SchemaLike;
  readonly #original: Resolved;
  readonly #wire: Held<"wire">;
  #reader: Toolset<object> | undefined;

  /** @internal */
  constructor(schema: SchemaLike, target: Target) {
    const original = resolve(schema);
    const [handle, tape] = native.wire(original.handle, target);
    ({
      target: this.target,
      strict: this.strict,
      schema: this.schema,
      losses: this.losses,
    } = read<this>(tape));
    this.#schema = schema;
    this.#original = original;
    this.#wire = handle;
  }

  /** Decodes a model's output in this form, then repairs and checks it against the original. */
  parse(text: Content, options?: ParseOptions): Outcome<T> {
    if (text === null) return noContent();
    const answer = native.wireParse(this.#wire, bytesOf(text), optionsJson(options));
    return answered(this.#original, text, answer, options);
  }

  /** `parse` for arguments that arrive already as a value. */
  parseValue(value: unknown, options?: ParseOptions): Outcome<T> {
    const given = optionsJson(options);
    return withJson(value, (json, inexact) =>
      settled<T>(this.#original, read(native.wireParseValue(this.#wire, json, given)), options, inexact),
    );
  }

  /** `parse` for the answer in a whole response. One that was cut off, declines or has no text is refused. */
  read(response: string | object, options?: ReadOptions): Outcome<T> {
    this.#reader ??= toolset({}, { target: this.target, answer: { schema: this.#schema } });
    return this.#reader.read(response, options).answer() as Outcome<T>;
  }

  stream(): TextStream<T> {
    return new TextStream(this.#original, native.wireStream(this.#wire));
  }

  /** The wire value for a JSON value, as for an example in a prompt. It throws a `TraversalError` if there is none. */
  encode(value: unknown): Json {
    const answer = native.wireEncode(this.#wire, stringify(value));
    if (answer.startsWith("[")) return read(answer);
    const { errors } = JSON.parse(answer) as RefusalData;
    return errorList(errors, value, (real) => maskedErrors(real, maskOf(this.#original))).throw();
  }

  /** What to spread into an SDK's request, or into Gemini's `config`, to ask for structured output in this form. */
  outputFormat(name: string, api?: Api): JsonObject {
    return read(native.wireOutputFormat(this.#wire, name, optionsJson({ api })));
  }
}

/** A schema in the smallest form that `target` accepts. */
export function wire<S extends SchemaLike, To extends Target>(
  schema: S,
  target: To,
): Wire<Output<S>, To extends "prompt" ? string : JsonObject> {
  return new Wire(schema, target);
}
