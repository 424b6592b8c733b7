/** A framework runs the tool's own schema after callpact, and that may strip keys with no report. */

import { NO_HOSTS } from "../callback.js";
import type { Path, TypeErrors } from "../errors.js";
import { lossOf } from "../foreign.js";
import { stringify } from "../json.js";
import { schemaOf } from "../methods.js";
import { type Handle, native } from "../native.js";
import { type Outcome, refused } from "../parse.js";
import { Program } from "../program.js";
import { resolve } from "../resolve.js";
import type { Type } from "../surface.js";
import { isRecord } from "../values.js";
import { isZod } from "../zod-tree.js";

export interface Checked {
  /** The JSON that the tool takes. */
  readonly schema: Type;
  /** Refuses the keys of an accepted value that would be stripped. */
  readonly loss?: ((value: unknown) => TypeErrors | undefined) | undefined;
}

export function unlessLost(tool: Checked | undefined, outcome: Outcome<unknown>): Outcome<unknown> {
  const errors = outcome.ok && tool?.loss?.(outcome.value);
  return errors ? refused(errors) : outcome;
}

const opened = new WeakMap<Type, Handle | null>();

/** For JSON Schema that a library wrote, which says so with `$schema`. Each closed object is taken to strip. */
export function byExport(schema: Type, json: unknown): Checked {
  if (!isRecord(json) || !("$schema" in json)) return { schema };
  const { handle } = resolve(schema);
  if (!opened.has(schema)) opened.set(schema, native.opened(handle));
  const open = opened.get(schema);
  if (!open) return { schema };
  const loss = (value: unknown) => {
    const path = native.strippedKey(handle, open, stringify(value));
    return lossOf(path === null ? [] : [JSON.parse(path) as Path]);
  };
  return { schema, loss };
}

const read = new WeakMap<object, Checked | undefined>();

/** For a Zod 4 schema itself, which tells more than the list of tools does. */
export function byZod(own: unknown): Checked | undefined {
  if (!isZod(own)) return undefined;
  if (read.has(own)) return read.get(own);
  try {
    const { handle, loss } = resolve(own);
    read.set(own, { schema: schemaOf(new Program(handle, NO_HOSTS)), loss });
  } catch {
    // The listed schema serves, or is reported as unreadable.
    read.set(own, undefined);
  }
  return read.get(own);
}
