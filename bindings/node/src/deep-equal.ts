/** Comparing what a schema gave on two runs. */

/** Whether two values are alike throughout, in their classes too. Sets and maps must have the same order. */
export function isDeepEqual(left: unknown, right: unknown, seen = new Map<object, Set<object>>()): boolean {
  if (Object.is(left, right)) return true;
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) return false;
  if (Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
  // A pair that has been met before is either equal or still being compared, since the first difference ends it all.
  const partners = seen.get(left) ?? new Set();
  if (partners.has(right)) return true;
  seen.set(left, partners.add(right));
  const keys = Object.keys(left);
  const isSameAt = (key: string) =>
    Object.hasOwn(right, key) && isDeepEqual(Reflect.get(left, key), Reflect.get(right, key), seen);
  return (
    keys.length === Object.keys(right).length &&
    keys.every(isSameAt) &&
    isDeepEqual(contentOf(left), contentOf(right), seen)
  );
}

/** What a built-in object holds beside its members. */
function contentOf(value: object): unknown {
  if (Array.isArray(value)) return value.length;
  if (value instanceof Map || value instanceof Set || value instanceof URLSearchParams) return [...value];
  if (value instanceof RegExp || value instanceof URL || value instanceof Error) return String(value);
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return [Date, Number, String, Boolean].some((kind) => value instanceof kind) ? value.valueOf() : undefined;
}
