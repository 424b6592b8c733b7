// Writes the WebAssembly build into `dist`, in each form that a runtime or a bundler needs.
//
// Node reads `.wasm` files, and edge runtimes import them. For a page no way to refer to a file works in every bundler,
// and none gives the code at once, as a synchronous import needs. So there each part is a string in a script.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { readLinked } from "./linked.mjs";
import { PARTS, split } from "./split.mjs";

/** The characters that no minifier escapes. See `decode` in `src/wasm/bytes.ts`. */
const PLAIN = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).filter(
  (it) => !"\"'`\\$".includes(it),
);
const [SINGLE, LEADING] = [PLAIN.slice(0, -2).join(""), PLAIN.slice(-2).join("")];

const MISSING =
  "callpact was built without WebAssembly. Run 'rustup target add wasm32-unknown-unknown', and install it again";

/** A script with `bytes` as text. Base64 would hide from Brotli most of what repeats, so each byte has its own code. */
function inlined(bytes) {
  const counts = new Uint32Array(256);
  for (const byte of bytes) counts[byte]++;
  const order = [...counts.keys()].toSorted((left, right) => counts[right] - counts[left]);
  const codes = [];
  for (const [rank, byte] of order.entries())
    codes[byte] = (LEADING[Math.floor(rank / SINGLE.length) - 1] ?? "") + SINGLE[rank % SINGLE.length];
  const text = Array.from(bytes, (byte) => codes[byte]).join("");
  return (
    'import { compileBytes, decode } from "../wasm/bytes.js";\n' +
    `export const compile = () => compileBytes(decode("${text}", "${SINGLE}", "${LEADING}", [${order}]));\n`
  );
}

/** The script for each export condition, for a part whose file is `file`. */
function scriptsFor(file, part) {
  if (!existsSync(file)) {
    // Node may still have the addon. Elsewhere the bundler fails, and shows the name that it cannot find.
    const failing = `export { compile } from "./${MISSING}";\n`;
    const node = `export function compile() {\n  throw new Error("${MISSING}");\n}\n`;
    return { workerd: failing, "edge-light": failing, node, default: failing };
  }
  const importing = (query) =>
    `import code from "../../wasm/${part}.wasm${query}";\nexport const compile = () => code;\n`;
  const node = `export { compile } from "./${part}.default.js";\n`;
  return {
    workerd: importing(""),
    "edge-light": importing("?module"),
    node,
    default: inlined(readFileSync(file)),
  };
}

/** Splits the module that the linker wrote. */
export function writeParts(linkedFile, dist) {
  mkdirSync(join(dist, "wasm"), { recursive: true });
  for (const [part, bytes] of split(readLinked(readFileSync(linkedFile))))
    writeFileSync(join(dist, "wasm", `${part}.wasm`), bytes);
}

/** Completes the ES modules in `dist/esm`, with whichever parts `dist` has. */
export function writeModules(dist) {
  mkdirSync(join(dist, "esm", "code"), { recursive: true });
  for (const part of PARTS)
    for (const [condition, script] of Object.entries(scriptsFor(join(dist, "wasm", `${part}.wasm`), part)))
      writeFileSync(join(dist, "esm", "code", `${part}.${condition}.js`), script);
  const onEdge = (file) => ({ workerd: file, "edge-light": file });
  const conditions = ["workerd", "edge-light", "node", "default"];
  const imports = {
    "#code/*": Object.fromEntries(conditions.map((it) => [it, `./code/*.${it}.js`])),
    "#generated": { ...onEdge("./platform/not-generated.js"), default: "./platform/generated.js" },
    "#platform": {
      ...onEdge("./platform/web.js"),
      node: "./platform/node-bundled.js",
      default: "./platform/web.js",
    },
  };
  const manifest = { type: "module", sideEffects: false, imports };
  writeFileSync(join(dist, "esm", "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}
