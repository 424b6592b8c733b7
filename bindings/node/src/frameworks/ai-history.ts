/**
 * What the model is told about its earlier calls. The words travel in each call's provider metadata, which the
 * SDK keeps in the history, so that the middleware remembers nothing between requests.
 */

import { isRecord } from "../values.js";
import type { Message, Part, PromptPart } from "./ai-shapes.js";

type Remarks = {
  /** For a refused call: why, and the arguments as they came. */
  readonly feedback?: string;
  readonly sent?: string;
  /** For an accepted call: which keys were dropped. */
  readonly notice?: string;
};

export function withRemarks(call: Part, remarks: Remarks): Part {
  return { ...call, providerMetadata: { ...call.providerMetadata, callpact: remarks } };
}

/** Providers take only an object as a past call's arguments. */
function argumentsIn(text: string): object {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : {};
  } catch {
    return {};
  }
}

function told(output: NonNullable<PromptPart["output"]>, { feedback, notice }: Remarks): typeof output {
  // If the application's own repair hook made the call run after all, its result stands.
  if (feedback !== undefined)
    return output.type.startsWith("error") ? { type: "error-text", value: feedback } : output;
  if (notice === undefined || output.value === undefined) return output;
  if (output.type === "content")
    return { ...output, value: [...(output.value as object[]), { type: "text", text: notice }] };
  const text = output.type.endsWith("json") ? JSON.stringify(output.value) : String(output.value);
  return { ...output, type: output.type.replace("json", "text"), value: `${text}\n\n${notice}` };
}

/** The prompt with wire names, feedback and notices, and without the metadata that carried them. */
export function retold(prompt: readonly Message[], wireName: (name: string) => string): Message[] {
  const remarksById = new Map<unknown, Remarks>();
  const retell = (part: PromptPart): PromptPart => {
    if (part.toolName === undefined) return part;
    const { callpact, ...others } = part.providerOptions ?? {};
    const providerOptions = Object.keys(others).length > 0 ? others : undefined;
    const renamed = { ...part, toolName: wireName(part.toolName), providerOptions };
    if (part.output) return { ...renamed, output: told(part.output, remarksById.get(part.toolCallId) ?? {}) };
    const remarks: Remarks = callpact ?? {};
    remarksById.set(part.toolCallId, remarks);
    return remarks.sent === undefined ? renamed : { ...renamed, input: argumentsIn(remarks.sent) };
  };
  return prompt.map((message) =>
    typeof message.content === "string" ? message : { ...message, content: message.content.map(retell) },
  );
}
