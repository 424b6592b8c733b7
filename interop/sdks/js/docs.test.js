// The manual's pages that call a model, and types.ts, against the real SDKs.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { testManual } from "./manual.js";

const HERE = import.meta.dirname;

test("the manual's examples that call a model compile, and print what they say", (context) =>
  testManual(context, { folder: join(HERE, "build"), callsModel: true }));

test("the types fit the SDKs with no cast", () => {
  const tsc = join(HERE, "../../../node_modules/typescript/bin/tsc");
  const options = "--strict --noEmit --module nodenext --target es2023 --types node --skipLibCheck";
  const checked = spawnSync(process.execPath, [tsc, ...options.split(" "), "types.ts"], { cwd: HERE });
  assert.equal(checked.status, 0, String(checked.stdout));
});
