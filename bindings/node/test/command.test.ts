/** The `callpact` command in the package, and its references to code. */

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test, type TestContext } from "node:test";

import { ROOT } from "./support.js";

const COMMAND = join(ROOT, JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).bin.callpact);
const PACKAGES = ["zod", "zod-3", "@modelcontextprotocol", "ai"];

/** A project with these files, and a function that runs the command in it. */
function project(context: TestContext, files: Record<string, string>, packages = PACKAGES) {
  const folder = mkdtempSync(join(tmpdir(), "callpact-"));
  context.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/callpact"));
  for (const name of packages)
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const run = (line: string, input = "") =>
    spawnSync(process.execPath, [COMMAND, ...line.split(" ")], { cwd: folder, input, encoding: "utf8" });
  /** Checks the exit status, and gives all that was printed. */
  const exits = (status: number, line: string, input = "") => {
    const ran = run(line, input);
    assert.equal(ran.status, status, `${line}\n${ran.stdout}${ran.stderr}`);
    return ran.stdout + ran.stderr;
  };
  return { folder, run, exits };
}

const PAY = `z.object({ cents: z.number().refine((it) => it % 5 === 0, "must be in fives") })`;
const ZOD = `import { z } from "zod";\n`;

test("it gives results and exit statuses, and loads nothing for a file", (context) => {
  const { run, exits } = project(context, { "n.json": '{"type": "number"}' });
  assert.equal(run("parse n.json", '"3"').stdout, "3\n");
  exits(1, "validate n.json", '"3"');
  exits(2, "validate absent.json");
  assert.equal(run("parse n.json --lines", "1\n".repeat(200_000)).stdout.length, 400_000);
  assert.ok(
    !Object.keys((require("callpact"), require.cache)).some((file) => file.startsWith(dirname(COMMAND))),
  );
});

test("a schema's own checks run, from an ES module, CommonJS and TypeScript", (context) => {
  const files = {
    "a.mjs": `${ZOD}export const Pay = ${PAY}; export default { inner: Pay };`,
    "b.cjs": `const { z } = require("zod-3"); module.exports = Object.assign({}, { Pay: ${PAY} });`,
    "c.ts": `export { Pay as default } from "./d";`,
    "d.ts": `${ZOD}enum Unused { A } export const Pay: z.ZodType = ${PAY};`,
  };
  const { run, exits } = project(context, files, [...PACKAGES, "tsx"]);
  for (const reference of ["./a.mjs#Pay", "a.mjs#default.inner", "b.cjs#Pay", "c.ts#default", "d.ts#Pay"]) {
    assert.equal(run(`parse ${reference}`, "{cents: '10'}").stdout, '{"cents":10}\n', reference);
    assert.match(exits(1, `validate ${reference}`, '{"cents": 7}'), /must be in fives/);
  }
  const lines = '{"cents": 5}\n{"cents": 7}\n'.repeat(2000);
  assert.match(exits(1, "parse a.mjs#Pay --lines -q", lines), /2,?000 refused/);
  assert.match(exits(0, "export a.mjs#Pay"), /"cents"[^]*checks of its own/);
  assert.match(exits(2, "parse a.mjs#Pya"), /no `Pya`[^]*Pay/);
  assert.match(exits(2, "parse app.models:Ticket"), /pip install callpact/);
  if (!Reflect.get(process.features, "typescript"))
    assert.match(project(context, files).exits(2, "export d.ts#Pay"), /install --save-dev tsx/);
});

test("code runs only when an argument names it", (context) => {
  const marking = `require("fs").writeFileSync("ran", ""); exports.S = { type: "number" };`;
  const { folder, exits } = project(context, {
    "m.js": marking,
    "n.js": marking,
    "n.js#S": '{"type": "string"}',
    "ref.json": '{"$ref": "./m.js#S"}',
    "c.yaml": "contract: c\nversions: {1: {schema: './m.js#S'}}",
  });
  assert.match(exits(2, "validate m.js", "1"), /m\.js#NAME/);
  exits(0, "validate n.js#S", '"a"');
  for (const line of ["validate ref.json", "check", "check c.yaml"]) exits(2, line, "1");
  assert.ok(!existsSync(join(folder, "ran")));
  exits(0, "validate m.js#S", "1");
  assert.ok(existsSync(join(folder, "ran")));
});

test("a module cannot take the command's input, output or exit status", (context) => {
  const { run, exits } = project(context, {
    "noisy.mjs": `${ZOD}import { readFileSync, writeSync } from "node:fs";
      console.log("one"); writeSync(1, "two"); readFileSync(0); process.stdin.resume();
      setInterval(() => {}, 1000); process.chdir(".."); process.exitCode = 9;
      export const N = z.number().refine(() => (console.log("three"), true));
      export const Leaving = z.number().refine(() => process.exit(0));
      export const Throwing = z.number().refine(() => { throw new RangeError("secret"); });
      export const Waiting = z.number().refine(async () => true);`,
    "exits.mjs": "process.exit(0);",
    "throws.mjs": "throw new Error('no key');",
    "input.json": "4",
  });
  const { status, stdout, stderr } = run("parse noisy.mjs#N", "3");
  assert.deepEqual([status, stdout], [0, "3\n"]);
  assert.match(stderr, /one\ntwothree/);
  exits(0, "parse noisy.mjs#N input.json");
  exits(2, "parse noisy.mjs#Leaving", "3");
  assert.doesNotMatch(exits(1, "parse noisy.mjs#Throwing", "3"), /secret/);
  exits(1, "parse noisy.mjs#Waiting", "3");
  assert.match(exits(2, "check exits.mjs#c"), /ended the process when it was imported/);
  assert.match(exits(2, "export throws.mjs#c"), /no key[^]*throws\.mjs:1/);
});

test("tools are taken in the forms that programs have them", (context) => {
  const { run, exits } = project(context, {
    "t.mjs": `${ZOD}import { z as z3 } from "zod/v3"; import { toolset } from "callpact";
      import { jsonSchema, tool } from "ai";
      import { McpServer } from "@modelcontextprotocol/server";
      import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
      import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
      const Pay = ${PAY}, Old = ${PAY.replaceAll("z.", "z3.")};
      export const schemas = { pay: Pay }, record = { pay: tool({ inputSchema: Pay, execute() {} }) };
      export const list = [{ name: "pay", inputSchema: Pay.shape }, { name: "other", inputSchema: {} }];
      export const oldList = [{ type: "function", function: { name: "pay", parameters: Old.shape } }];
      export const set = toolset({ pay: { schema: Pay } }, { destructive: ["pay"], sensitive: ["/cents"] });
      export const server = new McpServer({ name: "s", version: "1" });
      export const registered = { pay: server.registerTool("pay", { inputSchema: Pay }, () => {}) };
      export const started = new OldServer({ name: "s", version: "1" });
      started.registerTool("pay", { inputSchema: Old.shape }, () => {});
      await started.connect(new StdioServerTransport());
      export const hidden = { pay: { inputSchema: jsonSchema({ type: "object" }, { validate() {} }) } };
      export const fields = Pay.shape, make = () => server;`,
  });
  for (const name of ["schemas", "record", "list", "oldList", "set", "server", "registered", "started"]) {
    const { stdout } = run(`parse t.mjs#${name} --tool pay --lines --json`, '{"cents": 5}\n{"cents": 7}\n');
    assert.deepEqual(stdout.match(/"ok":\w+/g), ['"ok":true', '"ok":false'], name);
  }
  assert.doesNotMatch(exits(1, "parse t.mjs#set", '{"cents": 777}'), /777/);
  exits(1, "parse t.mjs#set", '{"cents": 5, "memo": ""}');
  const call = { type: "tool_use", id: "1", name: "pay", input: { cents: 7 } };
  const response = { type: "message", role: "assistant", content: [call], stop_reason: "tool_use" };
  assert.match(exits(1, "parse t.mjs#server --response", JSON.stringify(response)), /fives/);
  assert.match(exits(0, "wire t.mjs#record --for anthropic"), /input_schema/);
  exits(0, "snapshot t.mjs#server --out s.json");
  exits(0, "snapshot t.mjs#server --out s.json --check");
  exits(0, "snapshot t.mjs#hidden");
  assert.match(exits(2, "validate t.mjs#hidden", "{}"), /cannot reach/);
  assert.match(exits(2, "snapshot t.mjs#fields"), /not a tool/);
  assert.match(exits(2, "snapshot t.mjs#make"), /never called/);
});

test("diff knows of checks that JSON Schema cannot say", (context) => {
  const { exits } = project(context, {
    "t.mjs": `${ZOD}import { z as z3 } from "zod-3";
      export const plain = { pay: z.object({ cents: z.number() }) }, checked = { pay: ${PAY} };
      export const old = { pay: z3.object({ cents: z3.number(), memo: z3.any() }) };
      export const moved = { pay: z.object({ cents: z.number(), memo: z.any() }) };`,
  });
  for (const part of ["", ".pay"]) {
    assert.match(exits(1, `diff t.mjs#plain${part} t.mjs#checked${part}`), /unknown/);
    exits(0, `diff t.mjs#checked${part} t.mjs#plain${part}`);
    exits(0, `diff t.mjs#checked${part} t.mjs#checked${part}`);
    assert.match(exits(1, `diff t.mjs#old${part} t.mjs#moved${part}`), /memo/);
  }
  exits(0, "snapshot t.mjs#plain --out s.json");
  exits(0, "diff s.json t.mjs#plain");
  exits(1, "diff s.json t.mjs#checked");
  assert.match(exits(2, "diff --against HEAD t.mjs#plain"), /snapshot/);
});

test("a contract's functions run in every command", (context) => {
  const { folder, run, exits } = project(context, {
    "src/c.mjs": `${ZOD}import { contract } from "callpact";
      export const pay = contract({ contract: "pay", write: 1, versions: {
        1: { schema: z.object({ euros: z.number() }) },
        2: { schema: ${PAY}, migrate: ({ euros }) => ({ cents: euros * 100 }) },
      }, decisions: { large: ({ cents }) => cents > 100 } });
      export const first = contract({ contract: "first", versions: { 1: { schema: ${PAY} } } });`,
  });
  assert.equal(run("migrate src/c.mjs#pay --from 1", '{"euros": 2}\n').stdout, '{"cents":200}\n');
  exits(1, "migrate src/c.mjs#pay --from 1", '{"euros": 0.01}\n');
  exits(1, "parse src/c.mjs#pay", '{"euros": 0.01}');
  exits(0, "record src/c.mjs#pay", `${JSON.stringify({ request_id: "a", text: '{"euros": 2}' })}\n`);
  exits(0, "replay src/c.mjs#pay");
  exits(0, "check src/c.mjs#first --update");
  assert.ok(existsSync(join(folder, "src/callpact.lock")));
  exits(0, "diff src/c.mjs#first src/c.mjs#first");
  assert.match(exits(0, "init copy --from src/c.mjs#first"), /checks of its own/);
});

test("signals and the proxy's streams are the plain binary's", async (context) => {
  const { folder, exits } = project(context, {
    "m.mjs": `for (const it of ["SIGINT", "SIGTERM"]) process.on(it, () => {}); export const S = { type: "number" };`,
    "server.js": `console.error("up"); process.stdin.pipe(process.stdout); process.stdin.on("end", () => process.exit(7));`,
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGUSR1"] as const) {
    const command = spawn(process.execPath, [COMMAND, "parse", "m.mjs#S"], { cwd: folder });
    // More than a pipe holds, so that this ends only once the command is reading.
    await new Promise((done) => command.stdin.write(" ".repeat(1_000_000), done));
    command.kill(signal);
    assert.deepEqual(await once(command, "exit"), [null, signal]);
  }
  const note = '{"jsonrpc":"2.0","method":"notifications/message"}\n';
  assert.equal(exits(7, `proxy -- ${process.execPath} server.js`, note), `${note}up\n`);

  const gateway = spawn(process.execPath, [
    COMMAND,
    "gateway",
    "--upstream",
    "http://127.0.0.1:9",
    "--listen",
    "127.0.0.1:0",
  ]);
  await once(gateway.stderr, "data");
  gateway.kill("SIGTERM");
  assert.deepEqual(await once(gateway, "exit"), [0, null]);
});

test("proxy --wrap writes a command that needs no PATH, and undoes it", (context) => {
  const before = JSON.stringify({
    mcpServers: { a: { command: process.execPath, args: ["-e", "process.exit(5)"] } },
  });
  const { folder, exits } = project(context, { "mcp.json": before });
  const config = () => readFileSync(join(folder, "mcp.json"), "utf8");
  exits(0, "proxy --wrap mcp.json --yes");
  const { command, args } = JSON.parse(config()).mcpServers.a;
  assert.deepEqual(args.slice(0, 3), [COMMAND, "proxy", "--"]);
  assert.equal(spawnSync(command, args, { env: {}, cwd: tmpdir() }).status, 5);
  exits(0, "proxy --wrap mcp.json --undo --yes");
  assert.equal(config(), before);
});
