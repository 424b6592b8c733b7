/** Outcomes whose `console.log` and `util.inspect` show no sensitive value. Their properties stay real. */

import type { ErrorData } from "./errors.js";
import { stringify } from "./json.js";
import { type Held, native } from "./native.js";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");
const MASK = "[masked]";

/** What is sensitive in a schema or a contract, or `null` if nothing is. */
export type Mask = Held<"mask"> | null;

interface Printed {
  readonly ok: boolean;
  readonly value?: unknown;
  readonly repairs?: readonly object[];
  readonly errors?: readonly ErrorData[];
}

function printAs(target: object | undefined, shown: () => unknown): void {
  if (target) Object.defineProperty(target, INSPECT, { value: shown, configurable: true });
}

function maskedParts(mask: Held<"mask">, { value, repairs, errors }: Printed, version?: number): Printed {
  try {
    const json = stringify({ value, repairs, errors: errors && [...errors].map((it) => ({ ...it })) });
    return JSON.parse(native.masked(mask, json, version)) as Printed;
  } catch {
    // A transform may give what JSON cannot hold, and nothing says which part of that is sensitive.
    return { ok: false, value: MASK, repairs: [], errors: [] };
  }
}

/** `outcome`, which prints masked. `version` is that of its value under a contract. */
export function concealed<T extends Printed>(outcome: T, mask: Mask, version?: number): T {
  if (mask === null) return outcome;
  const parts = () => maskedParts(mask, outcome, version);
  printAs(outcome.errors, () => parts().errors);
  printAs(outcome.repairs, () => parts().repairs);
  printAs(outcome, () => {
    const shown: Record<string, unknown> = { ...parts(), ok: outcome.ok };
    // These never quote the input. Feedback, reasons and decisions may.
    const kept = ["version", "code", "step"];
    return Object.fromEntries(
      Object.entries(outcome).map(([key, it]) => [
        key,
        key in shown ? shown[key] : kept.includes(key) ? it : MASK,
      ]),
    );
  });
  return outcome;
}
