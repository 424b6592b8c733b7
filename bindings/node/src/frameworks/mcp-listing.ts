/** Asking a server in this process for its tools. */

export interface ListedTool {
  readonly name: string;
  readonly inputSchema: unknown;
  readonly annotations?: { readonly destructiveHint?: boolean; readonly readOnlyHint?: boolean };
}

export interface Page {
  readonly tools: readonly ListedTool[];
  readonly nextCursor?: string;
}

const MOST_PAGES = 1000;

/** The tools of every page, which are asked for only as they are needed. */
export async function* everyTool(ask: (params: object) => Promise<unknown>): AsyncGenerator<ListedTool> {
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = (await ask(cursor === undefined ? {} : { cursor })) as Page;
    yield* page.tools;
    if (!(cursor = page.nextCursor)) return;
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

  async tools(): Promise<ListedTool[]> {
    const clientInfo = { name: "callpact", version: "0" };
    await this.#ask("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    this.onmessage?.({ jsonrpc: "2.0", method: "notifications/initialized" });
    const tools = [];
    for await (const tool of everyTool((params) => this.#ask("tools/list", params))) tools.push(tool);
    return tools;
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
