#!/usr/bin/env node
/** The `callpact` command. It is all in the addon, but for the loading of a reference to code. */

import { writeSync } from "node:fs";

import { serve, server } from "../served.js";
import { addon } from "./addon.js";

const BAD_USAGE = 2;

let status: number | undefined;
let loading: string | undefined;

/** The addon holds it only weakly, so the module's exports keep it alive. */
export function startLoading([file, name]: [string, string]): string {
  loading = file;
  // Only a reference to code pays for this import.
  const { load } = require("./load.js") as typeof import("./load.js");
  void load(file, name).then(() => (loading = undefined));
  return "null";
}

// A module that ends the process must not make the command seem to have passed.
process.on("exit", () => {
  process.exitCode = status ?? BAD_USAGE;
  if (status !== undefined) return;
  const advice = "keep the schemas in a module that does not start the program";
  writeSync(
    2,
    loading === undefined
      ? "error: the program's code ended the process before the command had finished\n"
      : `error: ${loading} ended the process when it was imported\n  help: ${advice}\n`,
  );
});

const args = process.argv.slice(2);
void addon.commandRun(args, process.execPath, __filename, server(), serve(startLoading)).then((code) => {
  status = code;
  // Whatever a module has left running ends here.
  process.exit(code);
});
