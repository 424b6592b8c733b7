/** What a change to a schema, or to a list of tools, does. */

import type { Path } from "./errors.js";
import { inputSideOf, isForeign } from "./foreign.js";
import { type Json, optionsJson, stringify } from "./json.js";
import { type Handle, native } from "./native.js";
import { programOf } from "./program.js";
import { resolve, type SchemaLike } from "./resolve.js";
import { read } from "./tape.js";

/** Whether every value of one schema fits another. A `no` has a value that shows it. */
export type Verdict =
  | { readonly verdict: "yes" }
  | { readonly verdict: "no"; readonly witness: Json }
  | { readonly verdict: "unknown"; readonly reason: string };

export interface Change {
  readonly code: string;
  readonly path: Path;
  readonly breaking: boolean;
  readonly message: string;
}

export interface Diff {
  /** Whether every old value fits the new schema. */
  readonly backward: Verdict;
  readonly forward: Verdict;
  readonly changes: readonly Change[];
  /** Whether `backward` is not `yes`. An `unknown` never counts as a pass. */
  readonly breaking: boolean;
  /** The report for people. */
  readonly text: string;
}

export interface DiffOptions {
  /** Whether objects are read as JSON Schema reads them, and not as `parse` does. */
  readonly exact?: boolean;
  /** Whether the schemas are of a tool's result, and so are judged from its reader's side. */
  readonly outputs?: boolean;
}

/** A schema with all its rules, also those that `parse` leaves to another library, and its formats that have no rule. */
function compared(schema: SchemaLike): [Handle, unruled: string[]] {
  if (programOf(schema) || !isForeign(schema)) return [resolve(schema).handle, []];
  const unruled: string[] = [];
  const json = inputSideOf(schema, (_, { type, format, pattern, allOf }, path) => {
    if (type === "string" && format && format !== "uri" && !pattern && !allOf)
      unruled.push(`${format} at /${path.join("/")}`);
  });
  return [native.importJsonSchema(stringify(json), undefined, false), unruled];
}

/** A `yes` does not hold if the other schema adds a format that only its library knows. */
function doubted(verdict: Verdict, from: readonly string[], to: readonly string[]): Verdict {
  const added = to.find((it) => !from.includes(it));
  if (verdict.verdict !== "yes" || added === undefined) return verdict;
  return { verdict: "unknown", reason: `only its own library can check the format ${added}` };
}

/** Compares the JSON that two schemas take. Callbacks are not compared. */
export function diff(before: SchemaLike, after: SchemaLike, options?: DiffOptions): Diff {
  const [[old, had], [next, has]] = [compared(before), compared(after)];
  const found = read<Diff>(native.diff(old, next, optionsJson(options)));
  const [backward, forward] = [doubted(found.backward, had, has), doubted(found.forward, has, had)];
  if (backward === found.backward && forward === found.forward) return found;
  const breaking = found.breaking || (options?.outputs ? forward : backward).verdict !== "yes";
  const verdicts = Object.entries({ backward, forward }).map(
    ([way, it]) => `${way}: ${it.verdict}${"reason" in it ? ` (${it.reason})` : ""}`,
  );
  const text = [...found.changes.map((it) => it.message), ...verdicts].join("\n");
  return { ...found, backward, forward, breaking, text };
}

/** Compares two tool lists in any provider's shape, or two snapshots. */
export function diffTools(before: object, after: object, options?: Pick<DiffOptions, "exact">): Diff {
  return read<Diff>(native.diffTools(stringify(before), stringify(after), optionsJson(options)));
}

/** The text of the snapshot file for a tool list in any provider's shape. */
export function snapshot(tools: object): string {
  return native.snapshot(stringify(tools));
}
