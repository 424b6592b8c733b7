/** Node, when a bundler has taken the ES modules. The addon is found if this file's own place is still known. */

import { nodePlatform } from "./node.js";

export const platform = nodePlatform((name) => {
  // A bundler would try to follow an imported `createRequire`, and to take the addon in.
  const { createRequire } = process.getBuiltinModule("node:module");
  // @ts-expect-error Only the build of ES modules uses this file, but the check is that of CommonJS.
  return createRequire(import.meta.url)(name.replace(/^\.\//, "../../"));
});
