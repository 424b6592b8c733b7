// The packed package in bundlers, in Chromium and in workerd, each with no configuration. `.ci/release-web` runs this
// in a folder that has the package installed, and the README's example as `example.ts`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { brotliCompressSync } from "node:zlib";

import * as vite from "vite";

import { report } from "./features.js";
import { run, serveFolder, visit } from "./support.js";

/** The most that a page with `type` and `parse` may download, with Brotli. */
const PAGE_BUDGET = 750_000;
const DIST = "node_modules/callpact/bindings/node/dist";

const PRINTED = [...readFileSync("example.ts", "utf8").matchAll(/console\.log\(.*; \/\/ (.*)/g)].map(
  (it) => it[1],
);
const REPORT = await report();

function assertWorks({ printed, report, errors }) {
  assert.deepEqual({ printed, report, errors }, { printed: PRINTED, report: REPORT, errors: [] });
}

function assertWithinBudget(context, bodies) {
  const size = bodies.reduce((sum, body) => sum + brotliCompressSync(body).length, 0);
  context.diagnostic(`the page downloads ${size} bytes with Brotli, of a budget of ${PAGE_BUDGET}`);
  assert.ok(size > 0 && size <= PAGE_BUDGET, `${size} bytes`);
}

const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8" }).trim();

test("the report that the others are compared with is right", () => {
  const { parsed, deep, unicode, zod, streamed, call, exchanged, breaking, judged } = JSON.parse(REPORT);
  assert.ok(PRINTED.length > 0);
  assert.deepEqual(
    [parsed[3], deep, unicode, zod, streamed, call, exchanged],
    [{ count: 3 }, "limit", [true, false], { name: 3 }, { count: 12 }, { count: 4 }, { count: 2 }],
  );
  assert.deepEqual([breaking.witness, judged.decisions], [{ count: 1 }, { large: true, word: true }]);
});

test("Vite's build runs in Chromium, within the budget", async (context) => {
  run("vite", ["build"], "page");
  const visited = await visit(await serveFolder(context, "page/dist"));
  assertWorks(visited);
  assertWithinBudget(context, visited.firstLoad);
});

test("a strict Content-Security-Policy leaves the interpreter, and a stricter one gets advice", async (context) => {
  const under = async (sources) =>
    visit(await serveFolder(context, "page/dist", { "content-security-policy": `script-src ${sources}` }));
  assertWorks(await under("'self' 'wasm-unsafe-eval'"));
  assert.match((await under("'self'")).errors.join(), /must have 'wasm-unsafe-eval'/);
});

test("Vite's development server runs in Chromium", async (context) => {
  const server = await vite.createServer({ root: "page", logLevel: "error", server: { host: "127.0.0.1" } });
  context.after(() => server.close());
  // Vite has set this for the whole process, and Next would then refuse to build.
  context.after(() => delete process.env.NODE_ENV);
  assertWorks(await visit((await server.listen()).resolvedUrls.local[0]));
});

test("esbuild's bundles run in Chromium, and the README's example is within the budget", async (context) => {
  run("esbuild", ["page/main.js", "--bundle", "--outdir=out/page"]);
  cpSync("page/index.html", "out/page/index.html");
  assertWorks(await visit(await serveFolder(context, "out/page")));
  run("esbuild", ["example.ts", "--bundle", "--minify", "--outfile=out/example.js"]);
  assertWithinBudget(context, [readFileSync("out/example.js")]);
});

test("esbuild's bundles for Node run with no addon beside them", () => {
  for (const [format, file] of Object.entries({ cjs: "out/node.cjs", esm: "out/node.mjs" })) {
    run("esbuild", ["features.js", "--bundle", "--platform=node", `--format=${format}`, `--outfile=${file}`]);
    assert.equal(node("-e", `import("./${file}").then(({ report }) => report()).then(console.log)`), REPORT);
  }
});

test("a bundle for browsers that Node runs prints no secret", () => {
  const program = `import { parse } from "callpact";
    console.log(parse({ properties: { pin: { type: "string", writeOnly: true } } }, '{"pin": "4711"}'));`;
  writeFileSync("secret.js", program);
  run("esbuild", ["secret.js", "--bundle", "--outfile=out/secret.js"]);
  assert.match(node("secret.js"), /pin: '\[masked\]'/);
  assert.match(node("out/secret.js"), /value: '\[masked\]'/);
});

test("Node uses the WebAssembly build where it has no addon", (context) => {
  const addon = `${DIST}/callpact.${process.platform}-${process.arch}.node`;
  renameSync(addon, `${addon}.away`);
  context.after(() => renameSync(`${addon}.away`, addon));
  assert.equal(
    node("-e", 'import("./features.js").then(({ report }) => report()).then(console.log)'),
    REPORT,
  );
  const opened = node("-e", 'require("callpact").Ledger.open().catch((error) => console.log(error.message))');
  assert.match(opened, /^the ledger needs Node and callpact's native addon/);
});

test("what Wrangler would deploy runs in workerd", () => {
  const date = "2026-01-01";
  rmSync("out/worker", { recursive: true, force: true });
  const options = ["--dry-run", "--name=test", `--compatibility-date=${date}`, "--outdir=../out/worker"];
  run("wrangler", ["deploy", "worker.js", ...options], "worker");
  const parts = readdirSync("out/worker").filter((name) => name.endsWith(".wasm"));
  const modules = [
    '(name = "worker.js", esModule = embed "worker.js")',
    ...parts.map((name) => `(name = "${name}", wasm = embed "${name}")`),
  ];
  writeFileSync(
    "out/worker/config.capnp",
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [
      (name = "main", worker = (modules = [${modules}], compatibilityDate = "${date}")),
      (name = "internet", network = (allow = [])),
    ]);`,
  );
  const lines = run("workerd", ["test", "out/worker/config.capnp"]).trim().split("\n");
  assert.deepEqual(lines.slice(0, -1), [...PRINTED, REPORT]);
  assert.match(lines.at(-1), /^the ledger needs Node/);
});

for (const bundler of ["turbopack", "webpack"]) {
  test(`Next with ${bundler} runs it on the server, at the edge and in Chromium`, async (context) => {
    // With webpack, Next cannot build any edge route of `app`, not even an empty one. The one of `pages` remains.
    if (bundler === "webpack") rmSync("next/app/edge", { recursive: true });
    assert.doesNotMatch(run("next", ["build", `--${bundler}`], "next"), /callpact\/bindings/);
    const args = ["../node_modules/.bin/next", "start", "--hostname", "127.0.0.1", "--port", "0"];
    const server = spawn(process.execPath, args, { cwd: "next", stdio: ["ignore", "pipe", "inherit"] });
    context.after(() => server.kill());
    let said = "";
    for await (const chunk of server.stdout.iterator({ destroyOnReturn: false }))
      if ((said += chunk).includes("Ready")) break;
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(said);
    for (const route of ["server", "api/edge", ...(bundler === "webpack" ? [] : ["edge"])])
      assert.equal(await (await fetch(`${url}/${route}`)).text(), REPORT, route);
    const { report, errors } = await visit(`${url}/client`);
    assert.deepEqual({ report, errors }, { report: REPORT, errors: [] });
  });
}

test("a program's declarations can name every type, however its modules are resolved", () => {
  cpSync("declared.ts", "declared.cts");
  const options = [
    "--strict",
    "--declaration",
    "--emitDeclarationOnly",
    "--outDir",
    "out/types",
    "--target",
    "es2022",
  ];
  run("tsc", [...options, "--module", "node16", "declared.ts", "declared.cts"]);
  run("tsc", [...options, "--module", "preserve", "--customConditions", "workerd,browser", "declared.ts"]);
});
