/**
 * `and` between an object shape and arrays or instances, as in `type("Error").and({ code: "string" })`.
 *
 * The core sees no keys in such values, so a predicate reads them and runs the shape on the result.
 */

import { TypeErrors } from "./errors.js";
import type { Built } from "./methods.js";
import { PROGRAM } from "./program.js";
import { put } from "./values.js";

const PRIMITIVES =
  "string | number | boolean | null | undefined | bigint | symbol | number.NaN | number.Infinity | number.NegativeInfinity";

const converts = (schema: Built) => schema[PROGRAM].input !== schema[PROGRAM];

/** Whether the schema tests for a class of errors. The core would take only those that are ordinary objects. */
export function isErrorClass(schema: Built): boolean {
  const hasTest = [...schema[PROGRAM].hosts.values()].some((it) => "role" in it && it.role === "test");
  return hasTest && schema.select({ kind: "proto", boundary: "self" }).length > 0 && schema.overlaps("Error");
}

/** The values of `instances` that have the keys of `shape`, own or inherited. It is undefined for any other pair. */
export function withKeys(instances: Built, shape: Built): Built | undefined {
  const isInstances =
    !instances.overlaps(PRIMITIVES) && (!instances.overlaps("object") || isErrorClass(instances));
  if (!isInstances || instances.extends("never") || shape.extends("never")) return undefined;
  if (!shape.extends("object") || converts(instances) || converts(shape)) return undefined;
  if (shape.equals("object")) return instances;
  const keys = shape.select("shallow").flatMap((it) => ("key" in it ? [it.key] : []));
  const hasKeys = (value: unknown) => {
    const members = Array.isArray(value) ? {} : { ...(value as object) };
    for (const key of keys)
      if (key in (value as object)) put(members, key, Reflect.get(value as object, key));
    const result = shape(members);
    // A predicate may give the errors of another schema.
    return result instanceof TypeErrors ? result : true;
  };
  return instances.narrow(hasKeys as () => boolean) as Built;
}
