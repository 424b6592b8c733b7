// The official TypeScript clients and a remote server that wants a token: logging in, HTTPS, and `--wrap`.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Client as Client2, StreamableHTTPClientTransport as HttpTransport2 } from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { listening } from "./listening.js";

const here = import.meta.dirname;
const callpact = process.env.CALLPACT ?? join(here, "../target/debug/callpact");
const sdks = { "1.x": [Client, StreamableHTTPClientTransport], "2.x": [Client2, HttpTransport2] };
const about = { name: "test", version: "1" };
const KEY = "Bearer hunter2";

async function start(t, command) {
  const { url, stop } = await listening(command);
  t.after(stop);
  return url;
}

const startServer = (t, ...files) => start(t, [process.execPath, join(here, "protected-server.js"), ...files]);

function makeFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "callpact-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function assertRepairs(client, transport) {
  await client.connect(transport);
  const result = await client.callTool({ name: "echo", arguments: { limit: "3" } }).finally(() => client.close());
  assert.equal(result.content[0].text, '{"limit":3}');
}

/** What an application keeps during a login. Its browser notes the code, and does not follow the redirect. */
function application() {
  const [kept, redirectUrl] = [{}, "http://127.0.0.1/callback"];
  return {
    kept,
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => (kept.discovery = discovery),
    async redirectToAuthorization(url) {
      const { headers } = await fetch(url, { redirect: "manual" });
      kept.code = new URL(headers.get("location")).searchParams.get("code");
    },
  };
}

for (const [sdk, [SdkClient, Transport]] of Object.entries(sdks)) {
  test(`the ${sdk} client logs in through a proxy at the server's public address`, async (t) => {
    const server = await startServer(t);
    const proxy = new URL(await start(t, [callpact, "proxy", "--listen", "0", "--url", server]));
    await fetch(new URL("/public-address", server), { method: "PUT", body: proxy.origin });
    const authProvider = application();
    const first = new Transport(proxy, { authProvider });
    await assert.rejects(new SdkClient(about).connect(first), /Unauthorized/);
    await first.finishAuth(authProvider.kept.code);
    await assertRepairs(new SdkClient(about), new Transport(proxy, { authProvider }));
  });
}

/** Starts the server with a certificate for 127.0.0.1, and gives the file of the authority that signed it. */
async function startOverTls(t) {
  const folder = makeFolder(t);
  const make = (name, options) => {
    const common = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`;
    const args = `${common} -keyout ${name}.key -out ${name}.pem ${options}`.trim().split(" ");
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
    return join(folder, `${name}.pem`);
  };
  const [authority, stranger] = [make("authority", ""), make("stranger", "")];
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  const certificate = make("server", `-CA authority.pem -CAkey authority.key ${extensions}`);
  return { url: await startServer(t, join(folder, "server.key"), certificate), authority, stranger };
}

test("a server over HTTPS is used only if its certificate is trusted and has its name", async (t) => {
  const { url, authority, stranger } = await startOverTls(t);
  const source = (address) => ["--url", address, "--header-from-env", "Authorization=KEY"];
  const snapshot = (address, SSL_CERT_FILE) =>
    spawnSync(callpact, ["snapshot", ...source(address)], { env: { KEY, SSL_CERT_FILE }, encoding: "utf8" });
  assert.equal(JSON.parse(snapshot(url, authority).stdout).tools[0].name, "echo");
  for (const [refused, reason] of [
    [snapshot(url, stranger), /SSL_CERT_FILE/],
    [snapshot(url.replace("127.0.0.1", "localhost"), authority), /"localhost"/],
  ]) {
    assert.notEqual(refused.status, 0);
    assert.match(refused.stderr, reason);
    assert.doesNotMatch(refused.stderr, /hunter2|taken\s+effect/);
  }
  const bridge = { command: callpact, args: ["proxy", ...source(url)], env: { KEY, SSL_CERT_FILE: authority } };
  await assertRepairs(new Client(about), new StdioClientTransport({ ...bridge, stderr: "ignore" }));
});

test("each entry that --wrap writes for a remote server reaches it, and --undo restores the file", async (t) => {
  const [url, headers] = [await startServer(t), { Authorization: KEY, "X-Empty": "" }];
  const mcpServers = {
    typed: { type: "http", url, headers },
    plain: { url, headers },
    gemini: { httpUrl: url, headers },
    windsurf: { serverUrl: url, headers },
    opencode: { type: "remote", url, headers },
  };
  const [file, original] = [join(makeFolder(t), "mcp.json"), JSON.stringify({ mcpServers }, null, 2)];
  writeFileSync(file, original);
  execFileSync(callpact, ["proxy", "--wrap", file, "--yes", "--destructive", "other"], { stdio: "pipe" });
  for (const entry of Object.values(JSON.parse(readFileSync(file, "utf8")).mcpServers)) {
    const [command, ...args] = [entry.command, entry.args ?? []].flat();
    const env = entry.env ?? entry.environment;
    await assertRepairs(new Client(about), new StdioClientTransport({ command, args, env, stderr: "ignore" }));
  }
  execFileSync(callpact, ["proxy", "--wrap", file, "--yes", "--undo"], { stdio: "pipe" });
  assert.equal(readFileSync(file, "utf8"), original);
});
