/** The WebAssembly build, as Node reads it where there is no addon. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { compileBytes } from "../wasm/bytes.js";
import type { Code } from "../wasm/engine.js";
import { platform } from "./node-commonjs.js";

export function compile(part: string): Code {
  const file = join(__dirname, "..", "wasm", `${part}.wasm`);
  if (existsSync(file)) return compileBytes(readFileSync(file));
  throw new Error(`callpact has no WebAssembly build at ${file}, and no addon: ${String(platform.addon())}`);
}
