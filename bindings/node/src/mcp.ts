/** Set-up for a server on the MCP TypeScript SDK, 1.x or 2.x. It loads no part of the SDK. */

import { snapshot } from "./diff.js";
import { byExport, byZod, type Checked, unlessLost } from "./frameworks/losses.js";
import { everyTool, type ListedTool, Loopback } from "./frameworks/mcp-listing.js";
import { entryFor, migrated, type Versioned } from "./frameworks/versions.js";
import { Watch, type WatchOptions } from "./frameworks/watch.js";
import { parse, parseValue } from "./parse.js";
import { isRecord } from "./values.js";

export type { Versioned } from "./frameworks/versions.js";
export type { CallEvent } from "./frameworks/watch.js";

/** An `McpServer`, or the low-level `Server`. */
export interface Server {
  connect(transport: never): Promise<void>;
  close(): Promise<void>;
}

export interface GuardOptions extends WatchOptions {
  /** Each tool's contract for its `structuredContent`, which is brought to the newest version. */
  readonly results?: Readonly<Record<string, Versioned>>;
}

interface Request {
  readonly method: string;
  readonly params?: { readonly name?: unknown; readonly arguments?: unknown; readonly task?: unknown };
}

interface Result {
  readonly content?: readonly { readonly type: string; readonly text?: string }[];
  readonly structuredContent?: unknown;
  readonly isError?: boolean;
}

type Handler = (request: Request, context: unknown) => Promise<Result>;

/** What an `McpServer` has beside its `Server`. */
interface Registry {
  readonly _registeredTools: Readonly<
    Record<string, Record<"inputSchema" | "annotations" | "enabled", unknown>>
  >;
  executeToolHandler(tool: object, ...rest: unknown[]): Promise<Result>;
}

const INVALID_PARAMS = -32602;
const guarded = new WeakSet<object>();

function failed(text: string): Result {
  return { content: [{ type: "text", text }], isError: true };
}

/** Neither version has a public way to wrap a handler that is registered already, or is yet to be. */
function handlersOf(server: Server): Map<string, Handler> {
  const handlers: unknown = Reflect.get(Reflect.get(server, "server") ?? server, "_requestHandlers");
  if (handlers instanceof Map) return handlers;
  throw new TypeError("expected an `McpServer` or a `Server` of the MCP TypeScript SDK, 1.x or 2.x");
}

/** Gives the tool that a request calls, as the server lists it now. */
function finder(server: Server, handlers: ReadonlyMap<string, Handler>) {
  // An `McpServer` converts every schema for each list, so its answer is kept until the tool changes.
  const kept = new WeakMap<object, { marks: unknown[]; tool: ListedTool }>();
  return async (request: Request, context: unknown): Promise<ListedTool | undefined> => {
    const [list, name] = [handlers.get("tools/list"), request.params?.name];
    if (!list) return undefined;
    const own = entryFor((server as Partial<Registry>)["_registeredTools"], name);
    const marks = [list, name, own?.inputSchema, own?.annotations, own?.enabled];
    const earlier = own && kept.get(own);
    if (earlier?.marks.every((mark, at) => mark === marks[at])) return earlier.tool;
    for await (const tool of everyTool((params) =>
      list({ ...request, method: "tools/list", params }, context),
    )) {
      if (tool.name !== name) continue;
      if (own) kept.set(own, { marks, tool });
      return tool;
    }
    return undefined;
  };
}

type Registered = Registry["_registeredTools"][string];

/** Whether a listed schema says that there are no arguments. JSON Schema reads it as any object. */
function isEmpty(json: unknown): json is object {
  if (!isRecord(json) || !isRecord(json["properties"]) || Object.keys(json["properties"]).length > 0)
    return false;
  return Object.keys(json).every((key) =>
    ["$schema", "type", "properties", "title", "description"].includes(key),
  );
}

function checkedOf(
  watch: Watch,
  tool: ListedTool,
  own: Registered | undefined,
  isDestructive: boolean,
): Checked | undefined {
  const fromZod = byZod(own?.inputSchema);
  if (fromZod) return fromZod;
  const listed = tool.inputSchema;
  const takesNone = isEmpty(listed) && (own ? own.inputSchema === undefined : isDestructive);
  const schema = watch.schema(tool.name, takesNone ? { ...listed, additionalProperties: false } : listed);
  return schema && (own ? byExport(schema, listed) : { schema });
}

async function judged(
  watch: Watch,
  tool: ListedTool,
  own: Registered | undefined,
  request: Request,
  run: (request: Request) => Promise<Result>,
): Promise<Result> {
  const { name } = tool;
  const options = { ...watch.parseOptions(name, tool.annotations?.destructiveHint === true), tool: name };
  const checked = checkedOf(watch, tool, own, options.destructive === true);
  if (!checked) return run(request);
  const [{ schema }, given] = [checked, request.params?.arguments ?? {}];
  const outcome = unlessLost(
    checked,
    typeof given === "string" ? parse(schema, given, options) : parseValue(schema, given, options),
  );
  watch.report({ name, text: textOf(given), outcome, schema, options, isUnencoded: true });
  if (!outcome.ok) {
    // A client that asked for a task cannot take a result.
    if (request.params?.task) throw Object.assign(new Error(outcome.feedback), { code: INVALID_PARAMS });
    return failed(outcome.feedback);
  }
  const result = await run({ ...request, params: { ...request.params, arguments: outcome.value } });
  if (outcome.notice === undefined || !Array.isArray(result.content)) return result;
  return { ...result, content: [...result.content, { type: "text", text: outcome.notice }] };
}

function textOf(given: unknown): string {
  try {
    return typeof given === "string" ? given : JSON.stringify(given);
  } catch {
    return "arguments that nest too deep to be written";
  }
}

/** A text block that only repeats the structured content follows it to the new version. */
function upToDate(watch: Watch, name: unknown, contract: Versioned | undefined, result: Result): Result {
  if (!contract || result.isError || result.structuredContent === undefined) return result;
  const outcome = migrated(contract, result.structuredContent);
  if (!outcome.ok) {
    watch.log(`${String(name)}: result refused: ${outcome.code}`);
    return failed(`The tool ran, but its result cannot be read: ${outcome.reason}`);
  }
  const [before, text] = [JSON.stringify(result.structuredContent), JSON.stringify(outcome.value)];
  const content = result.content?.map((block) => (block.text === before ? { ...block, text } : block));
  return { ...result, ...(content && { content }), structuredContent: outcome.value };
}

/**
 * Makes `server` repair each call against the schema that it lists, or refuse it with feedback. It gives the
 * same server back, and covers the tools that are registered before and after.
 *
 * ```ts
 * const server = guard(new McpServer({ name: "notes", version: "1.0.0" }));
 * ```
 */
export function guard<S extends Server>(server: S, options: GuardOptions = {}): S {
  const [watch, handlers] = [new Watch(options, ["results"]), handlersOf(server)];
  if (guarded.has(handlers)) throw new TypeError("this server is guarded already");
  guarded.add(handlers);
  const current = (name: unknown, result: Result) =>
    upToDate(watch, name, entryFor(options.results, name), result);
  const isRegistry = "executeToolHandler" in server;
  // An `McpServer` checks a result against the output schema as soon as the tool has run.
  if (isRegistry && options.results) {
    const registry = server as unknown as Registry;
    const execute = registry.executeToolHandler.bind(registry);
    registry.executeToolHandler = async (tool, ...rest) => {
      const name = Object.entries(registry["_registeredTools"]).find(([, it]) => it === tool)?.[0];
      return current(name, await execute(tool, ...rest));
    };
  }
  const [get, listed] = [handlers.get.bind(handlers), finder(server, handlers)];
  handlers.get = (method) => {
    const handler = get(method);
    if (method !== "tools/call" || !handler) return handler;
    return async (request, context) => {
      const run = async (call: Request) => {
        const result = await handler(call, context);
        return isRegistry ? result : current(call.params?.name, result);
      };
      const tool = await listed(request, context);
      const own = entryFor((server as Partial<Registry>)["_registeredTools"], tool?.name);
      return tool ? judged(watch, tool, own, request, run) : run(request);
    };
  };
  return server;
}

/** The text of the snapshot file for the tools that `server` lists. The server must not be connected. */
export async function snapshotOf(server: Server): Promise<string> {
  const transport = new Loopback();
  await server.connect(transport as never);
  try {
    return snapshot({ tools: await transport.tools() });
  } finally {
    await server.close();
  }
}
