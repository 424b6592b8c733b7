/**
 * The `ts` examples of the README and of this package's pages compile with `--strict` and run, each as a module
 * of its own. A comment after `console.log(…);` is what that line prints.
 */

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { IS_WASM, ROOT } from "./support.js";

const PAGES = [
  "README.md",
  "docs/reference/typescript.md",
  "docs/reference/arktype.md",
  "docs/reference/frameworks.md",
  "docs/reference/testing.md",
];

test("the documentation's examples compile, and print what they say", () => {
  // Inside the package, so that `callpact` resolves by its own name.
  const folder = join(ROOT, "bindings/node/build/docs");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  cpSync(join(ROOT, "examples"), join(folder, "examples"), { recursive: true });
  const examples = PAGES.flatMap((page) => {
    const blocks = [...readFileSync(join(ROOT, page), "utf8").matchAll(/^```ts\r?\n(.*?)^```/gms)];
    assert.ok(blocks.length > 0, page);
    return blocks.map(([, code = ""], at) => ({ name: `${page.replace(/\W/g, "-")}-${at + 1}`, code }));
  });
  for (const { name, code } of examples) writeFileSync(join(folder, `${name}.mts`), code);
  const compilerOptions = {
    strict: true,
    module: "node16",
    target: "es2023",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["*.mts"] }));
  const tsc = spawnSync(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), "-p", folder]);
  assert.equal(tsc.status, 0, String(tsc.stdout));

  for (const { name, code } of examples) {
    if (IS_WASM && /\bLedger\b|callpact\/testing/.test(code)) continue;
    const expected = [...code.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map(([, line]) => `${line}\n`);
    assert.equal(
      String(execFileSync(process.execPath, [`${name}.mjs`], { cwd: folder })),
      expected.join(""),
      name,
    );
  }
});
