// Writes the WebAssembly build into `dist`, in each form that a runtime or a bundler needs.
//
// Node reads `.wasm` files, and edge runtimes import them. For a page no way to refer to a file works in every bundler,
// and none gives the code at once, as a synchronous import needs. So there each part is a string in a script.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { inlined } from "./inlined.mjs";
import { readLinked } from "./linked.mjs";
import { dropPanicPlaces } from "./panic-places.mjs";
import { PARTS, split } from "./split.mjs";

const MISSING =
  "callpact was built without WebAssembly. Run 'rustup target add wasm32-unknown-unknown', and install it again";

const ABSENT = `export function compile(part) {
  throw new Error(\`a bundle for browsers has no part \${part}\`);
}
`;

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
  const linked = readLinked(readFileSync(linkedFile));
  dropPanicPlaces(linked);
  for (const [part, bytes] of split(linked)) writeFileSync(join(dist, "wasm", `${part}.wasm`), bytes);
}

/** Completes the ES modules in `dist/esm`, with whichever parts `dist` has. */
export function writeModules(dist) {
  mkdirSync(join(dist, "esm", "code"), { recursive: true });
  for (const part of PARTS)
    for (const [condition, script] of Object.entries(scriptsFor(join(dist, "wasm", `${part}.wasm`), part)))
      writeFileSync(join(dist, "esm", "code", `${part}.${condition}.js`), script);
  writeFileSync(join(dist, "esm", "code", "absent.js"), ABSENT);
  const onEdge = (file) => ({ workerd: file, "edge-light": file });
  const conditions = ["workerd", "edge-light", "node", "default"];
  const imports = {
    "#code/*": Object.fromEntries(conditions.map((it) => [it, `./code/*.${it}.js`])),
    // Only Node's way of printing asks for this part. With none, an outcome that has secrets prints as wholly masked.
    "#code/printing": {
      ...Object.fromEntries(["workerd", "edge-light", "node"].map((it) => [it, `./code/printing.${it}.js`])),
      browser: "./code/absent.js",
      default: "./code/printing.default.js",
    },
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
