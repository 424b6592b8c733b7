/** The manual's pages that call no model. The others need the SDKs, and run in `interop/sdks/js`. */

import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { ROOT } from "./support.js";

test("the manual's examples compile, and print what they say", async (context) => {
  const { testManual } = await import(pathToFileURL(join(ROOT, "interop/sdks/js/manual.js")).href);
  // The folder is inside the package, so that `callpact` resolves by its own name.
  await testManual(context, { folder: join(ROOT, "bindings/node/build/docs"), callsModel: false });
});
