// Builds the package into `dist`: the addon with cargo, and the TypeScript with tsc.
// `--debug` makes a debug addon, and `--no-addon` keeps the one that is there.

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const home = fileURLToPath(new URL("..", import.meta.url));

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

function buildAddon(profile) {
  const args = [
    "build",
    "--locked",
    "-p",
    "callpact-node",
    "--message-format=json-render-diagnostics",
    ...profile,
  ];
  const messages = run("cargo", args, "pipe")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { filenames } = messages.find((it) => it.filenames && it.target.name === "callpact_node");
  const addon = join(home, "dist", `callpact.${process.platform}-${process.arch}.node`);
  mkdirSync(dirname(addon), { recursive: true });
  // Writing over a library that a running process has loaded would crash that process.
  copyFileSync(
    filenames.find((name) => /\.(so|dylib|dll)$/.test(name)),
    `${addon}.new`,
  );
  renameSync(`${addon}.new`, addon);
}

if (!process.argv.includes("--no-addon")) buildAddon(process.argv.includes("--debug") ? [] : ["--release"]);
const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
run(process.execPath, [join(typescript, "bin", "tsc"), "-p", home], 2);
