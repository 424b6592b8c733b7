/** Importing the module that a reference names. */

import { realpathSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";

import { stringify } from "../json.js";
import { messageOf } from "../values.js";
import { addon } from "./addon.js";
import { Exported, NotUsableError } from "./exported.js";

const MOST_NAMES_SHOWN = 20;

/** The addon holds a schema's functions only weakly. */
const loaded: Exported[] = [];

/**
 * The command's input, results and arguments are not the module's, also when its validators run later. Node's own
 * stream for standard error is replaced too, since it would make a pipe refuse the command's writes when it is full.
 */
function replaceStreams(): void {
  const toError = () =>
    new Writable({
      write(chunk: Buffer, _encoding, done) {
        try {
          for (let at = 0; at < chunk.length;) at += writeSync(2, chunk, at);
        } catch {
          // No one reads standard error, which is no reason for the module to fail.
        }
        done();
      },
    });
  const streams = { stdin: Readable.from([]), stdout: toError(), stderr: toError() };
  // Some loggers write to the descriptor that the stream names.
  for (const stream of [streams.stdout, streams.stderr]) Object.assign(stream, { fd: 2 });
  for (const [name, value] of Object.entries(streams)) {
    Object.defineProperty(process, name, { value, configurable: true, enumerable: true });
  }
  process.argv = [process.execPath, "callpact"];
}

/** The project's `tsx` reads all of TypeScript. Without it, a Node from 22.18 on reads what has only types to strip. */
async function allowTypeScript(file: string): Promise<void> {
  let tsx: string;
  try {
    tsx = createRequire(file).resolve("tsx");
  } catch {
    if (Reflect.get(process.features, "typescript")) return;
    throw new NotUsableError(
      `Node ${process.versions.node} cannot read TypeScript`,
      "run `npm install --save-dev tsx`, or name the compiled file",
    );
  }
  await import(pathToFileURL(tsx).href);
}

function memberOf(module: Record<string, unknown>, name: string): unknown {
  const [first = "", ...rest] = name.split(".");
  // Node finds only some of the names of a CommonJS module, whose exports are all under `default`.
  const inner: Record<string, unknown> = Object(module["default"]);
  const isCompiled = inner["__esModule"] === true;
  let found: unknown = isCompiled || !(first in module) ? { ...module, ...inner } : module;
  for (const part of [first, ...rest]) {
    if (!(part in Object(found))) {
      const names = Object.keys(Object(found)).filter((it) => !/^(_|module\.exports$)/.test(it));
      const hint = names.length > 0 ? `it has ${names.slice(0, MOST_NAMES_SHOWN).join(", ")}` : undefined;
      throw new NotUsableError(`there is no \`${part}\``, hint);
    }
    found = Reflect.get(Object(found), part);
  }
  return found;
}

function failure(thrown: unknown): object {
  if (thrown instanceof NotUsableError) return { error: thrown.message, hint: thrown.hint };
  if (!(thrown instanceof Error)) return { error: messageOf(thrown) };
  const frames = thrown.stack?.split("\n").filter((line) => /^\s+at /.test(line)) ?? [];
  const place = frames.find((line) => !/[ (]node:|<anonymous>\)/.test(line) && !line.includes(__dirname));
  return { error: `${thrown.name}: ${messageOf(thrown)}`, hint: place && `it was thrown ${place.trim()}` };
}

/** Gives the waiting command what `name` stands for in a module. */
export async function load(module: string, name: string): Promise<void> {
  const folder = process.cwd();
  try {
    if (loaded.length === 0) replaceStreams();
    const file = realpathSync(module);
    const exported = new Exported(file);
    loaded.push(exported);
    if (/\.([cm]?ts|[jt]sx)$/.test(file)) await allowTypeScript(file);
    const description = await exported.describe(await memberOf(await import(pathToFileURL(file).href), name));
    // The command's other arguments count from where it was started.
    process.chdir(folder);
    addon.commandLoaded(stringify({ ...description, file }), exported.terms, exported.policy);
  } catch (thrown) {
    addon.commandLoaded(JSON.stringify(failure(thrown)), [], undefined);
  }
}
