/** The tools of a request, and the calls in its response. */

import type { Contract, Newest } from "./contract.js";
import { DefinitionError } from "./faults.js";
import {
  type CallOutcome,
  type Concluded,
  Guard,
  Offer,
  OwnChecks,
  policyJson,
  type PolicyOptions,
  type ToolSettings,
} from "./guard.js";
import { bytesOf, Chunks, type Json, type JsonObject, optionsJson, stringify } from "./json.js";
import { KeptOptions } from "./kept-options.js";
import type { Held } from "./native.js";
import { native } from "./native/tools.js";
import { heldOptions, NO_OPTIONS, type ParseOptions } from "./parse.js";
import { nextValue, type PartialCall, type PartialValue, updateCalls } from "./partial.js";
import { NOT_PLAIN, plainCopy } from "./plain-copy.js";
import { jsonText, type ReadOptions, readResponse, replied, type Reply } from "./reply.js";
import { Listeners } from "./reporter.js";
import type { Output, SchemaLike } from "./resolve.js";
import { read } from "./tape.js";
import { isRecord } from "./values.js";
import type { Api, Loss, Target } from "./wire.js";

export interface Tool extends ToolSettings {
  readonly schema: SchemaLike;
  readonly description?: string;
}

/** A structured answer. It is read as data, unless it is marked destructive. */
export interface Answer extends Pick<Tool, "schema" | "destructive" | "strict" | "sensitive"> {
  /** What the request, the log and the ledger call it: `output` by default. */
  readonly name?: string;
}

/** How one call is read. This adds to what the toolset says. */
export interface CallOptions extends ParseOptions {
  /** The namespace that the model named. */
  readonly namespace?: string | undefined;
  /** The model's name, for the ledger. */
  readonly model?: string | undefined;
}

/** The options of a call, unless it must be judged: for its namespace, or to refuse a `model` that is no string. */
const callOptions = new KeptOptions(
  ({ namespace, model = "", ...options }: CallOptions) =>
    namespace === undefined && typeof model === "string" && heldOptions(options),
);

/** Gathers a provider's events, and gives the reply at the end. */
export class ReplyStream<Values, Answered = unknown> {
  readonly #guard: Guard;
  readonly #options: ReadOptions | undefined;
  readonly #stream: Held<"reply stream">;
  readonly #hasSecrets: boolean;
  readonly #inexact: number[] = [];
  readonly #chunks = new Chunks((bytes) => native.replyPushSse(this.#stream, bytes));
  readonly #calls: PartialCall[] = [];
  #answer: PartialValue | undefined;
  #text = "";

  /** @internal */
  constructor(guard: Guard, options: ReadOptions | undefined) {
    this.#guard = guard;
    this.#options = options;
    this.#hasSecrets = native.guardHasSecrets(guard.handle);
    this.#stream = native.replyStream(guard.handle, optionsJson(options));
  }

  /** Takes one whole event, as an SDK hands it out. */
  pushEvent(event: string | object): void {
    native.replyPushEvent(this.#stream, jsonText(event, this.#inexact));
  }

  /** Takes the next piece of an HTTP body of server-sent events or of JSON Lines, split anywhere. */
  pushSse(chunk: string | Uint8Array): void {
    this.#chunks.add(chunk);
  }

  /** The model's text so far. */
  text(): string {
    const [text, isAll] = native.replyNewText(this.#stream);
    return (this.#text = isAll ? text : this.#text + text);
  }

  /** The calls so far, for display. They never change afterwards. Later ones share their parts, so do not alter them. */
  partialCalls(): PartialCall[] {
    updateCalls(this.#calls, native.replyCallChanges(this.#stream), this.#hasSecrets);
    return this.#calls.slice();
  }

  /** The object or array in the text so far, for display. It shares its parts as the calls do. */
  partialAnswer(): PartialValue | undefined {
    return (this.#answer = nextValue(
      this.#answer,
      native.replyAnswerChanges(this.#stream),
      this.#hasSecrets,
    ));
  }

  /** Ends the stream. Unless the provider's closing event has come, every call is refused. */
  finish(): Reply<Values, Answered> {
    this.#chunks.flush();
    const checks = new OwnChecks(this.#guard, this.#options, { inexact: this.#inexact });
    const judged = native.replyFinish(this.#guard.handle, this.#stream, checks.run);
    return replied(this.#guard, judged, checks, this.#options);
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

/** What the command needs of a toolset. */
export const SOURCE: unique symbol = Symbol("callpact toolset");

/** What a toolset was built from. */
interface Source {
  readonly tools: readonly object[] | Readonly<Record<string, Tool>>;
  readonly options: ToolsetOptions;
}

/** What the checks of wire forms need of a toolset. */
export const GUARD: unique symbol = Symbol("callpact guard");

export class Toolset<Values, Answered = unknown> {
  readonly #guard: Guard;
  /** @internal */
  declare readonly [SOURCE]: Source;

  /** @internal */
  constructor(guard: Guard, source: Source) {
    this.#guard = guard;
    // It is not enumerable, so that printing a toolset does not print every schema.
    Object.defineProperty(this, SOURCE, { value: source });
  }

  /** @internal */
  get [GUARD](): Held<"guard"> {
    return this.#guard.handle;
  }

  /** The tools in the form of the toolset's `target`. */
  wire(api?: Api): WireTools {
    return read(native.guardWire(this.#guard.handle, optionsJson({ api })));
  }

  /** What to spread into an SDK's request, or into Gemini's `config`, to ask for the toolset's `answer`. */
  outputFormat(api?: Api): JsonObject {
    return read(native.guardOutputFormat(this.#guard.handle, optionsJson({ api })));
  }

  /** The own name of the tool that a model calls `name`, which may be its name on the wire. */
  find(name: string): (keyof Values & string) | undefined {
    return (native.guardFind(this.#guard.handle, name) ?? undefined) as (keyof Values & string) | undefined;
  }

  /** Parses the arguments of one call. */
  parse<Name extends string>(
    name: Name,
    text: string | Uint8Array,
    given?: CallOptions,
  ): CallOutcome<ValueOf<Values, Name>> {
    type Result = CallOutcome<ValueOf<Values, Name>>;
    const called = String(name);
    const bytes = bytesOf(text);
    const held = given === undefined ? NO_OPTIONS : callOptions.get(given);
    const attempt = held ? this.#guard.attemptText(called, bytes, held) : undefined;
    if (attempt?.ok) return attempt as Result;
    const { namespace, model, ...options } = given ?? {};
    const known = { earlier: attempt ? [attempt] : [] };
    return (this.#guard.judge(called, bytes, { namespace, model }, options, known) as Concluded)
      .outcome as Result;
  }

  /** `parse` for arguments that arrive already as a value. */
  parseValue<Name extends string>(
    name: Name,
    value: unknown,
    given?: CallOptions,
  ): CallOutcome<ValueOf<Values, Name>> {
    type Result = CallOutcome<ValueOf<Values, Name>>;
    const called = String(name);
    const held = given === undefined ? NO_OPTIONS : callOptions.get(given);
    const copy = plainCopy(value);
    const attempt = held && copy !== NOT_PLAIN ? this.#guard.attemptValue(called, copy, held) : undefined;
    if (attempt?.ok) return attempt as Result;
    const { namespace, model, ...options } = given ?? {};
    const earlier = attempt ? [attempt] : [];
    return this.#guard.judgeValue(called, value, { namespace, model }, options, earlier).outcome as Result;
  }

  /** Reads a whole response of OpenAI, Anthropic, Gemini, Bedrock, Ollama or Cohere. */
  read(response: string | object, options?: ReadOptions): Reply<Values, Answered> {
    return readResponse(this.#guard, response, options);
  }

  /** A stream for one response. */
  stream(options?: ReadOptions): ReplyStream<Values, Answered> {
    return new ReplyStream(this.#guard, options);
  }
}

export interface ToolsetOptions<A extends Answer = Answer> extends PolicyOptions {
  /** The structured answer that a reply's `answer()` reads. */
  readonly answer?: A;
}

/** What a tool is run with: its schema's output, or a value of its contract's newest version. */
export type ValueFor<S> = S extends Contract<infer Versions, unknown> ? Newest<Versions> : Output<S>;

export function withSchema<T extends ToolSettings>(name: string, settings: T): T {
  if (isRecord(settings) && settings["schema"] !== undefined) return settings;
  throw new DefinitionError("a tool or an answer must be an object with a `schema`", [name]);
}

/** The toolset of a list in any provider's shape, or in MCP's. */
export function toolset(list: readonly object[], options?: PolicyOptions): Toolset<Record<string, unknown>>;
/** The toolset of tools by name. */
export function toolset<const Tools extends Readonly<Record<string, Tool>>, const A extends Answer = Answer>(
  tools: Tools,
  options?: ToolsetOptions<A>,
): Toolset<{ -readonly [Name in keyof Tools]: ValueFor<Tools[Name]["schema"]> }, ValueFor<A["schema"]>>;
export function toolset(
  tools: readonly object[] | Record<string, Tool>,
  options: ToolsetOptions = {},
): unknown {
  const listeners = new Listeners(options, true);
  if (Array.isArray(tools)) {
    const handle = native.guardOfList(stringify(tools), policyJson(options));
    for (const line of native.guardWarnings(handle)) listeners.log(line);
    return new Toolset(new Guard(handle, [], listeners), { tools, options });
  }
  const { answer, ...policy } = options;
  const offers = Object.entries(tools).map(([name, tool]) => new Offer({ name }, withSchema(name, tool)));
  if (answer !== undefined) {
    const { name = "output", ...settings } = withSchema("answer", answer);
    offers.push(new Offer({ name }, settings, { isAnswer: true }));
  }
  const handles = offers.map((offer) => offer.handle);
  return new Toolset(new Guard(native.guard(handles, policyJson(policy)), offers, listeners), {
    tools,
    options,
  });
}
