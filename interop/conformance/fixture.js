// An MCP server for revisions 2025-11-25 and 2026-07-28, apart from its transport.
import { randomUUID } from "node:crypto";

import { RpcError, askFor, form, image, resource, text, tools } from "./tools.js";

export const STATELESS = "2026-07-28";
export const metaOf = (message, key) => message.params?.["_meta"]?.[`io.modelcontextprotocol/${key}`];
export const failure = (id, code, message, data) => ({ jsonrpc: "2.0", id, error: { code, message, data } });

const serverInfo = { name: "fixture", version: "1" };
const capabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { subscribe: true },
  logging: {},
  completions: {},
};
const cacheable = (result) => ({ ...result, ttlMs: 0, cacheScope: "private" });
const messages = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });

const prompts = {
  test_simple_prompt: () => messages(text("Say a word.")),
  test_prompt_with_arguments: (params) => messages(text(Object.values(params.arguments).join(" and "))),
  test_prompt_with_embedded_resource: (params) => messages(resource(params.arguments.resourceUri)),
  test_prompt_with_image: () => messages(image, text("Describe it.")),
  test_input_required_result_prompt: (params) =>
    askFor(params, [{ user_context: form({ context: { type: "string" } }) }]) ?? messages(text("Thanks.")),
};
const resources = {
  "test://static-text": { mimeType: "text/plain", text: "Some words." },
  "test://static-binary": { mimeType: image.mimeType, blob: image.data },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

function named(table, name) {
  if (!Object.hasOwn(table, name)) throw new RpcError(-32602, `there is no ${name}`, { uri: name });
  return table[name];
}

const described = (table, more) => Object.keys(table).map((name) => ({ name, description: name, ...more?.(name) }));
const subscriptions = new Set();

const always = {
  "tools/list": () =>
    cacheable({ tools: described(tools, (name) => ({ inputSchema: tools[name].inputSchema ?? { type: "object" } })) }),
  "tools/call": (context) => named(tools, context.params.name).run(context),
  "prompts/list": () => cacheable({ prompts: described(prompts) }),
  "prompts/get": ({ params }) => named(prompts, params.name)(params),
  "resources/list": () => cacheable({ resources: described(resources, (uri) => ({ uri })) }),
  "resources/templates/list": () =>
    cacheable({ resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }] }),
  "resources/read"({ params: { uri } }) {
    const id = uri.match(/^test:\/\/template\/(.+)\/data$/)?.[1];
    const content = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : named(resources, uri);
    return cacheable({ contents: [{ uri, ...content }] });
  },
  "completion/complete": () => ({ completion: { values: [] } }),
};
const inSession = {
  ...always,
  initialize: ({ params }) => ({
    protocolVersion: ["2025-03-26", "2025-06-18"].includes(params.protocolVersion)
      ? params.protocolVersion
      : "2025-11-25",
    capabilities,
    serverInfo,
  }),
  ping: () => ({}),
  "logging/setLevel": () => ({}),
  "resources/subscribe": () => ({}),
  "resources/unsubscribe": () => ({}),
};
const stateless = {
  ...always,
  "server/discover": () => cacheable({ supportedVersions: [STATELESS], capabilities }),
  "subscriptions/listen"({ id, params, notify, signal }) {
    const meta = { "io.modelcontextprotocol/subscriptionId": id };
    const subscription = (list) =>
      params.notifications[`${list}ListChanged`] && notify(`notifications/${list}/list_changed`, { _meta: meta });
    notify("notifications/subscriptions/acknowledged", { _meta: meta, notifications: params.notifications });
    subscriptions.add(subscription);
    signal.addEventListener("abort", () => subscriptions.delete(subscription));
    return new Promise(() => {});
  },
};

const awaitedAnswers = new Map();

/** Takes the client's answer to a request of the server's. */
export const takeAnswer = (answer) => awaitedAnswers.get(answer.id)?.(answer.result);

/** The response to `request`. `send` takes the messages before it, and `disconnect` closes its stream early. */
export async function respond(request, { send, signal, disconnect = () => {} }) {
  const { id, method, params = {} } = request;
  const version = metaOf(request, "protocolVersion");
  if (version && version !== STATELESS)
    return failure(id, -32022, "unsupported", { supported: [STATELESS], requested: version });
  const handler = (version ? stateless : inSession)[method];
  if (!handler) return failure(id, -32601, "no such method");
  const context = {
    id,
    params,
    signal,
    disconnect,
    capabilities: metaOf(request, "clientCapabilities") ?? {},
    wantsLogs: !version || metaOf(request, "logLevel"),
    notify: (name, details) => send({ jsonrpc: "2.0", method: name, params: details }),
    ask: (question) =>
      new Promise((resolve) => {
        const own = randomUUID();
        awaitedAnswers.set(own, resolve);
        send({ jsonrpc: "2.0", id: own, ...question });
      }),
    announceChange(list) {
      for (const subscription of subscriptions) subscription(list);
    },
  };
  try {
    const envelope = version
      ? { resultType: "complete", _meta: { "io.modelcontextprotocol/serverInfo": serverInfo } }
      : {};
    return { jsonrpc: "2.0", id, result: { ...envelope, ...(await handler(context)) } };
  } catch (error) {
    return failure(id, error.code ?? -32603, error.message, error.data);
  }
}
