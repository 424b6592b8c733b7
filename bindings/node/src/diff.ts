/** What a change to a schema, or to a list of tools, does. */

import { compared } from "./compared.js";
import type { Path } from "./errors.js";
import { type Json, optionsJson, stringify } from "./json.js";
import { native } from "./native/diff.js";
import { parseValue } from "./parse.js";
import type { SchemaLike } from "./resolve.js";
import { serve, server } from "./served.js";
import { assemble, read, type Tape } from "./tape.js";

/** Whether every value of one schema fits another. A `no` has a value that shows it. */
export type Verdict =
  | { readonly verdict: "yes" }
  | { readonly verdict: "no"; readonly witness: Json }
  | { readonly verdict: "unknown"; readonly reason: string };

export interface Change {
  /** What `accept` knows it by. No wording, key order or edit elsewhere changes it. */
  readonly id: string;
  readonly code: string;
  readonly path: Path;
  readonly breaking: boolean;
  /** Whether its id is in `accept`. */
  readonly accepted: boolean;
  /** Whether a person should look at it, though it may break nothing. */
  readonly review: boolean;
  readonly message: string;
}

/** A change in a list of tools. */
export interface ToolChange extends Change {
  readonly tool: string;
  readonly part: "tool" | "input" | "output";
}

export interface Diff<C extends Change = Change> {
  /** Whether every old value fits the new schema. */
  readonly backward: Verdict;
  readonly forward: Verdict;
  readonly changes: readonly C[];
  /** Whether `backward` is not `yes`, for a reason that is not accepted. An `unknown` is no pass. */
  readonly breaking: boolean;
  /** The ids in `accept` that no change has. */
  readonly unmatched: readonly string[];
  /** The report for people. */
  readonly text: string;
}

export interface DiffOptions {
  /** Whether objects are read as JSON Schema reads them, and not as `parse` does. */
  readonly exact?: boolean;
  /** Whether the schemas are of a tool's result, and so are judged from its reader's side. */
  readonly outputs?: boolean;
  /** The ids of the breaking changes that are meant. An item may be the text of a file of ids. */
  readonly accept?: readonly string[];
}

/** Compares the JSON that two schemas take. Where a callback is added or changed, the verdict is `unknown`. */
export function diff(before: SchemaLike, after: SchemaLike, options?: DiffOptions): Diff {
  const takes = ([isNew, value]: [boolean, Tape]) => {
    const outcome = parseValue(isNew ? after : before, assemble(value));
    return String(outcome.ok && outcome.repairs.every((repair) => repair.code === "default"));
  };
  return read(native.diff(compared(before), compared(after), optionsJson(options), server(), serve(takes)));
}

/** Compares two tool lists in any provider's shape, or two snapshots. */
export function diffTools(
  before: object,
  after: object,
  options?: Pick<DiffOptions, "exact" | "accept">,
): Diff<ToolChange> {
  return read(native.diffTools(stringify(before), stringify(after), optionsJson(options)));
}

/** The text of the snapshot file for a tool list in any provider's shape. */
export function snapshot(tools: object): string {
  return native.snapshot(stringify(tools));
}
