/** The tools of a request, and the calls in its response. */

import { errorList, type RefusalData } from "./errors.js";
import { DefinitionError } from "./faults.js";
import { bytesOf, Chunks, isInexact, type Json, type JsonObject, optionsJson, stringify } from "./json.js";
import { type Bytes, type Held, native } from "./native.js";
import {
  type Accepted,
  type Outcome,
  type ParseOptions,
  type PartialValue,
  type Refused,
  settled,
  type Unsettled,
  withJson,
} from "./parse.js";
import { type Output, resolve, type Resolved, type SchemaLike } from "./resolve.js";
import { read } from "./tape.js";
import { isRecord } from "./values.js";
import type { Api, Loss, Target } from "./wire.js";

export interface Tool {
  /** The schema of its arguments. */
  readonly schema: SchemaLike;
  readonly description?: string;
  /** Whether a call cannot be undone, so that less is repaired. */
  readonly destructive?: boolean;
}

/** How a response is read. */
export interface ReadOptions extends ParseOptions {
  /** Whether to recover calls that the model wrote in its text. */
  readonly textCalls?: boolean;
  /** Which answer to read, from 0, where several were asked for. */
  readonly choice?: number;
}

interface Called {
  /** The provider's id for the call, if it gave one. */
  readonly id: string | null;
  /** The result that reports a failure of the tool itself, in the provider's shape. */
  errorResult(message: string): JsonObject;
}

/** One call. `Values` has each tool's arguments by its name. A refused call has the `result` to send back. */
export type Call<Values> = Called &
  (
    | { [Name in keyof Values & string]: Accepted<Values[Name]> & { readonly name: Name } }[keyof Values &
        string]
    | (Refused & { readonly name: string; readonly result: JsonObject })
  );

/** What a model answered. */
export interface Reply<Values> {
  /** Whether the reply and all its calls are accepted. */
  readonly ok: boolean;
  readonly api: Api | null;
  /** Why the model stopped, in the provider's word. */
  readonly stop: string | null;
  /** The model's text without its reasoning, however the reply ended. */
  readonly text: string;
  /** Why the reply as a whole is refused, if it is. */
  readonly refusal: Refused | undefined;
  /** How many calls the model wrote in its text that `textCalls` would recover. */
  readonly callsLeftInText: number;
  /**
   * The calls in order, each parsed or refused. Where the reply is refused and has no call to carry that,
   * reading this throws a `TraversalError`, so that a lost call cannot pass for an answer without calls.
   */
  readonly calls: readonly Call<Values>[];
}

type Written = Pick<Reply<unknown>, "api" | "stop" | "text"> &
  Partial<RefusalData> & {
    calls: (Unsettled & { id: string | null; name: string })[];
    calls_left_in_text?: number;
  };

type Schemas = ReadonlyMap<string, Resolved>;

function replied<Values>(
  [handle, tape]: [Held<"reply">, string],
  schemas: Schemas,
  options: ReadOptions | undefined,
  inexact: readonly number[],
): Reply<Values> {
  const { api, stop, text, errors, feedback = "", ...written } = read<Written>(tape);
  const calls = written.calls.map((call, index) => {
    const outcome = settled(schemas.get(call.name) ?? {}, call, options, inexact);
    const errorResult = (message: string) =>
      read<JsonObject>(native.replyErrorResult(handle, index, message));
    const result = !outcome.ok && call.ok ? { result: errorResult(outcome.feedback) } : {};
    return Object.defineProperty({ id: call.id, name: call.name, ...outcome, ...result }, "errorResult", {
      value: errorResult,
    });
  }) as unknown as Call<Values>[];
  const refusal = errors && ({ ok: false, errors: errorList(errors), feedback } as const);
  const ok = !refusal && calls.every((call) => call.ok);
  const reply = { ok, api, stop, text, refusal, callsLeftInText: written.calls_left_in_text ?? 0, calls };
  if (!refusal || calls.length > 0) return reply;
  return Object.defineProperty(reply, "calls", { get: () => refusal.errors.throw(), enumerable: false });
}

/** A response or an event, as text or as the object that an SDK made of it. */
function jsonText(response: string | object, inexact: number[]): Bytes {
  if (typeof response === "string" || ArrayBuffer.isView(response)) return bytesOf(response);
  // An SDK's object may hold more than data, such as dates and bytes, in places that are not read.
  try {
    return stringify(response, inexact);
  } catch {
    return JSON.stringify(response, (_, part: unknown) => (isInexact(part) && inexact.push(part), part));
  }
}

type Finish<Values> = (reply: [Held<"reply">, string], inexact: readonly number[]) => Reply<Values>;

/** Gathers a provider's events, and gives the reply at the end. */
export class ReplyStream<Values> {
  readonly #stream: Held<"reply stream">;
  readonly #finish: Finish<Values>;
  readonly #inexact: number[] = [];
  readonly #chunks = new Chunks((bytes) => native.replyPushSse(this.#stream, bytes));

  /** @internal */
  constructor(stream: Held<"reply stream">, finish: Finish<Values>) {
    this.#stream = stream;
    this.#finish = finish;
  }

  /** Takes one whole event, as an SDK hands it out. */
  pushEvent(event: string | object): void {
    native.replyPushEvent(this.#stream, jsonText(event, this.#inexact));
  }

  /** Takes the next piece of an HTTP body of server-sent events, split anywhere. */
  pushSse(chunk: string | Uint8Array): void {
    this.#chunks.add(chunk);
  }

  /** The model's text so far. */
  text(): string {
    return native.replyText(this.#stream);
  }

  /** A copy of the calls so far, for display. */
  partialCalls(): { id: string | null; name: string; partial?: Json }[] {
    return read(native.replyPartialCalls(this.#stream));
  }

  /** A copy of the object or array in the text so far, for display. */
  partialAnswer(): PartialValue | undefined {
    const tape = native.replyPartialAnswer(this.#stream);
    return tape === null ? undefined : read(tape);
  }

  /** Ends the stream. Unless the provider's closing event has come, every call is refused. */
  finish(): Reply<Values> {
    this.#chunks.flush();
    return this.#finish(native.replyFinish(this.#stream), this.#inexact);
  }
}

/** The tools of a request in a target's form. */
export interface WireTools {
  readonly target: Target;
  readonly tools: readonly { name: string; strict: boolean; schema: JsonObject; losses: readonly Loss[] }[];
  /** The value of `tools` in the request. */
  readonly request: Json;
}

type ValueOf<Values, Name> = Name extends keyof Values ? Values[Name] : unknown;

export class Toolset<Values> {
  readonly #tools: Held<"toolset">;
  readonly #schemas: Schemas;

  /** @internal */
  constructor(tools: Held<"toolset">, schemas: Schemas) {
    this.#tools = tools;
    this.#schemas = schemas;
  }

  /** The tools in the form of the toolset's `target`. */
  wire(api?: Api): WireTools {
    return read(native.toolsetWire(this.#tools, optionsJson({ api })));
  }

  /** The own name of the tool that a model calls `name`, which may be its name on the wire. */
  find(name: string): (keyof Values & string) | undefined {
    return (native.toolsetFind(this.#tools, name) ?? undefined) as (keyof Values & string) | undefined;
  }

  /** Parses the arguments of one call. */
  parse<Name extends string>(
    name: Name,
    text: string | Uint8Array,
    options?: ParseOptions,
  ): Outcome<ValueOf<Values, Name>> {
    const tape = native.toolsetParse(this.#tools, name, bytesOf(text), optionsJson(options));
    return settled(this.#schemaOf(name), read(tape), options);
  }

  /** `parse` for arguments that arrive already as a value. */
  parseValue<Name extends string>(
    name: Name,
    value: unknown,
    options?: ParseOptions,
  ): Outcome<ValueOf<Values, Name>> {
    const given = optionsJson(options);
    return withJson(value, (json, inexact) =>
      settled<ValueOf<Values, Name>>(
        this.#schemaOf(name),
        read(native.toolsetParseValue(this.#tools, name, json, given)),
        options,
        inexact,
      ),
    );
  }

  /** Reads a whole response of OpenAI Chat, OpenAI Responses, Anthropic, Gemini or Bedrock. */
  read(response: string | object, options?: ReadOptions): Reply<Values> {
    const inexact: number[] = [];
    return replied(
      native.toolsetRead(this.#tools, jsonText(response, inexact), optionsJson(options)),
      this.#schemas,
      options,
      inexact,
    );
  }

  /** A stream for one response. */
  stream(options?: ReadOptions): ReplyStream<Values> {
    const stream = native.replyStream(this.#tools, optionsJson(options));
    return new ReplyStream(stream, (reply, inexact) => replied(reply, this.#schemas, options, inexact));
  }

  #schemaOf(name: string): Partial<Resolved> {
    return this.#schemas.get(this.find(name) ?? name) ?? {};
  }
}

export interface ToolsetOptions {
  /** The form in which the tools are sent. Calls' names and arguments are then decoded from it. */
  readonly target?: Target;
}

/** The toolset of a list in any provider's shape, or in MCP's. */
export function toolset(list: readonly object[], options?: ToolsetOptions): Toolset<Record<string, unknown>>;
/** The toolset of tools by name. */
export function toolset<const Tools extends Readonly<Record<string, Tool>>>(
  tools: Tools,
  options?: ToolsetOptions,
): Toolset<{ -readonly [Name in keyof Tools]: Output<Tools[Name]["schema"]> }>;
export function toolset(tools: readonly object[] | Record<string, Tool>, options?: ToolsetOptions): unknown {
  const given = optionsJson(options);
  if (Array.isArray(tools)) return new Toolset(native.toolsetFromList(stringify(tools), given), new Map());
  const schemas = new Map<string, Resolved>();
  const offers = Object.entries(tools).map(([name, tool]: [string, unknown]) => {
    if (!isRecord(tool) || !("schema" in tool))
      throw new DefinitionError("a tool must be an object with a `schema`", [name]);
    const { schema, ...about } = tool;
    optionsJson(about, ["description", "destructive"]);
    schemas.set(name, resolve(schema as SchemaLike));
    return { name, ...about };
  });
  return new Toolset(
    native.toolset(
      stringify(offers),
      [...schemas.values()].map((it) => it.handle),
      given,
    ),
    schemas,
  );
}
