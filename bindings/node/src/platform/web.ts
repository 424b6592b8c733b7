/** Browsers and edge runtimes. */

import type { Platform } from "./platform.js";

export const platform: Platform = {
  addon: () => "this runtime is not Node, and has only the WebAssembly build",
  readFile() {
    throw new Error("this runtime has no files; import the contract as data, and pass it to `contract`");
  },
  pathOf: String,
  zodCore() {
    throw new Error("Zod Mini's converter is found only in Node; use Zod, or pass `z.toJSONSchema(schema)`");
  },
};
