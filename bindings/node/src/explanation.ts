/** The interpreter's words for one part of a value, as `callpact-host/src/js/hot/explain.rs` writes them. */

import type { Path } from "./errors.js";
import { count } from "./values.js";

/** A whole text, or what stands before and after the quoted part of the value. */
type Halves = readonly [string] | readonly [string, string];

/** One error of a part. */
export interface Words {
  readonly code: string;
  /** The path inside the part, and how a message writes that after the part's own. */
  readonly path: Path;
  readonly place: string;
  readonly expected: string;
  readonly quotes: "nothing" | "number" | "text" | "length";
  readonly actual: Halves;
  readonly problem: Halves;
  /** The message that the schema's author wrote. */
  readonly message: string | null;
}

export interface Explanation {
  readonly errors: readonly Words[];
  /** At most how many branches of unions the interpreter has explained for it. */
  readonly branches: number;
  readonly isReusable: boolean;
}

/** Whether JSON writes the text as it is. */
function needsNoEscape(text: string): boolean {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code === 0x22 || code === 0x5c) return false;
  }
  return true;
}

/** Whether the words that were learnt from another value can quote this one. */
export function canQuote({ errors }: Explanation, value: unknown): boolean {
  if (typeof value !== "string") return true;
  for (let at = 0; at < errors.length; at++)
    if ((errors[at] as Words).quotes === "text") return needsNoEscape(value);
  return true;
}

/** Whether an error says no more of any value than its kind. */
export function quotesOnlyKinds({ code, actual }: Words): boolean {
  return code === "required" || code === "domain" || (actual.length === 1 && actual[0] === "");
}

export function quotedOf(value: unknown, { quotes }: Words): string {
  if (quotes === "nothing") return "";
  if (quotes === "text") return value as string;
  if (quotes === "number") return `${value as number}`;
  return `${typeof value === "string" ? count(value) : (value as unknown[]).length}`;
}

export function joined(halves: Halves, quoted: string): string {
  return halves.length === 1 ? halves[0] : halves[0] + quoted + halves[1];
}
