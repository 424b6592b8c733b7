/** One response of the AI SDK, whose calls and structured output go through the guard. */

import { type Complaint, wellFormedJson } from "../errors.js";
import type { Concluded, Guard } from "../guard.js";
import { stringify } from "../json.js";
import { native } from "../native/tools.js";
import { withRemarks } from "./ai-history.js";
import type { FinishReason, Generated, Params, Part } from "./ai-shapes.js";
import type { FrameworkGuard } from "./guards.js";

/** Why the model stopped, in a word for the core. */
type Stop = string | undefined;

const INCOMPLETE = "incomplete";

/** The id that the core gives a call for its result, and the faults of one that is a copy of an earlier call. */
interface Identified {
  readonly id: string;
  readonly faults: readonly Complaint[] | null;
}

/**
 * The provider's own word counts where the SDK has not found fault, since it also maps a paused turn to `stop`.
 * A provider ends a stream that broke off with `other` and no word of its own.
 */
function stopOf({ unified, raw }: FinishReason, isStream: boolean): Stop {
  if (unified === "other") return raw || (isStream ? unified : undefined);
  if (unified === "error") return INCOMPLETE;
  return unified === "stop" || unified === "tool-calls" ? raw : unified;
}

function isClientCall(part: Part): boolean {
  return part.type === "tool-call" && !part.providerExecuted;
}

function hasNoArguments({ input = "" }: Part): boolean {
  return /^\s*(\{\s*\}\s*)?$/.test(input);
}

/** The calls of a stream whose input has started, as far as they have come. */
class StartedCalls {
  readonly #open = new Map<string, Part>();
  /** The calls that ended without the arguments that were streamed for them. */
  readonly emptied = new Set<Part>();

  note(part: Part): void {
    const { type, id = "", toolCallId = "", toolName = "", delta = "" } = part;
    if (type === "tool-input-start" && !part.providerExecuted)
      this.#open.set(id, { type: "tool-call", toolCallId: id, toolName, input: "" });
    const open = this.#open.get(id);
    if (type === "tool-input-delta" && open) this.#open.set(id, { ...open, input: open.input + delta });
    if (type !== "tool-call") return;
    const started = this.#open.get(toolCallId) ?? this.unfinished().find((it) => it.toolName === toolName);
    if (!started) return;
    this.#open.delete(started.toolCallId ?? "");
    if (hasNoArguments(part) && !hasNoArguments(started)) this.emptied.add(part);
  }

  unfinished(): Part[] {
    return [...this.#open.values()];
  }
}

export class ResponseReader {
  readonly #guard: Guard;
  readonly #checksOutput: boolean;
  readonly #builtIn: ReadonlySet<string>;
  readonly #model: string;
  /** The id, the name and the arguments of each call so far. A stream may finish more than once. */
  readonly #sent: string[][] = [];
  readonly #seed = crypto.randomUUID();

  constructor({ guard, answer }: FrameworkGuard, params: Params, model: string) {
    this.#guard = guard;
    this.#checksOutput = Boolean(answer?.schema);
    this.#builtIn = new Set(params.tools?.filter((it) => it.type !== "function").map((it) => it.name));
    this.#model = model;
  }

  generated(result: Generated): Generated {
    const { finishReason, structuredOutputText } = result;
    const stop = stopOf(finishReason, false);
    const content = this.#withJudgedCalls(result.content, () => stop);
    const texts = content.filter((part) => part.type === "text");
    const text = this.#answer(structuredOutputText ?? texts.map((it) => it.text).join(""), content, stop);
    if (text === undefined) return { ...result, content };
    if (structuredOutputText !== undefined) return { ...result, content, structuredOutputText: text };
    const rewritten = (part: Part) =>
      part.type === "text" ? { ...part, text: part === texts[0] ? text : "" } : part;
    return { ...result, content: content.map(rewritten) };
  }

  /** Holds back calls and structured output until the finish reason is known. All else passes as it comes. */
  streamed(source: ReadableStream<Part>): ReadableStream<Part> {
    let [held, started, isDamaged, isOpen] = [[] as Part[], new StartedCalls(), false, true];
    const release = (finish?: Part): Part[] => {
      // After an error part, arguments may lack a fragment and still parse.
      const stop = finish?.finishReason && !isDamaged ? stopOf(finish.finishReason, true) : INCOMPLETE;
      const parts = isOpen || held.length > 0 ? this.#released(held, started, stop) : [];
      [held, started, isDamaged, isOpen] = [[], new StartedCalls(), false, false];
      return finish ? [...parts, finish] : parts;
    };
    const passed = (part: Part): Part[] => {
      isDamaged ||= part.type === "error";
      started.note(part);
      if (part.type === "finish") return release(part);
      if (isClientCall(part) || (this.#checksOutput && part.type.startsWith("text-"))) {
        held.push(part);
        return [];
      }
      return [part.type === "tool-input-start" && !part.providerExecuted ? this.#renamed(part) : part];
    };
    const { writable, readable } = new TransformStream<Part, Part>({
      transform(part, out) {
        for (const next of passed(part)) out.enqueue(next);
      },
      flush(out) {
        for (const next of release()) out.enqueue(next);
      },
    });
    // The reader gets the error of a stream that breaks. Its calls are still refused, so that they are recorded.
    source.pipeTo(writable).catch(() => release());
    return readable;
  }

  #released(held: readonly Part[], started: StartedCalls, stop: Stop): Part[] {
    const unfinished = started.unfinished();
    // Beside a call that never ended, one with no arguments may have lost them to it.
    const isLost = (call: Part) =>
      started.emptied.has(call) || (unfinished.length > 0 && hasNoArguments(call));
    const parts = [
      ...this.#withJudgedCalls(held, (call) => (isLost(call) ? INCOMPLETE : stop)),
      ...this.#withJudgedCalls(unfinished, () => INCOMPLETE),
    ];
    const deltas = parts.filter((part) => part.type === "text-delta");
    const delta = this.#answer(deltas.map((part) => part.delta).join(""), parts, stop);
    if (delta === undefined) return parts;
    const kept = parts.filter((part) => part.type !== "text-delta" || part === deltas[0]);
    return kept.map((part) => (part === deltas[0] ? { ...part, delta } : part));
  }

  #renamed(part: Part): Part {
    const { toolName = "" } = part;
    return { ...part, toolName: native.guardFind(this.#guard.handle, toolName) ?? toolName };
  }

  #withJudgedCalls(parts: readonly Part[], stopOfCall: (call: Part) => Stop): Part[] {
    let position = this.#sent.length;
    for (const { toolCallId = "", toolName = "", input = "" } of parts.filter(isClientCall))
      this.#sent.push([toolCallId, toolName, input]);
    if (position === this.#sent.length) return [...parts];
    const ids = JSON.parse(native.callIds(wellFormedJson(this.#sent), this.#seed)) as Identified[];
    return parts.map((part) =>
      isClientCall(part) ? this.#call(part, ids[position++] as Identified, stopOfCall(part)) : part,
    );
  }

  /** The SDK has no way to refuse a call, but it never runs one whose input is not JSON. */
  #call(part: Part, { id: toolCallId, faults }: Identified, stop: Stop): Part {
    const { toolName = "", input: sent = "" } = part;
    const form = this.#builtIn.has(toolName) ? "built-in" : "text";
    const judged = this.#guard.judge(
      toolName,
      sent,
      { form, model: this.#model, faults: faults ?? undefined },
      { stop },
    );
    if (!judged) return part;
    const [call, { outcome }] = [{ ...part, toolCallId, toolName: judged.name }, judged];
    if (!outcome.ok) {
      const { feedback } = outcome;
      return withRemarks({ ...call, input: `callpact refused this call. ${feedback}` }, { feedback, sent });
    }
    const repaired = { ...call, input: stringify(outcome.value) };
    return outcome.notice === undefined ? repaired : withRemarks(repaired, { notice: outcome.notice });
  }

  /** What takes the place of `text`, if that is structured output. A refusal does, as the SDK might accept the text. */
  #answer(text: string, parts: readonly Part[], stop: Stop): string | undefined {
    if (!this.#checksOutput || parts.some(isClientCall)) return undefined;
    if (text === "" && parts.some((part) => part.type === "tool-call")) return undefined;
    const { outcome } = this.#guard.judge(null, text, { model: this.#model }, { stop }) as Concluded;
    // The SDK itself fails where there is no text.
    if (text === "") return undefined;
    return outcome.ok ? stringify(outcome.value) : `callpact refused this output. ${outcome.feedback}`;
  }
}
