/** A model's reply, made of what the core says of it and of what the tools' own schemas make of its calls. */

import { type ErrorData, errorList, type RefusalData, refusalOf } from "./errors.js";
import { type Attempted, attempted, type CallOutcome, type Guard, OwnChecks } from "./guard.js";
import { MASK, printAs } from "./inspect.js";
import { bytesOf, isInexact, isStringifyPlain, type JsonObject, optionsJson, stringify } from "./json.js";
import { KeptOptions } from "./kept-options.js";
import type { Bridge, Bytes, Held } from "./native.js";
import { native } from "./native/tools.js";
import { type Arguments, Outline } from "./outline.js";
import { type HeldOptions, heldOptionsOf, NO_OPTIONS, type ParseOptions, type Refused } from "./parse.js";
import { Copier, duplicate, NOT_PLAIN } from "./plain-copy.js";
import { acceptedIn, PlainReply } from "./plain-reply.js";
import type { Report } from "./reporter.js";
import { read } from "./tape.js";
import { isRecord } from "./values.js";
import type { Api } from "./wire.js";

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

/** Options as the core has read them. */
interface HeldReadOptions {
  readonly handle: Held<"read options"> | undefined;
  readonly ofCalls: HeldOptions;
}

const NO_READ_OPTIONS: HeldReadOptions = { handle: undefined, ofCalls: NO_OPTIONS };

const readOptions = new KeptOptions((options: ReadOptions): HeldReadOptions => {
  const handle = native.replyOptions(optionsJson(options));
  return { handle, ofCalls: heldOptionsOf(native.replyCallOptions(handle)) };
});

/** A reply whose calls have been judged, and the tape of its report. */
type Judged = [Held<"reply">, string];
/** Gives the core's own reply. A plain one has none until it is asked for, since most never need it. */
type HandleOf = () => Held<"reply">;

function withCallMembers(call: object, sent: Arguments, position: number, handleOf: HandleOf): object {
  const errorResult = (message: string) =>
    read<JsonObject>(native.replyErrorResult(handleOf(), position, message));
  // Few programs ask for the text of arguments that came as a value.
  let raw: string | undefined;
  Object.defineProperty(
    call,
    "raw",
    typeof sent === "string" ? { value: sent } : { get: () => (raw ??= JSON.stringify(sent)) },
  );
  return Object.defineProperty(call, "errorResult", { value: errorResult });
}

function withReplyMembers<Values, Answered>(
  reply: Pick<Reply<unknown>, "text"> & { readonly refusal: object | undefined },
  guard: Guard,
  options: ReadOptions | undefined,
  handleOf: HandleOf,
  { hasSecrets, hasReasoning, isAnswer }: Pick<PlainReply, "hasSecrets" | "hasReasoning" | "isAnswer">,
): Reply<Values, Answered> {
  const { text } = reply;
  const judgeAnswer = () => {
    const attempt = isAnswer && attempted(guard.offerOf(null)?.finishing.finish, JSON.parse(text), []);
    if (attempt && attempt.ok) return attempt;
    const own = new OwnChecks(guard, options, { earlier: attempt ? [attempt] : [] });
    const reported = native.replyAnswer(
      guard.handle,
      handleOf(),
      optionsJson(options),
      own.run,
      guard.isRecorded,
    );
    return guard.concludeOne(reported, true, own).outcome;
  };
  let answer: CallOutcome<unknown> | undefined;
  Object.defineProperty(reply, "answer", { value: () => (answer ??= judgeAnswer()) });
  // The reasoning is often most of a response, so it is decoded only when it is asked for.
  const reasoning = hasReasoning ? { get: () => native.replyReasoning(handleOf()) } : { value: "" };
  Object.defineProperty(reply, "reasoning", reasoning);
  // The model's own words, which a refusal may quote, can repeat any value.
  if (hasSecrets) {
    const words = { text: text && MASK, refusal: reply.refusal && MASK };
    printAs(reply, () => ({ ...reply, ...words }));
  }
  return reply as Reply<Values, Answered>;
}

/** The errors of a whole reply, without the model's own words. */
function unquoted(errors: readonly ErrorData[]): readonly ErrorData[] {
  return refusalOf(errors.map(({ code, path, expected }) => ({ code, path, expected, actual: MASK }))).errors;
}

/** What the tools' own schemas make of the calls, up to the first that a listener must hear of. */
function attemptsOn(guard: Guard, { calls }: PlainReply): Attempted[] {
  const attempts: Attempted[] = [];
  for (const call of calls) {
    const accepted = acceptedIn(call);
    if (guard.mustReport(accepted.repairs)) break;
    attempts.push(attempted(guard.offerOf(call.name)?.finishing.finish, accepted.value, accepted.repairs));
  }
  return attempts;
}

function plainlyReplied<Values, Answered>(
  guard: Guard,
  plain: PlainReply,
  sent: readonly Arguments[],
  outcomes: readonly Attempted[],
  options: ReadOptions | undefined,
  handleOf: HandleOf,
): Reply<Values, Answered> {
  const calls = plain.calls.map(({ id, name }, at) => {
    const { value, repairs } = outcomes[at] as AcceptedCall<unknown>;
    return withCallMembers({ id, name, ok: true, value, repairs }, sent[at] as Arguments, at, handleOf);
  });
  const { api, stop, text, usage } = plain;
  const reply = { ok: true, api, stop, text, usage, callsLeftInText: 0, refusal: undefined, calls };
  return withReplyMembers(reply, guard, options, handleOf, plain);
}

export function replied<Values, Answered>(
  guard: Guard,
  [handle, tape]: Judged,
  checks: OwnChecks,
  options: ReadOptions | undefined,
): Reply<Values, Answered> {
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
    const call = guard.conclude(report, checks.results.get(at), recordables[at], head);
    return withCallMembers(call, raw, at, () => handle);
  });
  const refusal = fault
    ? {
        ok: false,
        errors: errorList(fault.errors, undefined, hasSecrets ? unquoted : undefined),
        feedback: fault.feedback,
      }
    : undefined;
  const reply = { ...about, refusal, calls };
  if (refusal && calls.length === 0)
    Object.defineProperty(reply, "calls", { get: () => refusal.errors.throw(), enumerable: false });
  return withReplyMembers(reply, guard, options, () => handle, {
    hasSecrets,
    hasReasoning: true,
    isAnswer: false,
  });
}

/** A response or an event, as text or as the object that an SDK made of it. */
export function jsonText(response: string | object, inexact: number[]): Bytes {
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

/** A response on its way through a guard. */
class Reading<Values, Answered> {
  /** The numbers that another parser may have rounded. */
  readonly inexact: number[] = [];
  readonly #held: HeldReadOptions;

  constructor(
    private readonly guard: Guard,
    private readonly options: ReadOptions | undefined,
  ) {
    this.#held = options === undefined ? NO_READ_OPTIONS : readOptions.get(options);
  }

  ofJson(json: Bytes): Reply<Values, Answered> {
    const { guard, options, inexact } = this;
    const checks = new OwnChecks(guard, options, { inexact });
    const found = native.replyRead(guard.handle, json, this.#held.handle, checks.run, !guard.isRecorded);
    if (typeof found !== "string") return replied(guard, found, checks, options);
    // The caller may reuse its bytes before the reply is read again.
    const kept = typeof json === "string" ? json : json.slice();
    const plain = new PlainReply(found);
    const sent = plain.calls.map((call) => call.raw);
    return this.#concluded(plain, sent, attemptsOn(guard, plain), () => kept);
  }

  /** @param size The most bytes that `copy`, a plain copy of the response, takes as JSON. */
  ofCopy(copy: object, size: number): Reply<Values, Answered> {
    const { guard } = this;
    const { handle, ofCalls } = this.#held;
    const outline = guard.isRecorded ? undefined : new Outline(copy);
    const found = outline?.json && native.replyOutline(guard.handle, outline.json, size, handle);
    const plain = found ? new PlainReply(found) : undefined;
    const sent = plain && outline?.argumentsOf(plain.calls);
    if (!plain || !sent) return this.ofJson(JSON.stringify(copy));
    const attempts: Attempted[] = [];
    for (const [at, { detail: called }] of plain.calls.entries()) {
      const given = sent[at];
      // The copy must stay as it was sent, for `raw` and for a second reading.
      const attempt =
        typeof given === "string"
          ? guard.attemptText(called, given, ofCalls)
          : guard.attemptValue(called, duplicate(given), ofCalls);
      if (attempt === undefined) break;
      attempts.push(attempt);
    }
    if (attempts.length === 0) return this.ofJson(JSON.stringify(copy));
    return this.#concluded(plain, sent, attempts, () => JSON.stringify(copy));
  }

  /** Where a plain reply turns out to need a report after all, the core reads the whole of it. */
  #concluded(
    plain: PlainReply,
    sent: readonly Arguments[],
    earlier: readonly Attempted[],
    json: () => Bytes,
  ): Reply<Values, Answered> {
    const { guard, options, inexact } = this;
    const readWhole = (run: Bridge) =>
      native.replyRead(guard.handle, json(), this.#held.handle, run, false) as Judged;
    if (earlier.length === plain.calls.length && earlier.every((it) => it.ok)) {
      let handle: Held<"reply"> | undefined;
      return plainlyReplied(
        guard,
        plain,
        sent,
        earlier,
        options,
        () => (handle ??= readWhole(() => "null")[0]),
      );
    }
    const checks = new OwnChecks(guard, options, { inexact, earlier });
    return replied(guard, readWhole(checks.run), checks, options);
  }
}

/** Reads a whole response. */
export function readResponse<Values, Answered>(
  guard: Guard,
  response: string | object,
  options: ReadOptions | undefined,
): Reply<Values, Answered> {
  const reading = new Reading<Values, Answered>(guard, options);
  if (isRecord(response) && isStringifyPlain()) {
    const copier = new Copier(reading.inexact);
    const copy = copier.copy(response);
    if (copy !== NOT_PLAIN) return reading.ofCopy(copy as object, copier.size);
  }
  return reading.ofJson(jsonText(response, reading.inexact));
}
