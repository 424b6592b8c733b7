// types.ts and the examples of the manual compile with `--strict` against the real SDKs, and the examples run.
// A comment after `console.log(…);` is what that line prints.

import { startUpstream } from "./upstream.js";

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

const HERE = import.meta.dirname;
const ROOT = join(HERE, "../../..");
const PEOPLE = [
  { name: "Ada", age: 36 },
  { name: "Bob", age: 7 },
];

const node = (parts, env) =>
  promisify(execFile)(process.execPath, parts, { env: { ...process.env, ...env } });

/** A model that knows just enough for the examples. */
function reply(request) {
  const [json, says] = [JSON.stringify(request), (value) => ({ text: JSON.stringify(value) })];
  if (/"tool_result"|"role":"tool"|function_call_output/.test(json)) return { text: "It is 4 °C in Oslo." };
  if (request.tools) return { calls: [["get_weather", { text: "{city: 'Oslo'}", value: { city: "Oslo" } }]] };
  const [, key] = /"properties":\{"(\w+)":\{"type":"array"/.exec(json) ?? [];
  return key ? says({ [key]: PEOPLE }) : says(PEOPLE[0]);
}

test("the types fit the SDKs with no cast, and the manual's examples print what they say", async (t) => {
  const folder = join(HERE, "build");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  const page = readFileSync(join(ROOT, "docs/reference/calling-models-typescript.md"), "utf8");
  const examples = [...page.matchAll(/^```ts\r?\n(.*?)^```/gms)].map(([, code]) => code);
  assert.ok(examples.length > 0);
  for (const [at, code] of examples.entries()) writeFileSync(join(folder, `example-${at}.mts`), code);
  copyFileSync(join(HERE, "types.ts"), join(folder, "types.mts"));
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await node([join(ROOT, "node_modules/typescript/bin/tsc"), "-p", folder]).catch((error) =>
    assert.fail(error.stdout),
  );

  const upstream = await startUpstream();
  t.after(upstream.close);
  upstream.play(reply);
  const env = {
    OPENAI_BASE_URL: `${upstream.url}/v1`,
    OPENAI_API_KEY: "key",
    ANTHROPIC_BASE_URL: upstream.url,
    ANTHROPIC_API_KEY: "key",
  };
  for (const [at, code] of examples.entries()) {
    const { stdout } = await node(
      ["--import", join(HERE, "offline.js"), join(folder, `example-${at}.mjs`)],
      env,
    );
    const expected = [...code.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map(
      ([, line]) => `${line.replaceAll(", then ", "\n")}\n`,
    );
    assert.equal(stdout, expected.join(""), code);
  }
});
