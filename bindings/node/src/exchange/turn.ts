/** A tool loop: one turn of it, and the whole. */

import { wellFormedJson } from "../errors.js";
import type { CallOutcome } from "../guard.js";
import { entryFor } from "../frameworks/versions.js";
import { native } from "../native.js";
import type { SchemaLike } from "../resolve.js";
import { type Tool, type ValueFor, withSchema } from "../toolset.js";
import { Asking, joined, type RequestOptions } from "./asking.js";
import type { MessageOf, ModelClient, RequestOf, ResponseOf } from "./clients.js";
import { offerOf } from "./setup.js";

const MAX_TURNS = 20;

/** A tool with the function that runs it. */
export interface RunnableTool<S extends SchemaLike = SchemaLike> extends Tool {
  readonly schema: S;
  /** Gives the result for the model: a string, or anything that has JSON. */
  run(value: ValueFor<S>, call: TurnCall<ValueFor<S>>): unknown;
}

/** Gives `run` the type of the schema's values. */
export function tool<S extends SchemaLike>(definition: RunnableTool<S>): RunnableTool<S> {
  return definition;
}

/** A failure that a tool wants the model to read. Any other exception is the program's, and ends the loop. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

/** An accepted call. */
export type TurnCall<Value = unknown, Name = string> = Extract<CallOutcome<Value>, { ok: true }> & {
  /** Gemini and Ollama may give none. */
  readonly id: string | null;
  readonly name: Name;
};

type RunnableTools = Readonly<Record<string, RunnableTool>>;
type CallOf<Tools extends RunnableTools> = {
  [Name in keyof Tools & string]: TurnCall<ValueFor<Tools[Name]["schema"]>, Name>;
}[keyof Tools & string];

/** One reply of the model, all of whose calls are accepted. None has run yet. */
export interface Turn<Call, Message, Response> {
  readonly text: string;
  readonly calls: readonly Call[];
  /** What the history must hold of the reply. */
  readonly messages: Message[];
  /** The SDK's own response. */
  readonly response: Response;
  /**
   * Runs the calls in order, and gives the messages with their results and notices. No call runs twice: after an
   * exception, this goes on with the calls that are left.
   */
  results(): Promise<Message[]>;
}

type Result = { readonly output: string } | { readonly error: string };

/** The program gets the exception, which may hold anything. The model only learns that there was one. */
const THREW: Result = { error: "The tool failed. It is not known how much of its work was done." };

async function resultOf(run: () => unknown): Promise<Result> {
  try {
    const output = await run();
    const digits = (_: string, part: unknown) => (typeof part === "bigint" ? String(part) : part);
    return { output: typeof output === "string" ? output : JSON.stringify(output ?? null, digits) };
  } catch (thrown) {
    if (thrown instanceof ToolError) return { error: thrown.message };
    throw thrown;
  }
}

interface TurnReport {
  readonly text: string;
  readonly calls: readonly Pick<TurnCall, "id" | "name">[];
  readonly messages: unknown[];
}

async function turnOf(
  asking: Asking,
  tools: RunnableTools,
  options: RequestOptions,
): Promise<Turn<TurnCall, unknown, unknown>> {
  const offers = Object.entries(tools).map(([name, definition]) => {
    const { run, ...settings } = withSchema(name, definition);
    if (typeof run !== "function") throw new TypeError(`the tool \`${name}\` needs a function \`run\``);
    const known = entryFor(asking.inherited.tools, name);
    if (!known) return offerOf(name, settings);
    const sensitive = joined(known.sensitive, settings.sensitive);
    return offerOf(name, {
      ...known,
      ...settings,
      sensitive,
      destructive: known.destructive || settings.destructive,
    });
  });
  if (offers.length === 0) throw new TypeError("expected at least one tool, in an object by name");
  const { response, relay } = await asking.send(offers, options);
  const { text, messages, ...report } = JSON.parse(
    native.relayTurn(relay.handle, relay.lastBytes ?? ""),
  ) as TurnReport;
  const calls = report.calls.map(
    (call, at) => Object.assign(relay.reported[at] ?? relay.checked[at]?.outcome ?? {}, call) as TurnCall,
  );

  const results: Result[] = [];
  const runRest = async () => {
    const foreign = calls.find((call) => !entryFor(tools, call.name));
    if (foreign)
      throw new TypeError(`\`${foreign.name}\` is listed only in the request, so nothing can run it`);
    for (const call of calls.slice(results.length)) {
      options.signal?.throwIfAborted();
      const at = results.push(THREW) - 1;
      results[at] = await resultOf(() => (tools[call.name] as RunnableTool).run(call.value, call));
    }
    return JSON.parse(native.relayResultMessages(relay.handle, wellFormedJson(results))) as unknown[];
  };
  let running: Promise<unknown[]> = Promise.resolve([]);
  return { text, calls, messages, response, results: () => (running = running.then(runRest, runRest)) };
}

/** Sends `request` with `tools`, and asks again until every call of the reply is accepted. */
export async function takeTurn<
  Client extends ModelClient,
  Tools extends RunnableTools,
  Request extends RequestOf<Client>,
>(
  client: Client,
  tools: Tools,
  request: Request,
  options: RequestOptions = {},
): Promise<Turn<CallOf<Tools>, MessageOf<Client, Request>, ResponseOf<Client, Request>>> {
  return (await turnOf(new Asking(client, request), tools, options)) as never;
}

export interface LoopOptions extends RequestOptions {
  /** How many replies the model may give: 20 by default. */
  readonly maxTurns?: number;
}

/** The end of a tool loop. */
export interface Conversation<Message, Response> {
  /** The text of the last reply, which called no tool. */
  readonly text: string;
  /** All that the loop has added to the request's history. */
  readonly messages: Message[];
  /** The SDK's own response for the last reply. */
  readonly response: Response;
}

/** Takes turns and runs their calls, until the model answers without one. */
export async function runTools<Client extends ModelClient, Request extends RequestOf<Client>>(
  client: Client,
  tools: RunnableTools,
  request: Request,
  { maxTurns = MAX_TURNS, ...options }: LoopOptions = {},
): Promise<Conversation<MessageOf<Client, Request>, ResponseOf<Client, Request>>> {
  if (!(maxTurns >= 1)) throw new TypeError("`maxTurns` must be at least 1");
  const messages: unknown[] = [];
  let next = request as Record<string, unknown>;
  for (let count = 1; ; count++) {
    const asking = new Asking(client, next);
    const turn = await turnOf(asking, tools, options);
    messages.push(...turn.messages);
    if (turn.calls.length === 0) return { text: turn.text, messages, response: turn.response } as never;
    if (count >= maxTurns) {
      const message = `the model still called tools in turn ${count}, and those calls were not run`;
      throw asking.error({ code: "callpact_max_turns", message });
    }
    const results = await turn.results();
    messages.push(...results);
    next = asking.endpoint.continued(next, turn.messages, results);
  }
}
