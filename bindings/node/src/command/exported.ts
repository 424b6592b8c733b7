/** Describing a program's schema, tools or contract for the command: see `Exported` in `callpact-cli`. */

import { createRequire } from "node:module";

import { compared } from "../compared.js";
import { contract } from "../contract.js";
import type { ContractDefinition } from "../contract-definition.js";
import { TypeErrors, wellFormedJson } from "../errors.js";
import { isForeign } from "../foreign.js";
import { guardedWith, Loopback } from "../frameworks/mcp-listing.js";
import { policyJson, type ToolSettings } from "../guard.js";
import { INNER, isContract } from "../is-contract.js";
import { kindOf } from "../reporter.js";
import { resolve, type SchemaLike, settle } from "../resolve.js";
import { serve, server } from "../served.js";
import { SOURCE, Toolset } from "../toolset.js";
import { isRecord } from "../values.js";
import { isZod } from "../zod-tree.js";
import { isZod3 } from "../zod3/tree.js";
import { addon, type Terms } from "./addon.js";

type Members = Record<string, unknown>;

/** Where frameworks keep the schema of a tool's arguments. */
const SCHEMA_KEYS = ["schema", "inputSchema", "input_schema", "parameters"];
/** What is known to be JSON in a tool, and to belong in its entry of a list. */
const LISTED_KEYS = ["title", "description", "strict", "aliases"];
/** The descriptions of the symbols that mark callpact's objects. Each copy of the package has its own. */
const OWN_MARKS = new Set([INNER.description, SOURCE.description]);

/** A reference leads to nothing that the command can use. */
export class NotUsableError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

function isData(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === Object.prototype || prototype === null;
  return isPlain && !isForeign(value) && Object.values(value).every(isData);
}

function isTerms(value: unknown): value is SchemaLike {
  return isContract(value) || isForeign(value);
}

/** Whether it is what the AI SDK's `jsonSchema` or `zodSchema` gives. Its `validate` may be asynchronous. */
function isOfAiSdk(value: unknown): value is { jsonSchema: unknown; validate?: unknown } {
  return isRecord(value) && Symbol.for("vercel.ai.schema") in value;
}

interface McpServer {
  readonly server?: McpServer;
  readonly transport?: unknown;
  readonly _registeredTools?: Record<string, { inputSchema?: unknown }>;
  connect(transport: object): Promise<void>;
  close(): Promise<void>;
}

function isMcpServer(value: unknown): value is McpServer {
  return isRecord(value) && "connect" in value && "_requestHandlers" in Object(value["server"] ?? value);
}

function refuseOtherCopy(value: unknown): void {
  const marks = Object.getOwnPropertySymbols(Object(value)).filter((it) => OWN_MARKS.has(it.description));
  if (marks.some((mark) => mark !== INNER && mark !== SOURCE)) {
    throw new NotUsableError(
      "it was built by another copy of callpact than this command's",
      "in the code's own project, run `npx callpact`",
    );
  }
}

/** Gathers the schemas and contracts that a description names, and the options of their guard. */
export class Exported {
  readonly terms: Terms[] = [];
  policy: string | undefined;
  /** The addon holds functions only weakly. */
  readonly #kept: unknown[] = [];
  readonly #require: NodeJS.Require;

  constructor(module: string) {
    this.#require = createRequire(module);
  }

  async describe(value: unknown): Promise<object> {
    refuseOtherCopy(value);
    if (value instanceof Toolset) return this.#toolset(value);
    if (isMcpServer(value)) return { tools: await this.#serverTools(value) };
    if (isRecord(value) && "contract" in value && "versions" in value)
      return this.#added(contract(value as unknown as ContractDefinition));
    if (isTerms(value)) return this.#added(value);
    if (typeof value !== "object" || value === null) {
      const hint = "name a schema, a contract, a toolset, tools or an MCP server; a function is never called";
      throw new NotUsableError(
        `it is ${value === null || value === undefined ? value : `a ${typeof value}`}`,
        hint,
      );
    }
    if (isData(value)) return { data: value };
    const members = value as Members;
    if (Array.isArray(value)) return { tools: await Promise.all(value.map((tool) => this.#tool(tool))) };
    if (typeof members["name"] === "string") return { tools: [await this.#tool(value)] };
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    const enabled = entries.filter(([, tool]) => Object(tool).enabled !== false);
    return { tools: await Promise.all(enabled.map(([name, tool]) => this.#tool(tool, String(name)))) };
  }

  #added(terms: SchemaLike): { terms: number } {
    this.#kept.push(terms);
    const held = isContract(terms) ? addon.commandContract(terms[INNER].handle) : this.#schema(terms);
    return { terms: this.terms.push(held) - 1 };
  }

  #schema(schema: SchemaLike): Terms {
    const resolved = resolve(schema);
    const check = (json: string) => {
      let output: unknown;
      try {
        output = settle(resolved, json);
      } catch (cause) {
        // Its message may hold a sensitive value.
        throw new Error(`one on which it threw ${kindOf(cause)}`, { cause });
      }
      const faults = output instanceof TypeErrors ? output : [];
      return wellFormedJson(
        Array.from(faults, ({ path, expected, actual, problem }) => ({ path, expected, actual, problem })),
      );
    };
    this.#kept.push(check);
    return addon.commandSchema(resolved.handle, compared(schema), server(), resolved.finish && serve(check));
  }

  async #toolset(toolset: Toolset<unknown>): Promise<object> {
    const { tools, options } = toolset[SOURCE];
    const { answer, ...policy } = options;
    this.policy = policyJson(policy);
    if (Array.isArray(tools)) return { data: tools };
    return {
      tools: await Promise.all(Object.entries(tools).map(([name, tool]) => this.#tool(tool, name))),
      answer: answer && (await this.#tool(answer, answer.name ?? "output")),
    };
  }

  /** One entry of a list, or of a record under `key`. */
  async #tool(given: unknown, key?: string): Promise<object> {
    refuseOtherCopy(given);
    if (key === undefined && isData(given)) return { listed: given };
    const whole: Members = isTerms(given) ? { schema: given } : Object(given);
    const tool = isRecord(whole["function"]) ? whole["function"] : whole;
    const name = key ?? tool["name"] ?? (isContract(given) ? given.name : undefined);
    if (typeof name !== "string") throw new NotUsableError("a tool in a list must have a `name`");
    const schemaKey = SCHEMA_KEYS.find((it) => it in tool);
    if (schemaKey === undefined) {
      const keys = SCHEMA_KEYS.map((it) => `\`${it}\``).join(", ");
      throw new NotUsableError(`\`${name}\` is neither a schema nor a tool, which has one of ${keys}`);
    }
    const { destructive, readOnly, notDestructive, annotations, sensitive } = tool as ToolSettings;
    const hints = {
      ...(notDestructive && { destructiveHint: false }),
      ...annotations,
      ...(destructive && { destructiveHint: true }),
      ...(readOnly && { readOnlyHint: true }),
    };
    const output =
      tool["outputSchema"] === undefined ? undefined : await this.#schemaIn(tool["outputSchema"]);
    const listed = {
      name,
      ...Object.fromEntries(LISTED_KEYS.filter((it) => isData(tool[it])).map((it) => [it, tool[it]])),
      annotations: Object.keys(hints).length > 0 ? hints : undefined,
    };
    const schema = tool[schemaKey];
    return {
      listed,
      sensitive,
      ...this.#added(await this.#schemaIn(schema)),
      output: output && this.#added(output),
      has_hidden_checks: isOfAiSdk(schema) && schema.validate !== undefined,
    };
  }

  /** The schema that a tool has in any of the forms that frameworks take. */
  async #schemaIn(given: unknown): Promise<SchemaLike> {
    refuseOtherCopy(given);
    if (given === undefined) return { type: "object", properties: {}, additionalProperties: false };
    if (isTerms(given) || isData(given)) return given as SchemaLike;
    if (isOfAiSdk(given)) return (await given.jsonSchema) as SchemaLike;
    const fields = isRecord(given) ? Object.values(given) : [undefined];
    // The MCP SDK takes the fields of a Zod object in place of the object.
    const zod = fields.every(isZod) ? "zod/v4" : fields.every(isZod3) ? "zod/v3" : undefined;
    if (zod) return (this.#require(zod) as { object(shape: unknown): SchemaLike }).object(given);
    throw new NotUsableError("a tool has a schema of a kind that callpact does not know");
  }

  async #serverTools(mcp: McpServer): Promise<object[]> {
    const inner = mcp.server ?? mcp;
    // The module may have started the server, and may end the process when that closes.
    Reflect.set(inner, "onclose", undefined);
    if (inner.transport) await mcp.close();
    const transport = new Loopback();
    await mcp.connect(transport);
    const { tools: settings = {}, ...policy } = guardedWith.get(mcp) ?? {};
    this.policy = policyJson(policy);
    const described = (await transport.tools()).map(async (listed) => {
      const own = mcp["_registeredTools"]?.[listed.name];
      const { schema, sensitive, destructive, aliases } = settings[listed.name] ?? {};
      const entry = { listed: { ...listed, aliases }, sensitive, destructive };
      // The server's own validators would run after those of the guard's schema.
      if (schema) return { ...entry, ...this.#added(schema), has_hidden_checks: true };
      return own ? { ...entry, ...this.#added(await this.#schemaIn(own.inputSchema)) } : entry;
    });
    return Promise.all(described);
  }
}
