// Runs the `ts` blocks of the README and of every page under docs/. docs/development.md says how a block is written.
//
// The pages that call a model need the SDKs, so docs.test.js runs them here. The Node package's tests run the others.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { startUpstream } from "./upstream.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const OFFLINE = new URL("offline.js", import.meta.url).href;
const COMMAND = join(ROOT, "bindings/node/dist/command/callpact.js");
const IS_WASM = process.env.CALLPACT_WASM === "1";

const BLOCK = /^((?:<!-- model .* -->\n)+\n)?(`{3,})(\w*)(?: title="(.+)")?.*\n([^]*?)^\2$/gm;
const REPLY = /<!-- model (?:says|calls (\S+)): (.*) -->/g;
const PRINTED = /console\.log\(.*;(?: \/\/ (.*)|((?:\n *\/\/ .*)+))/g;

const run = promisify(execFile);

/** The Chat API sends a call's arguments as text, so they need not be JSON. */
const replyOf = ([, tool, text]) => (tool ? { calls: [[tool, { text, value: null }]] } : { text });

function blocksOf(page) {
  const text = readFileSync(join(ROOT, page), "utf8").replaceAll("\r\n", "\n");
  const blocks = [];
  let replies = [];
  for (const { 1: script, 3: language, 4: file, 5: code, index } of text.matchAll(BLOCK)) {
    if (script) replies = [...script.matchAll(REPLY)].map(replyOf);
    blocks.push({ line: text.slice(0, index).split("\n").length, language, file, code, replies });
  }
  const found = blocks.filter(({ language }) => language === "ts").length;
  assert.equal(found, text.match(/^ *```ts\b/gm)?.length ?? 0, `${page} has an indented ts block`);
  return blocks;
}

function expectedOutput(code) {
  const lines = [...code.matchAll(PRINTED)].map(([, beside, below]) =>
    beside ? beside.replaceAll(", then ", "\n") : below.replaceAll(/\n *\/\/ /g, "\n").slice(1),
  );
  return lines.map((line) => `${line}\n`).join("");
}

async function compile(folder) {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2023", types: ["node"] };
  const project = { compilerOptions: { ...compilerOptions, skipLibCheck: true }, include: ["*/*.mts"] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(project));
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  await run(process.execPath, [tsc, "-p", folder]).catch((error) => assert.fail(error.stdout));
}

/** A guide's commands make what its programs then read. The command's own tests check what they print. */
async function runCommands(code, cwd) {
  const commands = [...code.matchAll(/^[$>] (.*)/gm)].map(([, line]) => line);
  const script = ['callpact() { "$NODE" "$COMMAND" "$@"; }', ...commands, "true"].join("\n");
  await run("bash", ["-c", script], { cwd, env: { ...process.env, NODE: process.execPath, COMMAND } });
}

async function runPage({ name, blocks, cwd }, upstream) {
  const env = { ...process.env, OPENAI_BASE_URL: `${upstream.url}/v1`, OPENAI_API_KEY: "key" };
  for (const { line, language, file, code, replies } of blocks) {
    if (file) {
      writeFileSync(join(cwd, file), code);
    } else if (language === "console" && name.includes("guides/")) {
      await runCommands(code, cwd);
    } else if (language === "ts" && !(IS_WASM && /\bLedger\b|callpact\/testing/.test(code))) {
      upstream.play(...replies, { status: 400 });
      const { stdout } = await run(process.execPath, ["--import", OFFLINE, `line-${line}.mjs`], { cwd, env });
      assert.equal(stdout, expectedOutput(code), `${name}:${line} printed:\n${stdout}`);
      const asked = upstream.requests.length;
      assert.ok(asked === 0 || asked === replies.length, `${name}:${line} asked the model ${asked} times`);
    }
  }
}

/** The pages that have a `ts` block. `CALLPACT_PAGE` chooses some by a part of their names. */
function pagesIn(folder) {
  const docs = readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`);
  return ["README.md", ...docs]
    .filter((name) => name.endsWith(".md") && name.includes(process.env.CALLPACT_PAGE ?? ""))
    .filter((name) => !(IS_WASM && name.includes("guides/")))
    .map((name) => ({ name, blocks: blocksOf(name), cwd: join(folder, name.replace(/\W/g, "-")) }))
    .filter(({ blocks }) => blocks.some(({ language }) => language === "ts"));
}

/**
 * Compiles the pages' blocks in `folder`, from where their imports must resolve, and runs each page as a subtest.
 * `callsModel` chooses the pages that have a model's replies, or else those that have none.
 */
export async function testManual(context, { folder, callsModel }) {
  const pages = pagesIn(folder).filter(
    ({ blocks }) => blocks.some(({ replies }) => replies.length > 0) === callsModel,
  );
  assert.ok(pages.length > 0, "no page has such a block");
  rmSync(folder, { recursive: true, force: true });
  for (const { blocks, cwd } of pages) {
    mkdirSync(cwd, { recursive: true });
    if (blocks.some(({ code }) => code.includes("examples/")))
      cpSync(join(ROOT, "examples"), join(cwd, "examples"), { recursive: true });
    for (const { line, language, file, code } of blocks)
      if (language === "ts") writeFileSync(join(cwd, file ?? `line-${line}.mts`), code);
  }
  await compile(folder);
  const upstream = await startUpstream();
  context.after(upstream.close);
  for (const page of pages) await context.test(page.name, () => runPage(page, upstream));
}
