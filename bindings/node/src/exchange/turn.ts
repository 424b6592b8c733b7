/** A tool loop: one turn of it, and the whole. */

import { wellFormedJson } from "../errors.js";
import type { CallOutcome } from "../guard.js";
import { entryFor } from "../frameworks/versions.js";
import { native } from "../native/tools.js";
import type { SchemaLike } from "../resolve.js";
import { type Tool, type ValueFor, withSchema } from "../toolset.js";
import { addedOptions, addedSettings } from "./added-options.js";
import { Asking, type RequestOptions } from "./asking.js";
import { historyOf, type MessageOf, type ModelClient, type RequestOf, type ResponseOf } from "./clients.js";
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
const NOT_RUN: Result = { error: "The tool was not run." };

/** `JSON.stringify` throws on a `bigint`, and would tell the model that each map and set is empty. */
function asJson(_key: string, part: unknown): unknown {
  if (part instanceof Map) return Object.fromEntries(part);
  if (part instanceof Set) return [...part];
  return typeof part === "bigint" ? String(part) : part;
}

async function resultOf(run: () => unknown): Promise<Result> {
  try {
    const output = await run();
    return { output: typeof output === "string" ? output : JSON.stringify(output ?? null, asJson) };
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

interface TakenTurn {
  readonly turn: Turn<TurnCall, unknown, unknown>;
  /** The messages with a result for every call, also for those that have not run. */
  resultsSoFar(): unknown[];
}

async function turnOf(asking: Asking, tools: RunnableTools, options: RequestOptions): Promise<TakenTurn> {
  const known = addedOptions(asking.inherited, options).tools;
  const offers = Object.entries(tools).map(([name, definition]) => {
    const { run, ...settings } = withSchema(name, definition);
    if (typeof run !== "function") throw new TypeError(`the tool \`${name}\` needs a function \`run\``);
    return offerOf(name, addedSettings(name, entryFor(known, name), settings));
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
  const resultsSoFar = () => {
    const all = calls.map((_, at) => results[at] ?? NOT_RUN);
    return JSON.parse(native.relayResultMessages(relay.handle, wellFormedJson(all))) as unknown[];
  };
  const runRest = async () => {
    const foreign = calls.find((call) => !entryFor(tools, call.name));
    if (foreign)
      throw new TypeError(`\`${foreign.name}\` is listed only in the request, so nothing can run it`);
    for (const call of calls.slice(results.length)) {
      options.signal?.throwIfAborted();
      const at = results.push(THREW) - 1;
      results[at] = await resultOf(() => (tools[call.name] as RunnableTool).run(call.value, call));
    }
    return resultsSoFar();
  };
  let running: Promise<unknown[]> = Promise.resolve([]);
  const run = () => (running = running.then(runRest, runRest));
  return { turn: { text, calls, messages, response, results: run }, resultsSoFar };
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
  return (await turnOf(new Asking(client, request), tools, options)).turn as never;
}

export interface LoopOptions extends RequestOptions {
  /** How many replies the model may give: 20 by default. */
  readonly maxTurns?: number;
}

/** A request whose history is a list that can grow. */
type WithHistory =
  { readonly messages: unknown[] } | { readonly input: unknown[] } | { readonly contents: unknown[] };

/**
 * Takes turns and runs their calls until the model answers without one, and gives that answer's text.
 *
 * Each turn and its results are appended to the request's history, which says what has run however the loop ends.
 */
export async function runTools<Client extends ModelClient>(
  client: Client,
  tools: RunnableTools,
  request: RequestOf<Client> & WithHistory,
  { maxTurns = MAX_TURNS, ...options }: LoopOptions = {},
): Promise<string> {
  if (!(maxTurns >= 1)) throw new TypeError("`maxTurns` must be at least 1");
  const first = request as Record<string, unknown>;
  let asking = new Asking(client, first);
  const history = historyOf(asking.endpoint, first);
  for (let count = 1; ; count++) {
    const { turn, resultsSoFar } = await turnOf(asking, tools, options);
    let results: unknown[];
    try {
      results = await turn.results();
    } finally {
      history.push(...turn.messages, ...resultsSoFar());
    }
    if (turn.calls.length === 0) return turn.text;
    if (count >= maxTurns) {
      const message = `the model still called tools after ${count} turns`;
      throw asking.error({ code: "callpact_max_turns", message });
    }
    // The provider has already added the rest to a conversation that it keeps.
    asking = new Asking(client, first["conversation"] ? { ...first, input: results } : first);
  }
}
