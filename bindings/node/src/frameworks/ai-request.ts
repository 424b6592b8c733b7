/** The tools and the output format of one AI SDK request, in the provider's form. */

import type { ToolSettings } from "../guard.js";
import { native } from "../native/tools.js";
import { exportedBy } from "../standard.js";
import { isRecord } from "../values.js";
import { retold } from "./ai-history.js";
import type { FunctionTool, Model, Params } from "./ai-shapes.js";
import { type FrameworkGuard, type FrameworkTool, type Guards, schemaToSend } from "./guards.js";

/**
 * The SDK closes every object of a Standard Schema, even one that stands for any object, whose keys would
 * then all be dropped. This opens those again.
 */
function reopened(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(reopened);
  if (!isRecord(schema)) return schema;
  const copy = { ...schema };
  if (copy["additionalProperties"] === false && !("properties" in copy || "patternProperties" in copy))
    copy["additionalProperties"] = true;
  for (const keyword of ["items", "additionalProperties", "anyOf", "allOf", "oneOf"])
    if (keyword in copy) copy[keyword] = reopened(copy[keyword]);
  for (const keyword of ["properties", "definitions"]) {
    const named = copy[keyword];
    if (isRecord(named))
      copy[keyword] = Object.fromEntries(Object.entries(named).map(([key, it]) => [key, reopened(it)]));
  }
  return copy;
}

function described(name: string, schema: unknown, strict: boolean | undefined): FrameworkTool {
  // A library that exports JSON Schema says so with `$schema`.
  const isExported = isRecord(schema) && "$schema" in schema;
  const mayHideConverter = isExported && !exportedBy.has(schema);
  return {
    listed: { name, inputSchema: schema, strict },
    restore: reopened,
    own: schema,
    isExported,
    mayHideConverter,
  };
}

/** The guard of a request's tools, and of its output format unless `output` is false. */
export function guardOfRequest(
  guards: Guards,
  model: Model,
  params: Params,
  output: ToolSettings | false,
): FrameworkGuard {
  const { tools = [], responseFormat: format, providerOptions = {} } = params;
  // Providers that can enforce an output format do so unless they are told not to.
  const isStrict = !Object.values(providerOptions).some((it) => it?.["strictJsonSchema"] === false);
  const answer =
    output && format?.type === "json" && (format.schema || output.schema)
      ? { ...described(format.name ?? "output", format.schema, isStrict), settings: output }
      : undefined;
  return guards.guardOf({
    tools: tools
      .filter((it) => it.type === "function")
      .map((it) => described(it.name, it.inputSchema, it.strict)),
    answer,
    names: tools.map((tool) => tool.name),
    provider: model.provider,
    model: model.modelId,
    followsWrite: true,
  });
}

function encodedTool(tool: FunctionTool, { guard, forms }: FrameworkGuard): FunctionTool {
  const form = tool.type === "function" ? forms.get(tool.name) : undefined;
  if (!form?.schema) return form ? { ...tool, name: form.wireName } : tool;
  // An example that has no wire form is left out: it would teach the model a call that is refused.
  const inputExamples = tool.inputExamples?.flatMap((example) => {
    const json = native.guardEncode(guard.handle, form.wireName, JSON.stringify(example.input ?? {}));
    return json === null ? [] : [{ ...example, input: JSON.parse(json) as unknown }];
  });
  return {
    ...tool,
    name: form.wireName,
    inputSchema: schemaToSend(form.schema),
    ...(form.strict !== null && { strict: form.strict }),
    ...(inputExamples && { inputExamples }),
  };
}

/** The request with its tools, its history and its output format in the guard's forms. */
export function encodedRequest(params: Params, tools: FrameworkGuard): Params {
  const { toolChoice, responseFormat, providerOptions } = params;
  const { forms, answer } = tools;
  const wireName = (name: string) => forms.get(name)?.wireName ?? name;
  const loosened = {
    ...providerOptions,
    openai: { ...providerOptions?.["openai"], strictJsonSchema: false },
  };
  return {
    ...params,
    prompt: retold(params.prompt, wireName),
    ...(params.tools && { tools: params.tools.map((tool) => encodedTool(tool, tools)) }),
    ...(toolChoice?.toolName && { toolChoice: { ...toolChoice, toolName: wireName(toolChoice.toolName) } }),
    ...(responseFormat &&
      answer?.schema && { responseFormat: { ...responseFormat, schema: schemaToSend(answer.schema) } }),
    ...(answer?.target?.startsWith("openai") && !answer.strict && { providerOptions: loosened }),
  };
}
