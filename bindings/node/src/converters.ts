/** Parts of a schema that convert a value before their rules apply: see `converters.rs` in `callpact-host`. */

import type { Path } from "./errors.js";
import { type Handle, native } from "./native.js";
import { serve, type Served, server } from "./served.js";
import { missingKeys, unreadKeys } from "./unread-keys.js";
import type { Override } from "./zod-export.js";
import { strippedKeys } from "./zod-stripping.js";
import {
  attemptOf,
  countsUnits,
  definitionOf,
  isPreprocess,
  issuePaths,
  type ZodSchema,
} from "./zod-tree.js";

/** Where a part finds fault with a value as it was sent. `null` means that it would guess at the value. */
type FaultFinder = (value: unknown) => readonly Path[] | null;

/** The classes that are known to come from a function itself. For a promise, Zod 4 and callpact throw their own. */
const OWN_FAILURES = new Set<unknown>([Error, TypeError, SyntaxError, RangeError, URIError]);

/** The converters of one schema. Whoever holds the schema's handle must keep this alive. */
export class Converters {
  readonly #served: Served[] = [];

  /** Marks each part of a Zod schema that converts first, or takes more in another way than its JSON Schema says. */
  readonly marking: Override = (schema, json) => {
    if (isPreprocess(schema) || definitionOf(schema).coerce || countsUnits(schema))
      json["x-converter"] = this.#add((value) => zodFaults(schema, value));
  };

  /** `handle` with the converters that have been marked in it, and with one for the `whole` value. */
  attach(handle: Handle, whole?: FaultFinder): Handle {
    const atRoot = whole && this.#add(whole);
    return this.#served.length > 0 ? native.withConverters(handle, server(), atRoot) : handle;
  }

  #add(findFaults: FaultFinder): number {
    const run = (value: unknown) => {
      try {
        return JSON.stringify(findFaults(value));
      } catch (thrown) {
        // A function that throws on a value has refused it. An asynchronous one has not answered, and a framework
        // may yet run it, so the value must not be repaired.
        return thrown instanceof Error && !OWN_FAILURES.has(thrown.constructor) ? "null" : "[[]]";
      }
    };
    this.#served.push(run);
    return serve(run);
  }
}

/**
 * The values of another type that each coercion reads for what they say. JavaScript converts the rest too, and
 * makes 0 of `null`, `true` of "false" and "[object Object]" of an object.
 */
const READS: Record<string, ((value: unknown) => boolean) | undefined> = {
  number: (value) =>
    typeof value === "string" && value.trim() !== "" && Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER,
  string: (value) => typeof value === "number" || typeof value === "boolean",
  boolean: (value) => value === 0 || value === 1 || /^"(true|yes|1)"$/i.test(JSON.stringify(value)),
};

function zodFaults(schema: ZodSchema, value: unknown): readonly Path[] | null {
  const { type, coerce, isOfZod3 } = definitionOf(schema);
  let parsed: ReturnType<ZodSchema["safeParse"]>;
  try {
    // The function may change its argument.
    parsed = schema.safeParse(structuredClone(value));
  } catch (thrown) {
    // Zod 3 throws a plain `Error` for a promise, so after one of those the value must not be repaired.
    if (isOfZod3 && thrown instanceof Error && thrown.constructor === Error) return null;
    throw thrown;
  }
  const { data, error } = parsed;
  if (error) return issuePaths(error.issues);
  if (!coerce)
    return [
      ...strippedKeys(schema, value),
      ...unreadKeys(attemptOf(schema), value, missingKeys(value, data)),
    ];
  // The core hands an integer on as its digits, which gives the same `bigint` with none of them lost.
  if (type === "bigint" && typeof value === "number") return [[]];
  return READS[type]?.(value) ? [] : null;
}
