/**
 * How to send one request through each official SDK with a `fetch` of our own. No SDK is imported: a client is known
 * by its methods, and the types of its requests, messages and responses are taken from those.
 */

import type { Fetch } from "./setup.js";

type Method = (...parts: never[]) => unknown;
type OpenAi = {
  readonly chat: { readonly completions: { create: Method } };
  readonly responses: { create: Method };
};
type Anthropic = { readonly messages: { create: Method } };
type Google = { readonly models: { generateContent: Method } };
type Ollama = { chat: Method };

/** A client of `openai`, `@anthropic-ai/sdk`, `@google/genai` or `ollama`. */
export type ModelClient = OpenAi | Anthropic | Google | Ollama;

/** The method that sends `Request`. OpenAI's client has two, of which only Chat's takes `messages`. */
type MethodOf<Client, Request> = Client extends OpenAi
  ? Request extends { readonly messages: unknown }
    ? Client["chat"]["completions"]["create"]
    : Client["responses"]["create"]
  : Client extends Anthropic
    ? Client["messages"]["create"]
    : Client extends Google
      ? Client["models"]["generateContent"]
      : Client extends Ollama
        ? Client["chat"]
        : never;

type ParameterOf<F> = F extends (request: infer P, ...rest: never[]) => unknown ? Omit<P, "stream"> : never;
type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;
type MemberOf<T, Key extends string> = Key extends keyof T ? NonNullable<T[Key]> : never;

/** What the client's own method takes. Whether the reply is streamed depends on the function that is given this. */
export type RequestOf<Client> = ParameterOf<MethodOf<Client, { messages: unknown } | { input: unknown }>>;

/** What the client's own method gives for `Request`. */
export type ResponseOf<Client, Request> =
  MethodOf<Client, Request> extends (...parts: never[]) => infer Result
    ? Exclude<Awaited<Result>, AsyncIterable<unknown>>
    : never;

/** The client's own type for one entry in the history of `Request`. */
export type MessageOf<Client, Request> = Client extends Google
  ? MemberOf<ItemOf<MemberOf<ResponseOf<Client, Request>, "candidates">>, "content">
  : ItemOf<MemberOf<ParameterOf<MethodOf<Client, Request>>, "messages" | "input">>;

type Members = Record<string, unknown>;
type Create = (request: object, options?: object) => Promise<unknown>;

/** All that is used of any of the four clients. */
interface AnyClient {
  readonly fetch?: Fetch;
  readonly httpOptions?: { readonly fetch?: Fetch };
  withOptions?(options: object): AnyClient;
  readonly chat?: Create | { readonly completions?: { create: Create } };
  readonly responses?: { create: Create };
  readonly messages?: { create: Create };
  readonly models?: { generateContent?: Create; generateContentStream?: Create };
}

export interface Sending {
  readonly fetch: Fetch;
  readonly isStreamed: boolean;
  readonly signal: AbortSignal | undefined;
}

/** One API of one client. */
export interface Endpoint {
  /** The `fetch` that the client would use, unless that is the global one. */
  readonly fetch: Fetch | undefined;
  send(request: Members, how: Sending): Promise<unknown>;
  /** The member of a request that has its history. */
  readonly historyKey: "messages" | "input" | "contents";
}

export function eitherSignal(...signals: (AbortSignal | null | undefined)[]): AbortSignal | undefined {
  const given = signals.filter((signal) => signal !== undefined && signal !== null);
  return given.length > 1 ? AbortSignal.any(given) : given[0];
}

/** The request's own list of messages, to which a tool loop appends. */
export function historyOf({ historyKey }: Endpoint, request: Members): unknown[] {
  const history = request[historyKey];
  // Google's SDK also takes a list of strings or parts, as one message of the user.
  const isMessage = (entry: unknown) => historyKey !== "contents" || "parts" in Object(entry);
  if (Array.isArray(history) && Object.isExtensible(history) && history.every(isMessage)) return history;
  throw new TypeError(
    `\`${historyKey}\` must be an array of messages, to which each turn and its results are appended`,
  );
}

/** OpenAI's and Anthropic's SDKs make a copy of a client with other options. */
function ofCopy(
  client: AnyClient,
  resource: (copy: AnyClient) => unknown,
  historyKey: Endpoint["historyKey"],
): Endpoint {
  return {
    fetch: client.fetch,
    historyKey,
    send(request, { fetch, isStreamed, signal }) {
      const methods = resource(client.withOptions?.({ fetch }) as AnyClient) as { create: Create };
      return methods.create(isStreamed ? { ...request, stream: true } : request, { signal });
    },
  };
}

/** Google's SDK takes a `fetch` with each request. */
function ofGoogle(client: AnyClient, { config }: Members): Endpoint {
  const { httpOptions, abortSignal } = (config ?? {}) as Pick<AnyClient, "httpOptions"> & {
    abortSignal?: AbortSignal;
  };
  const models = client.models as Required<NonNullable<AnyClient["models"]>>;
  return {
    fetch: httpOptions?.fetch ?? client.httpOptions?.fetch,
    historyKey: "contents",
    send(request, { fetch, isStreamed, signal }) {
      const own = { httpOptions: { ...httpOptions, fetch }, abortSignal: eitherSignal(abortSignal, signal) };
      const whole = { ...request, config: { ...(config as object), ...own } };
      return isStreamed ? models.generateContentStream(whole) : models.generateContent(whole);
    },
  };
}

/** Ollama's SDK reads its `fetch` from the client for each request, and takes no signal. */
function ofOllama(client: AnyClient): Endpoint {
  return {
    fetch: client.fetch,
    historyKey: "messages",
    send(request, { fetch, isStreamed, signal }) {
      const value: Fetch = (input, init) =>
        fetch(input, { ...init, signal: eitherSignal(init?.signal, signal) });
      const copy = Object.create(client, { fetch: { value } }) as { chat: Create };
      return copy.chat({ ...request, stream: isStreamed });
    },
  };
}

export function endpointOf(given: ModelClient, request: Members): Endpoint {
  const client = Object(given) as AnyClient;
  if (typeof client.chat === "function" && client.fetch) return ofOllama(client);
  if (client.models?.generateContent) return ofGoogle(client, request);
  if (client.withOptions && client.messages) return ofCopy(client, (copy) => copy.messages, "messages");
  if (client.withOptions && client.chat && "messages" in request)
    return ofCopy(client, (copy) => (copy.chat as { completions: unknown }).completions, "messages");
  if (client.withOptions && client.responses) return ofCopy(client, (copy) => copy.responses, "input");
  throw new TypeError(
    "expected a client of `openai`, `@anthropic-ai/sdk`, `@google/genai` or `ollama`; give any other `guardedFetch()`",
  );
}
