/** Asking a server in this process for its tools. */

import type { Listed } from "../guard.js";
import type { IntegrationOptions } from "./guards.js";

/** The options of each guarded server, for the command. */
export const guardedWith = new WeakMap<object, IntegrationOptions>();

export interface Page {
  readonly tools: readonly Listed[];
  readonly nextCursor?: string | null;
}

const MOST_PAGES = 1000;

/** The tools of every page. An empty cursor is a cursor too, though some servers mean the end by it. */
export async function everyTool(ask: (params: object) => Promise<unknown>): Promise<Listed[]> {
  const [tools, cursors] = [new Map<string, Listed>(), new Set<string>()];
  let page = (await ask({})) as Page;
  while (cursors.size < MOST_PAGES) {
    for (const tool of page.tools) tools.set(JSON.stringify(tool), tool);
    const cursor = page.nextCursor;
    if (typeof cursor !== "string" || cursors.has(cursor)) return [...tools.values()];
    cursors.add(cursor);
    const next = ask({ cursor });
    page = (await (cursor === "" ? next.catch(() => ({ tools: [] })) : next)) as Page;
  }
  throw new Error(`the server's list of tools does not end within ${MOST_PAGES} pages`);
}

interface Message {
  readonly id?: unknown;
  readonly method?: string;
  readonly result?: unknown;
  readonly error?: { readonly message: string };
}

/** A transport whose other end is a client with no capabilities, as that of `callpact snapshot` is. */
export class Loopback {
  onmessage: ((message: object) => void) | undefined;
  onclose: (() => void) | undefined;
  readonly #waiting = new Map<unknown, (answer: Message) => void>();

  async start(): Promise<void> {}

  async close(): Promise<void> {
    this.onclose?.();
  }

  async send(message: Message): Promise<void> {
    if (message.method === undefined)
      this.#waiting.get(message.id)?.(JSON.parse(JSON.stringify(message)) as Message);
    else if (message.id !== undefined)
      this.onmessage?.({
        jsonrpc: "2.0",
        id: message.id,
        error: { code: -32601, message: "Method not found" },
      });
  }

  async tools(): Promise<Listed[]> {
    const clientInfo = { name: "callpact", version: "0" };
    await this.#ask("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    this.onmessage?.({ jsonrpc: "2.0", method: "notifications/initialized" });
    return everyTool((params) => this.#ask("tools/list", params));
  }

  async #ask(method: string, params: object): Promise<unknown> {
    const id = this.#waiting.size + 1;
    const { result, error } = await new Promise<Message>((answer) => {
      this.#waiting.set(id, answer);
      this.onmessage?.({ jsonrpc: "2.0", id, method, params });
    });
    if (error) throw new Error(`the server refused ${method}: ${error.message}`);
    return result;
  }
}
