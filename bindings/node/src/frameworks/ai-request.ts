/** The tools and the output format of one AI SDK request, in the provider's form. */

import { TraversalError } from "../errors.js";
import type { Type } from "../surface.js";
import { type Toolset, toolset } from "../toolset.js";
import { isRecord } from "../values.js";
import { type Target, wire } from "../wire.js";
import type { FunctionTool, Model } from "./ai-shapes.js";
import { byExport, type Checked } from "./losses.js";
import type { Watch } from "./watch.js";

/** The targets that the middleware can send. Each tool's `strict` chooses the strict sibling. */
export type Family = "llm" | "openai" | "anthropic" | "gemini" | "gemini-openapi" | "bedrock";

const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/bedrock/, "bedrock"],
  [/(^|\.)anthropic(\.|$)/, "anthropic"],
  [/^(openai|azure)(\.|$)/, "openai"],
  [/^(google|vertex)(\.|$)/, "gemini"],
];

/** A gateway's model ids start with the name of the provider behind it. */
export function familyOf({ provider, modelId }: Model): Family {
  const name = /^(gateway|openrouter)(\.|$)/.test(provider) ? (modelId.split("/")[0] as string) : provider;
  return FAMILIES.find(([pattern]) => pattern.test(name))?.[1] ?? "llm";
}

export function strictTarget(family: Family): Target {
  return family === "openai" || family === "anthropic" ? `${family}-strict` : family;
}

/**
 * The SDK closes every object of a Standard Schema, even one that stands for any object, whose keys would
 * then all be dropped. This opens those again.
 */
export function reopened(schema: unknown): unknown {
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

type Tools = Toolset<Record<string, unknown>>;

interface Offered extends Checked {
  readonly wireName: string;
  /** The toolset that knows its form, under its wire name. */
  readonly tools: Tools;
}

/** An example that has no wire form is left out: it would teach the model a call that is refused. */
function encodedExamples(
  tool: FunctionTool,
  schema: Type,
  target: Target,
): Pick<FunctionTool, "inputExamples"> {
  if (!tool.inputExamples) return {};
  const form = wire(schema, target);
  const inputExamples = tool.inputExamples.flatMap((example) => {
    try {
      return [{ ...example, input: form.encode(example.input) }];
    } catch (error) {
      if (error instanceof TraversalError) return [];
      throw error;
    }
  });
  return { inputExamples };
}

export class Offer {
  /** What to send. */
  readonly tools: readonly FunctionTool[];
  /** The tools that callpact checks, by their own names. */
  readonly checked = new Map<string, Offered>();
  /** Finds a checked tool by its wire name, and words the refusal of any other name. */
  readonly names: Tools;

  constructor(given: readonly FunctionTool[], family: Family, watch: Watch) {
    const readable = given.flatMap((tool) => {
      const schema = tool.type === "function" && watch.schema(tool.name, reopened(tool.inputSchema));
      return schema ? [{ tool, schema }] : [];
    });
    const setOf = (list: readonly { name: string; schema: Type }[], target: Target): Tools =>
      toolset(Object.fromEntries(list.map(({ name, schema }) => [name, { schema }])), { target });
    this.names = setOf(
      readable.map(({ tool, schema }) => ({ name: tool.name, schema })),
      family,
    );
    const wireNames = new Map(this.names.wire().tools.map(({ name }) => [this.names.find(name), name]));
    const named = readable.map((it) => ({ ...it, name: wireNames.get(it.tool.name) as string }));
    const strict = named.filter(({ tool }) => tool.strict === true && strictTarget(family) !== family);
    const strictTools = setOf(strict, strictTarget(family));
    const forms = new Map(
      [...this.names.wire().tools, ...strictTools.wire().tools].map((it) => [it.name, it]),
    );
    const sent = new Map<FunctionTool, FunctionTool>();
    for (const { tool, schema, name } of named) {
      const isStrict = strictTools.find(name) !== undefined;
      const form = forms.get(name);
      this.checked.set(tool.name, {
        ...byExport(schema, tool.inputSchema),
        wireName: name,
        tools: isStrict ? strictTools : this.names,
      });
      sent.set(tool, {
        ...tool,
        name,
        inputSchema: form?.schema,
        ...(isStrict && { strict: form?.strict === true }),
        ...encodedExamples(tool, schema, isStrict && form?.strict ? strictTarget(family) : family),
      });
    }
    this.tools = given.map((tool) => sent.get(tool) ?? tool);
  }

  wireName(name: string): string {
    return this.checked.get(name)?.wireName ?? name;
  }

  /** Whether `name` is a tool that was sent as it came: a provider's own, or one whose schema cannot be read. */
  isUnchecked(name: string): boolean {
    return this.names.find(name) === undefined && this.tools.some((tool) => tool.name === name);
  }
}
