/** One request of the AI SDK, and the judging of its response. */

import { stringify } from "../json.js";
import { type Wire, wire } from "../wire.js";
import { retold, withRemarks } from "./ai-history.js";
import { type Family, type Offer, reopened, strictTarget } from "./ai-request.js";
import type { FinishReason, Generated, Params, Part } from "./ai-shapes.js";
import { byExport, type Checked, unlessLost } from "./losses.js";
import type { Watch } from "./watch.js";

/** The core's words for the SDK's reasons that refuse a response. */
const STOPS = new Map([
  ["length", "length"],
  ["content-filter", "content_filter"],
  ["error", "incomplete"],
  ["interrupted", "incomplete"],
]);
const UNFINISHED: FinishReason = { unified: "interrupted" };

export interface Setting {
  readonly watch: Watch;
  readonly offer: Offer;
  readonly family: Family;
  readonly model: string;
  readonly checksOutput: boolean;
}

function isClientCall(part: Part): boolean {
  return part.type === "tool-call" && !part.providerExecuted;
}

export class Exchange {
  /** What to send. */
  readonly params: Params;
  readonly #setting: Setting;
  readonly #output: (Checked & { name: string; form: Wire<unknown> }) | undefined;

  constructor(params: Params, setting: Setting) {
    this.#setting = setting;
    const { offer, watch, family } = setting;
    const { toolChoice, responseFormat: format, providerOptions } = params;
    this.params = {
      ...params,
      prompt: retold(params.prompt, (name) => offer.wireName(name)),
      // A provider may change what it is given, and the offer serves later requests too.
      ...(params.tools && {
        tools: offer.tools.map((it) => (it.type === "function" ? structuredClone(it) : it)),
      }),
      ...(toolChoice?.toolName && {
        toolChoice: { ...toolChoice, toolName: offer.wireName(toolChoice.toolName) },
      }),
    };
    const name = format?.name ?? "output";
    if (!setting.checksOutput || format?.type !== "json" || !format.schema) return;
    const schema = watch.schema(name, reopened(format.schema));
    if (!schema) return;
    // Providers that can enforce an output format do so unless they are told not to.
    const isLoose = Object.values(providerOptions ?? {}).some((it) => it?.["strictJsonSchema"] === false);
    const form = wire(schema, isLoose ? family : strictTarget(family)) as Wire<unknown>;
    const loosened = {
      ...providerOptions,
      openai: { ...providerOptions?.["openai"], strictJsonSchema: false },
    };
    this.#output = { ...byExport(schema, format.schema), name, form };
    this.params = {
      ...this.params,
      responseFormat: { ...format, schema: form.schema },
      ...(family === "openai" && !form.strict && { providerOptions: loosened }),
    };
  }

  generated(result: Generated): Generated {
    const { finishReason, structuredOutputText } = result;
    const content = result.content.map((part) =>
      isClientCall(part) ? this.#call(part, finishReason) : part,
    );
    const texts = content.filter((part) => part.type === "text");
    const written = structuredOutputText ?? texts.map((part) => part.text).join("");
    if (!this.#output || content.some(isClientCall) || written === "") return { ...result, content };
    const text = this.#answer(written, finishReason);
    if (structuredOutputText !== undefined) return { ...result, content, structuredOutputText: text };
    const rewritten = (part: Part) =>
      part.type === "text" ? { ...part, text: part === texts[0] ? text : "" } : part;
    return { ...result, content: content.map(rewritten) };
  }

  /** Holds back calls and structured output until the finish reason is known. All else passes as it comes. */
  streamed(): TransformStream<Part, Part> {
    let held: Part[] = [];
    let isDamaged = false;
    const release = (out: TransformStreamDefaultController<Part>, finish?: Part) => {
      // After an error part, arguments may lack a fragment and still parse.
      const reason = (isDamaged ? undefined : finish?.finishReason) ?? UNFINISHED;
      for (const part of this.#released(held, reason)) out.enqueue(part);
      if (finish) out.enqueue(finish);
      [held, isDamaged] = [[], false];
    };
    return new TransformStream({
      transform: (part, out) => {
        isDamaged ||= part.type === "error";
        if (part.type === "finish") release(out, part);
        else if (isClientCall(part) || (this.#output && part.type.startsWith("text-"))) held.push(part);
        else
          out.enqueue(
            part.type === "tool-input-start" && !part.providerExecuted ? this.#renamed(part) : part,
          );
      },
      flush: (out) => release(out),
    });
  }

  #released(held: readonly Part[], reason: FinishReason): Part[] {
    const parts = held.map((part) => (isClientCall(part) ? this.#call(part, reason) : part));
    const deltas = parts.filter((part) => part.type === "text-delta");
    const written = deltas.map((part) => part.delta).join("");
    if (!this.#output || parts.some(isClientCall) || written === "") return parts;
    const delta = this.#answer(written, reason);
    const kept = parts.filter((part) => part.type !== "text-delta" || part === deltas[0]);
    return kept.map((part) => (part === deltas[0] ? { ...part, delta } : part));
  }

  #renamed(part: Part): Part {
    const { toolName = "" } = part;
    return { ...part, toolName: this.#setting.offer.names.find(toolName) ?? toolName };
  }

  /** The SDK has no way to refuse a call, but it never runs one whose input is not JSON. */
  #call(part: Part, reason: FinishReason): Part {
    const { offer, watch, model } = this.#setting;
    const call = this.#renamed(part);
    const { toolName: name = "", input: text = "" } = call;
    if (offer.isUnchecked(name)) return part;
    const tool = offer.checked.get(name);
    const options = { ...watch.parseOptions(name), stop: stopOf(reason) };
    const outcome = unlessLost(
      tool,
      (tool?.tools ?? offer.names).parse(tool?.wireName ?? name, text, options),
    );
    watch.report({ name, text, outcome, schema: tool?.schema, options, model });
    if (!outcome.ok) {
      const { feedback } = outcome;
      return withRemarks(
        { ...call, input: `callpact refused this call. ${feedback}` },
        { feedback, sent: text },
      );
    }
    const repaired = { ...call, input: stringify(outcome.value) };
    return outcome.notice === undefined ? repaired : withRemarks(repaired, { notice: outcome.notice });
  }

  /** Refused output gives way to the feedback, since the SDK might accept it. */
  #answer(text: string, reason: FinishReason): string {
    if (!this.#output) return text;
    const [{ watch, model }, { name, schema, form }] = [this.#setting, this.#output];
    const options = { ...watch.parseOptions(name), destructive: false, stop: stopOf(reason) };
    const outcome = unlessLost(this.#output, form.parse(text, options));
    watch.report({ name, text, outcome, schema, options, model });
    if (outcome.ok) return stringify(outcome.value);
    return `callpact refused this output. ${outcome.feedback}`;
  }
}

function stopOf({ unified, raw }: FinishReason): string | undefined {
  return STOPS.get(unified) ?? raw;
}
