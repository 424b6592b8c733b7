/** Set-up for a server on the MCP TypeScript SDK, 1.x or 2.x. It loads no part of the SDK. */

import { snapshot } from "./diff.js";
import {
  type FrameworkGuard,
  type FrameworkTool,
  Guards,
  type IntegrationOptions,
  schemaToSend,
} from "./frameworks/guards.js";
import { everyTool, guardedWith, Loopback } from "./frameworks/mcp-listing.js";
import { entryFor, migrated, type Versioned } from "./frameworks/versions.js";
import type { Listed } from "./guard.js";
import type { Listeners } from "./reporter.js";
import { native } from "./native/tools.js";

export type { Versioned } from "./frameworks/versions.js";
export type { CallEvent, ToolSettings } from "./guard.js";

/** An `McpServer`, or the low-level `Server`. */
export interface Server {
  connect(transport: never): Promise<void>;
  close(): Promise<void>;
}

export interface GuardOptions extends IntegrationOptions {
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
  readonly tools?: readonly Listed[];
}

type Handler = (request: Request, context: unknown) => Promise<Result>;

/** What an `McpServer` has beside its `Server`. */
interface Registry {
  readonly _registeredTools: Readonly<
    Record<string, Record<"inputSchema" | "annotations" | "enabled", unknown>>
  >;
  executeToolHandler(tool: object, ...rest: unknown[]): Promise<Result>;
}

const guarded = new WeakSet<object>();

/** The result with which a call is refused. For a client that asked for a task, this throws a JSON-RPC error. */
function refusal(feedback: string, askedForTask: boolean): Result {
  const { result, error } = JSON.parse(native.mcpRefusal(feedback, askedForTask)) as {
    result: Result;
    error?: { code: number; message: string };
  };
  if (error) throw Object.assign(new Error(error.message), { code: error.code });
  return result;
}

/** Neither version has a public way to wrap a handler that is registered already, or is yet to be. */
function handlersOf(server: Server): Map<string, Handler> {
  const handlers: unknown = Reflect.get(Reflect.get(server, "server") ?? server, "_requestHandlers");
  if (handlers instanceof Map) return handlers;
  throw new TypeError("expected an `McpServer` or a `Server` of the MCP TypeScript SDK, 1.x or 2.x");
}

function registeredTools(server: Server): Registry["_registeredTools"] {
  return (server as Partial<Registry>)["_registeredTools"] ?? {};
}

function described(server: Server, { name, inputSchema, annotations }: Listed): FrameworkTool {
  const registered = entryFor(registeredTools(server), name);
  // An `McpServer` gives a tool that has no schema no arguments, though it lists it as taking any.
  const closed = { type: "object", properties: {}, additionalProperties: false };
  const takesNone = registered !== undefined && registered.inputSchema === undefined;
  return {
    listed: { name, inputSchema: takesNone ? closed : inputSchema, annotations },
    own: registered?.inputSchema,
    isExported: registered !== undefined && "$schema" in Object(inputSchema),
  };
}

type Lister = (request: Request, context: unknown) => Promise<readonly FrameworkTool[]>;

/** Gives the tools that the server lists now, to the client of a request. */
function lister(server: Server, ownHandler: (method: string) => Handler | undefined): Lister {
  // An `McpServer` converts every schema for each list, so its answer is kept until a tool changes.
  let kept: { marks: unknown[]; tools: readonly FrameworkTool[] } | undefined;
  return async (request, context) => {
    const [list, registered] = [ownHandler("tools/list"), registeredTools(server)];
    if (!list) return [];
    const marks: unknown[] = [list];
    for (const [name, tool] of Object.entries(registered))
      marks.push(name, tool.inputSchema, tool.annotations, tool.enabled);
    if (kept?.marks.length === marks.length && kept.marks.every((mark, at) => mark === marks[at]))
      return kept.tools;
    const listed = await everyTool(async (params) =>
      list({ ...request, method: "tools/list", params }, context),
    );
    const tools = listed.map((tool) => described(server, tool));
    const isOwnList = listed.length > 0 && listed.every((tool) => Object.hasOwn(registered, tool.name));
    kept = isOwnList ? { marks, tools } : undefined;
    return tools;
  };
}

/** The guard of `tools`, or of the one that is `called` where the others have no bearing on it. */
function guardOf(guards: Guards, tools: readonly FrameworkTool[], called?: string): FrameworkGuard {
  const same = guards.changesTools ? [] : tools.filter((tool) => tool.listed.name === called);
  return guards.guardOf({
    tools: same.length > 0 ? same : tools,
    names: tools.map((tool) => tool.listed.name),
  });
}

/** A page of the list, with its tools in the guard's forms. */
function encodedPage(page: Result, { forms }: FrameworkGuard): Result {
  const encoded = (tool: Listed): Listed => {
    const form = forms.get(tool.name);
    if (!form) return tool;
    return {
      ...tool,
      name: form.wireName,
      inputSchema: form.schema ? schemaToSend(form.schema) : tool.inputSchema,
    };
  };
  return page.tools ? { ...page, tools: page.tools.map(encoded) } : page;
}

async function judged(
  server: Server,
  { guard: judge }: FrameworkGuard,
  called: string,
  request: Request,
  run: (request: Request) => Promise<Result>,
): Promise<Result> {
  const registered = registeredTools(server);
  const isListed = native.guardFind(judge.handle, called) !== null;
  // Only an `McpServer` tells which tools it has beside those that it lists.
  if (!isListed && (Object.keys(registered).length === 0 || Object.hasOwn(registered, called)))
    return run(request);
  const about: unknown = Reflect.get(Reflect.get(server, "server") ?? server, "_serverInfo");
  const details = { form: "member", server: (about as { name?: string } | undefined)?.name } as const;
  const { name, outcome } = judge.judgeValue(called, request.params?.arguments ?? {}, details);
  // The protocol has an answer for a tool that does not exist, which the server gives.
  if (!isListed) return run(request);
  if (!outcome.ok) return refusal(outcome.feedback, Boolean(request.params?.task));
  const result = await run({ ...request, params: { ...request.params, name, arguments: outcome.value } });
  if (outcome.notice === undefined || !Array.isArray(result.content)) return result;
  return { ...result, content: [...result.content, { type: "text", text: outcome.notice }] };
}

/** A text block that only repeats the structured content follows it to the new version. */
function upToDate(
  listeners: Listeners,
  name: unknown,
  contract: Versioned | undefined,
  result: Result,
): Result {
  if (!contract || result.isError || result.structuredContent === undefined) return result;
  const outcome = migrated(contract, result.structuredContent);
  if (!outcome.ok) {
    listeners.log(`${String(name)}: result refused: ${outcome.code}`);
    return refusal(`The tool ran, but its result cannot be read: ${outcome.reason}`, false);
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
export function guard<S extends Server>(server: S, { results, ...options }: GuardOptions = {}): S {
  const [guards, handlers] = [new Guards(options), handlersOf(server)];
  if (guarded.has(handlers)) throw new TypeError("this server is guarded already");
  guarded.add(handlers);
  guardedWith.set(server, options);
  const current = (name: unknown, result: Result) =>
    upToDate(guards.listeners, name, entryFor(results, name), result);
  const isRegistry = "executeToolHandler" in server;
  // An `McpServer` checks a result against the output schema as soon as the tool has run.
  if (isRegistry && results) {
    const registry = server as unknown as Registry;
    const execute = registry.executeToolHandler.bind(registry);
    registry.executeToolHandler = async (tool, ...rest) => {
      const name = Object.entries(registry["_registeredTools"]).find(([, it]) => it === tool)?.[0];
      return current(name, await execute(tool, ...rest));
    };
  }
  const ownHandler = handlers.get.bind(handlers);
  const listed = lister(server, ownHandler);
  handlers.get = (method) => {
    const handler = ownHandler(method);
    if (handler && method === "tools/list" && guards.changesTools)
      return async (request, context) =>
        encodedPage(await handler(request, context), guardOf(guards, await listed(request, context)));
    if (!handler || method !== "tools/call") return handler;
    return async (request, context) => {
      const run = async (call: Request) => {
        const result = await handler(call, context);
        return isRegistry ? result : current(call.params?.name, result);
      };
      const called = request.params?.name;
      if (typeof called !== "string") return run(request);
      return judged(server, guardOf(guards, await listed(request, context), called), called, request, run);
    };
  };
  return server;
}

/** A server does not list the old names that its guard takes. A snapshot has them, since losing one breaks clients. */
function withAliases(server: Server, tools: readonly Listed[]): readonly object[] {
  const guards = new Guards(guardedWith.get(server) ?? {});
  if (guards.oldNames.length === 0) return tools;
  const { handle } = guardOf(
    guards,
    tools.map((tool) => described(server, tool)),
  ).guard;
  return tools.map((tool) => {
    const own = native.guardFind(handle, tool.name);
    const aliases = guards.oldNames.filter((old) => native.guardFind(handle, old) === own);
    return aliases.length > 0 ? { ...tool, aliases } : tool;
  });
}

/** The text of the snapshot file for the tools that `server` lists. The server must not be connected. */
export async function snapshotOf(server: Server): Promise<string> {
  const transport = new Loopback();
  await server.connect(transport as never);
  try {
    return snapshot({ tools: withAliases(server, await transport.tools()) });
  } finally {
    await server.close();
  }
}
