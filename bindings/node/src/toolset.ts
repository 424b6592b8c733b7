/** The tools of a request, and the calls in its response. */

import type { Contract, Newest } from "./contract.js";
import { errorList, type RefusalData } from "./errors.js";
import { DefinitionError } from "./faults.js";
import {
  type CallOutcome,
  Guard,
  Offer,
  OwnChecks,
  policyJson,
  type PolicyOptions,
  type ToolSettings,
} from "./guard.js";
import { concealedPartial, MASK, printAs } from "./inspect.js";
import { bytesOf, Chunks, isInexact, type Json, type JsonObject, optionsJson, stringify } from "./json.js";
import type { Bridge, Bytes, Held } from "./native.js";
import { native } from "./native/tools.js";
import type { ParseOptions, Refused } from "./parse.js";
import { Listeners, type Report } from "./reporter.js";
import type { Output, SchemaLike } from "./resolve.js";
import type { PartialValue } from "./stream.js";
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

/** How a response is read. */
export interface ReadOptions extends ParseOptions {
  /** Whether to recover calls that the model wrote in its text. */
  readonly textCalls?: boolean;
  /** Which answer to read, from 0, where several were asked for. */
  readonly choice?: number;
  /** The request's limit on output tokens. A reply that spent just that many is cut off, whatever it says. */
  readonly maxTokens?: number;
}

interface Called {
  /** The id that its result must name, which no other call of the reply has. Gemini and Ollama may give none. */
  readonly id: string | null;
  /** The empty or repeated id that the provider gave, if `id` stands in for it. The history must then have `id`. */
  readonly sentId?: string;
  /** The tool's namespace in the Responses API, or its toolset in Anthropic's. */
  readonly namespace?: string;
  /** Set if its tool has no schema to check it against, as a provider's built-in tools have none. */
  readonly unchecked?: true;
  /** The arguments as the model sent them, unmasked. */
  readonly raw: string;
  /** The result that reports a failure of the tool itself, in the provider's shape. */
  errorResult(message: string): JsonObject;
}

type AcceptedCall<T> = Extract<CallOutcome<T>, { ok: true }>;
type RefusedCall = Extract<CallOutcome<never>, { ok: false }>;

/** One call. `Values` has each tool's arguments by its name. A refused call has the `result` to send back. */
export type Call<Values> = Called &
  (
    | { [Name in keyof Values & string]: AcceptedCall<Values[Name]> & { readonly name: Name } }[keyof Values &
        string]
    | (RefusedCall & { readonly name: string; readonly result: JsonObject })
  );

/** What a model answered. */
export interface Reply<Values, Answered = unknown> {
  /** Whether the reply and all its calls are accepted. */
  readonly ok: boolean;
  readonly api: Api | null;
  /** Why the model stopped, in the provider's word. */
  readonly stop: string | null;
  /** The model's text without its reasoning, however the reply ended. */
  readonly text: string;
  /** The reasoning that the provider gave apart from the text, or its summary of that. */
  readonly reasoning: string;
  /** How many tokens it took, as far as the provider says. `output` includes `reasoning`. */
  readonly usage: Readonly<Record<"input" | "output" | "reasoning", number | null>>;
  /** Why the reply as a whole is refused, if it is. */
  readonly refusal: Refused | undefined;
  /** How many calls were left in the text because `textCalls` is off. Any refuses the reply. */
  readonly callsLeftInText: number;
  /**
   * The calls in order, each parsed or refused. Where the reply is refused and has no call to carry that,
   * reading this throws a `TraversalError`, so that a lost call cannot pass for an answer without calls.
   */
  readonly calls: readonly Call<Values>[];
  /** The text as the toolset's `answer`. A reply that was cut off, declines, has no text or calls a tool is refused. */
  answer(): CallOutcome<Answered>;
}

interface CallReport {
  readonly id: string | null;
  readonly sentId: string | null;
  readonly namespace: string | null;
  readonly unchecked: boolean;
  readonly raw: string;
  readonly result: JsonObject | null;
  readonly report: Report;
}

interface ReplyReport extends Omit<Reply<unknown>, "refusal" | "calls" | "answer"> {
  readonly refusal: RefusalData | null;
  readonly calls: readonly CallReport[];
  readonly hasSecrets: boolean;
}

/** Reads a reply, and runs the program's own checks on its calls. */
type Reading = (checks: Bridge) => [Held<"reply">, string];

function replied<Values, Answered>(
  guard: Guard,
  reading: Reading,
  options: ReadOptions | undefined,
  inexact: readonly number[],
): Reply<Values, Answered> {
  const checks = new OwnChecks(guard, options, { inexact });
  const [handle, tape] = reading(checks.run);
  const { refusal: fault, calls: reports, hasSecrets, ...about } = read<ReplyReport>(tape);
  const recordables = guard.isRecorded ? native.replyRecordables(guard.handle, handle) : [];
  const calls = reports.map(({ id, sentId, namespace, unchecked, raw, result, report }, at) => {
    const head = {
      id,
      ...(sentId !== null && { sentId }),
      name: report.name,
      ...(namespace !== null && { namespace }),
      ...(unchecked && { unchecked }),
      ...(result && { result }),
    };
    const errorResult = (message: string) => read<JsonObject>(native.replyErrorResult(handle, at, message));
    const call = guard.conclude(report, checks.results.get(at), recordables[at], head);
    return Object.defineProperties(call, { raw: { value: raw }, errorResult: { value: errorResult } });
  });

  const judgeAnswer = () => {
    const own = new OwnChecks(guard, options);
    const reported = native.replyAnswer(
      guard.handle,
      handle,
      optionsJson(options),
      own.run,
      guard.isRecorded,
    );
    return guard.concludeOne(reported, true, own).outcome;
  };
  let answer: CallOutcome<unknown> | undefined;
  const refusal = fault
    ? { ok: false, errors: errorList(fault.errors), feedback: fault.feedback }
    : undefined;
  const reply = { ...about, refusal, calls };
  Object.defineProperty(reply, "answer", { value: () => (answer ??= judgeAnswer()) });
  // The reasoning is often most of a response, so it is decoded only when it is asked for.
  Object.defineProperty(reply, "reasoning", { get: () => native.replyReasoning(handle) });
  if (refusal && calls.length === 0)
    Object.defineProperty(reply, "calls", { get: () => refusal.errors.throw(), enumerable: false });
  // The model's own words, which a refusal may quote, can repeat any value.
  if (hasSecrets) {
    const words = { text: about.text && MASK, refusal: refusal && MASK };
    printAs(reply, () => ({ ...reply, ...words }));
  }
  return reply as unknown as Reply<Values, Answered>;
}

/** A response or an event, as text or as the object that an SDK made of it. */
function jsonText(response: string | object, inexact: number[]): Bytes {
  if (typeof response === "string" || ArrayBuffer.isView(response)) return bytesOf(response);
  // Bedrock's `InvokeModelWithResponseStream` wraps the bytes of each of the model's own events.
  const wrapped = (response as { chunk?: { bytes?: unknown } } | null)?.chunk?.bytes;
  if (wrapped instanceof Uint8Array) return bytesOf(wrapped);
  // An SDK's object may hold more than data, such as dates and bytes, in places that are not read.
  try {
    return stringify(response, inexact);
  } catch {
    return JSON.stringify(response, (_, part: unknown) => (isInexact(part) && inexact.push(part), part));
  }
}

type PartialCall = { id: string | null; name: string; partial?: Json };

/** Gathers a provider's events, and gives the reply at the end. */
export class ReplyStream<Values, Answered = unknown> {
  readonly #guard: Guard;
  readonly #options: ReadOptions | undefined;
  readonly #stream: Held<"reply stream">;
  readonly #hasSecrets: boolean;
  readonly #inexact: number[] = [];
  readonly #chunks = new Chunks((bytes) => native.replyPushSse(this.#stream, bytes));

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
    return native.replyText(this.#stream);
  }

  /** A copy of the calls so far, for display. */
  partialCalls(): PartialCall[] {
    const calls = read<PartialCall[]>(native.replyPartialCalls(this.#stream));
    return calls.map((call) => concealedPartial(call, this.#hasSecrets));
  }

  /** A copy of the object or array in the text so far, for display. */
  partialAnswer(): PartialValue | undefined {
    const tape = native.replyPartialAnswer(this.#stream);
    return tape === null ? undefined : concealedPartial(read<PartialValue>(tape), this.#hasSecrets);
  }

  /** Ends the stream. Unless the provider's closing event has come, every call is refused. */
  finish(): Reply<Values, Answered> {
    this.#chunks.flush();
    const reading: Reading = (checks) => native.replyFinish(this.#guard.handle, this.#stream, checks);
    return replied(this.#guard, reading, this.#options, this.#inexact);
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
    // Taking options apart would show in the time of a small call.
    if (given === undefined) return this.#guard.parse(String(name), bytesOf(text), {}) as Result;
    const { namespace, model, ...options } = given;
    return this.#guard.parse(String(name), bytesOf(text), { namespace, model }, options) as Result;
  }

  /** `parse` for arguments that arrive already as a value. */
  parseValue<Name extends string>(
    name: Name,
    value: unknown,
    { namespace, model, ...options }: CallOptions = {},
  ): CallOutcome<ValueOf<Values, Name>> {
    const call = this.#guard.judgeValue(String(name), value, { namespace, model }, options);
    return call.outcome as CallOutcome<ValueOf<Values, Name>>;
  }

  /** Reads a whole response of OpenAI, Anthropic, Gemini, Bedrock, Ollama or Cohere. */
  read(response: string | object, options?: ReadOptions): Reply<Values, Answered> {
    const inexact: number[] = [];
    const [json, given] = [jsonText(response, inexact), optionsJson(options)];
    const reading: Reading = (checks) => native.replyRead(this.#guard.handle, json, given, checks);
    return replied(this.#guard, reading, options, inexact);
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
