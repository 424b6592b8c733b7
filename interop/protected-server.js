// A server on the official SDK that wants a token, with its own authorization server, on a free port of loopback.
// With the arguments KEY and CERTIFICATE it speaks HTTPS.
import { createHash, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json, text } from "node:stream/consumers";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const TOKEN = "Bearer hunter2";
/** The challenge of each code that has been given out. */
const challenges = new Map();
/** The address that clients dial. A test sets it once its proxy listens. */
let publicAddress;

function reply(response, status, body, headers) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

async function serveMcp(request, response) {
  if (request.headers.authorization !== TOKEN) {
    const challenge = `Bearer resource_metadata="${publicAddress}/.well-known/oauth-protected-resource/mcp"`;
    return reply(response, 401, { error: "invalid_token" }, { "www-authenticate": challenge });
  }
  const server = new Server({ name: "protected", version: "1" }, { capabilities: { tools: {} } });
  const inputSchema = { type: "object", properties: { limit: { type: "integer" } } };
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: "echo", inputSchema }] }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
    content: [{ type: "text", text: JSON.stringify(params.arguments) }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

const routes = {
  "/mcp": serveMcp,
  "/public-address": async (request, response) => {
    publicAddress = await text(request);
    reply(response, 200, {});
  },
  "/.well-known/oauth-protected-resource/mcp": (request, response) =>
    reply(response, 200, { resource: `${publicAddress}/mcp`, authorization_servers: [publicAddress] }),
  "/.well-known/oauth-authorization-server": (request, response) =>
    reply(response, 200, {
      issuer: publicAddress,
      authorization_endpoint: `${publicAddress}/authorize`,
      token_endpoint: `${publicAddress}/token`,
      registration_endpoint: `${publicAddress}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }),
  "/register": async (request, response) => reply(response, 201, { ...(await json(request)), client_id: "client" }),
  "/authorize": (request, response, query) => {
    const [code, back] = [randomUUID(), new URL(query.get("redirect_uri"))];
    challenges.set(code, query.get("code_challenge"));
    back.search = new URLSearchParams({ code, state: query.get("state") ?? "" });
    reply(response, 302, {}, { location: back.href });
  },
  "/token": async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const proof = createHash("sha256").update(form.get("code_verifier")).digest("base64url");
    const isRight = challenges.get(form.get("code")) === proof && form.get("resource") === `${publicAddress}/mcp`;
    const [token_type, access_token] = TOKEN.split(" ");
    reply(response, isRight ? 200 : 400, isRight ? { token_type, access_token } : { error: "invalid_grant" });
  },
};

function route(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  return pathname in routes ? routes[pathname](request, response, searchParams) : reply(response, 404, {});
}

const [key, cert] = process.argv.slice(2).map((file) => readFileSync(file));
const server = key ? https.createServer({ key, cert }, route) : http.createServer(route);
server.listen(0, "127.0.0.1", () => {
  console.error(`listening on ${key ? "https" : "http"}://127.0.0.1:${server.address().port}`);
});
