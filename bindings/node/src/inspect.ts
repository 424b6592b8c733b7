/** Outcomes whose `console.log` and `util.inspect` show no sensitive value. Their properties stay real. */

import type { ErrorData } from "./errors.js";
import { stringify } from "./json.js";
import type { Held } from "./native.js";
import { native } from "./native/printing.js";
import type { Repair } from "./parse.js";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");
export const MASK = "[masked]";

/** What is sensitive in a schema or a contract, or `null` if nothing is. */
export type Mask = Held<"mask"> | null;

/** What may be shown of an outcome. */
export interface MaskedParts {
  readonly value: unknown;
  readonly repairs: readonly Repair[];
  readonly errors: readonly ErrorData[];
}

interface Printed {
  readonly ok: boolean;
  readonly value?: unknown;
  readonly repairs?: readonly object[];
  readonly errors?: readonly ErrorData[];
}

export function printAs(target: object | undefined, shown: () => unknown): void {
  if (target) Object.defineProperty(target, INSPECT, { value: shown, configurable: true });
}

/** `holder`, whose `partial` prints masked if `hasSecrets`. A fragment is unrepaired, so no path can be trusted in it. */
export function concealedPartial<T extends { readonly partial?: unknown }>(
  holder: T,
  hasSecrets: boolean,
): T {
  if (hasSecrets && "partial" in holder) printAs(holder, () => ({ ...holder, partial: MASK }));
  return holder;
}

function maskedParts(mask: Held<"mask">, { value, repairs, errors }: Printed, version?: number): MaskedParts {
  try {
    const json = stringify({
      value,
      repairs,
      errors: errors && [...errors].map((it) => ({ ...it })),
    });
    return JSON.parse(native.masked(mask, json, version)) as MaskedParts;
  } catch {
    // A transform may give what JSON cannot hold, and nothing says which part of that is sensitive.
    // A bundle for browsers, whose consoles never come here, has no `masked` at all.
    return { value: MASK, repairs: [], errors: [] };
  }
}

/** `outcome`, which prints masked. `version` is that of its value under a contract. */
export function concealed<T extends Printed>(outcome: T, mask: Mask, version?: number): T {
  return mask === null ? outcome : printedAs(outcome, () => maskedParts(mask, outcome, version));
}

/** `outcome`, which prints with these `parts` in place of its own. */
export function printedAs<T extends Printed>(outcome: T, parts: () => MaskedParts): T {
  printAs(outcome.errors, () => parts().errors);
  printAs(outcome.repairs, () => parts().repairs);
  printAs(outcome, () => {
    const shown: Record<string, unknown> = { ...parts(), ok: outcome.ok };
    // These never quote the input. Feedback, reasons and decisions may.
    const kept = ["version", "code", "step", "id", "sentId", "name", "namespace", "requestId"];
    return Object.fromEntries(
      Object.entries(outcome).map(([key, it]) => [
        key,
        key in shown ? shown[key] : kept.includes(key) ? it : MASK,
      ]),
    );
  });
  return outcome;
}

/** What may be shown of `errors`. */
export function maskedErrors(errors: readonly ErrorData[], mask: Mask): readonly ErrorData[] {
  return mask === null ? errors : maskedParts(mask, { ok: false, errors }).errors;
}
