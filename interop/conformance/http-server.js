// The fixture over Streamable HTTP, on a free port of loopback.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { STATELESS, failure, metaOf, respond, takeAnswer } from "./fixture.js";

const STATUSES = { "-32601": 404, "-32020": 400, "-32021": 400, "-32022": 400 };
const sessions = new Set();
/** The streams that can be resumed, by their ids. */
const streams = new Map();

function reply(response, status, body, headers) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

function startEvents(response) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  return response;
}

function decoded(header) {
  const payload = header?.match(/^=\?base64\?(.*)\?=$/)?.[1];
  if (payload === undefined) return header;
  const bytes = Buffer.from(payload, "base64");
  return bytes.toString("base64") === payload ? bytes.toString() : null;
}

function headersAgree(headers, message) {
  const { name, uri, arguments: args } = message.params;
  return (
    headers["mcp-protocol-version"] === metaOf(message, "protocolVersion") &&
    headers["mcp-method"] === message.method &&
    ((name ?? uri) === undefined || decoded(headers["mcp-name"]) === (name ?? uri)) &&
    (name !== "test_mirrored_header" || decoded(headers["mcp-param-region"]) === args?.region)
  );
}

async function postStateless({ headers }, response, message) {
  if (message.id === undefined) return reply(response, 202);
  if (!metaOf(message, "protocolVersion") || !metaOf(message, "clientCapabilities")) {
    return reply(response, 400, failure(message.id, -32602, "_meta is incomplete"));
  }
  if (!headersAgree(headers, message)) return reply(response, 400, failure(message.id, -32020, "the headers differ"));
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const send = (event) => startEvents(response).write(`data: ${JSON.stringify(event)}\n\n`);
  const answer = await respond(message, { send, signal: gone.signal });
  if (!response.headersSent) return reply(response, STATUSES[answer.error?.code] ?? 200, answer);
  send(answer);
  response.end();
}

async function postInSession(response, message) {
  if (!message.method) takeAnswer(message);
  if (!message.method || message.id === undefined) return reply(response, 202);
  const [id, stream] = [randomUUID(), { events: [], response, hasEnded: false }];
  streams.set(id, stream);
  startEvents(response).write(`id: ${id}/0\nretry: 100\ndata:\n\n`);
  const send = (event) => {
    stream.events.push(`id: ${id}/${stream.events.length + 1}\ndata: ${JSON.stringify(event)}\n\n`);
    if (!stream.response.writableEnded) stream.response.write(stream.events.at(-1));
  };
  send(await respond(message, { send, disconnect: () => response.end() }));
  stream.hasEnded = true;
  stream.response.end();
}

function get({ headers }, response) {
  const [id, position] = headers["last-event-id"]?.split("/") ?? [];
  const stream = streams.get(id);
  startEvents(response);
  if (!stream) return;
  stream.response = response;
  response.write(stream.events.slice(Number(position)).join(""));
  if (stream.hasEnded) response.end();
}

const server = createServer(async (request, response) => {
  const { method, headers } = request;
  if (!/^(127\.0\.0\.1|localhost):\d+$/.test(headers.host)) return reply(response, 403);
  const message = method === "POST" ? await json(request).catch(() => null) : {};
  if (!message) return reply(response, 400, failure(undefined, -32700, "not JSON"));
  if (headers["mcp-protocol-version"] === STATELESS || metaOf(message, "protocolVersion")) {
    return method === "POST" ? postStateless(request, response, message) : reply(response, 405);
  }
  if (message.method === "initialize") {
    const id = randomUUID();
    sessions.add(id);
    return reply(response, 200, await respond(message, {}), { "mcp-session-id": id });
  }
  const session = headers["mcp-session-id"];
  if (!sessions.has(session))
    return reply(response, session ? 404 : 400, failure(message.id, -32600, "no such session"));
  if (method === "POST") return postInSession(response, message);
  if (method === "GET") return get(request, response);
  sessions.delete(session);
  reply(response, 200);
});
server.listen(0, "127.0.0.1", () => console.error(`listening on http://127.0.0.1:${server.address().port}`));
