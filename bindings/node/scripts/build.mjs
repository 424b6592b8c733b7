// Builds the package into `dist`: the addon and the WebAssembly with cargo, and the TypeScript with tsc.
//
// With no options it builds the WebAssembly only if Rust has the target for it. `--debug` makes a debug addon, and
// `--no-addon` keeps the one that is there; both keep the WebAssembly too. `--wasm` builds that in any case.

import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { join, dirname } from "node:path";
import { fileURLToPath } from "node:url";

import { writeModules, writeParts } from "./wasm/package.mjs";

const WASM_TARGET = "wasm32-unknown-unknown";
/** The first keeps the record that splitting needs. With the stack first, its overflow traps and harms no data. */
const WASM_LINKING = ["--emit-relocs", "--stack-first", `-zstack-size=${2 << 20}`];

const home = fileURLToPath(new URL("..", import.meta.url));
const dist = join(home, "dist");
const has = (option) => process.argv.includes(option);

function run(command, args, stdout) {
  const result = spawnSync(command, args, {
    cwd: home,
    stdio: ["ignore", stdout, "inherit"],
    maxBuffer: 1 << 28,
  });
  if (result.error?.code === "ENOENT") {
    console.error(`callpact is built from source here, which needs ${command}: install Rust 1.95 or later`);
  }
  if (result.status !== 0) process.exit(result.status ?? 1);
  return String(result.stdout);
}

/** Builds the crate `name`, and gives the file of it that matches `ending`. */
function cargo(command, name, args, ending) {
  const all = [command, "--locked", "-p", name, "--message-format=json-render-diagnostics", ...args];
  const messages = run("cargo", all, "pipe")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { filenames } = messages.find((it) => it.filenames && it.target.name === name.replace("-", "_"));
  return filenames.find((file) => ending.test(file));
}

function buildAddon() {
  const built = cargo("build", "callpact-node", has("--debug") ? [] : ["--release"], /\.(so|dylib|dll)$/);
  const addon = join(dist, `callpact.${process.platform}-${process.arch}.node`);
  mkdirSync(dist, { recursive: true });
  // Writing over a library that a running process has loaded would crash that process.
  copyFileSync(built, `${addon}.new`);
  renameSync(`${addon}.new`, addon);
}

function buildWasm() {
  const args = ["--target", WASM_TARGET, "--profile", "wasm", "--crate-type", "cdylib", "--"];
  const linking = WASM_LINKING.map((it) => `-Clink-arg=${it}`);
  writeParts(cargo("rustc", "callpact-wasm", [...args, ...linking], /\.wasm$/), dist);
}

function hasWasmTarget() {
  return existsSync(run("rustc", ["--print", "target-libdir", "--target", WASM_TARGET], "pipe").trim());
}

const isWhole = !has("--no-addon") && !has("--debug");
if (!has("--no-addon")) buildAddon();
if (has("--wasm") || (isWhole && hasWasmTarget())) buildWasm();
else if (isWhole && !existsSync(join(dist, "wasm", "schemas.wasm")))
  console.error(`callpact will run only in Node, since Rust has no target ${WASM_TARGET} here`);

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
for (const project of ["tsconfig.json", "tsconfig.esm.json"])
  run(process.execPath, [join(typescript, "bin", "tsc"), "-p", project], 2);
writeModules(dist);
