/** Node, and the runtimes that stand in for it, such as Deno and Bun. */

import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

import type { Platform } from "./platform.js";

/** The first line of what was thrown. */
const reasonIn = (error: unknown) => String((error as Error).message).split("\n", 1)[0];

/** `load` is a `require` that starts from `dist`. */
export function nodePlatform(load: (name: string) => unknown): Platform {
  return {
    addon() {
      if (process.env["CALLPACT_WASM"] === "1") return "CALLPACT_WASM asks for the WebAssembly build";
      const name = `${process.platform}-${process.arch}`;
      try {
        return load(`./callpact.${name}.node`) as object;
      } catch (error) {
        return (
          `the one for ${name} cannot be loaded (${reasonIn(error)}). Keep callpact out of bundles, as with Next's ` +
          "`serverExternalPackages`, or install it from its git URL, which builds an addon"
        );
      }
    },
    readFile(path) {
      // A pipe or a device could keep the caller waiting for ever.
      if (!statSync(path).isFile()) throw new Error("it is not a regular file");
      return readFileSync(path);
    },
    pathOf(file) {
      const path = typeof file === "string" ? file : fileURLToPath(file);
      // To WebAssembly only a slash ends a folder's name. Windows takes that too.
      return process.platform === "win32" ? path.replaceAll("\\", "/") : path;
    },
    zodCore: () => load("zod/v4/core"),
  };
}
