/** A scope's option `clone`: conversions that change the input itself, or the caller's own copy of it. */

import { isRecord, put } from "./values.js";

type Members = Record<string | symbol, unknown>;

/**
 * Makes in `target` the changes that lead from `input` to `output`, and gives it. Only the objects and arrays in `copies`, which stand for changed parts
 * of the input, are written back. Any other output takes the place of its input.
 */
export function writeBack(
  target: unknown,
  input: unknown,
  output: unknown,
  copies: WeakSet<object>,
): unknown {
  const isAlike = Array.isArray(output)
    ? [target, input].every(Array.isArray)
    : [target, input].every(isRecord);
  if (!isAlike || !copies.delete(output as object)) return output;
  const [into, before, from] = [target, input, output] as [Members, Members, Members];
  for (const key of Object.keys(before)) if (!Object.hasOwn(from, key)) delete into[key];
  for (const key of [...Object.keys(from), ...Object.getOwnPropertySymbols(from)]) {
    if (!Object.hasOwn(before, key)) put(into, key, from[key]);
    else if (!Object.is(before[key], from[key]))
      put(into, key, writeBack(into[key], before[key], from[key], copies));
  }
  return target;
}
