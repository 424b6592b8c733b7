/** How both tiers see JavaScript's values. */

/** Whether it counts as a JSON object. An instance of a class does; a `Date`, a `Map` and the like do not. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === null;
  return isPlain ? !Array.isArray(value) : Object.prototype.toString.call(value) === "[object Object]";
}

/** Sets an own key, even `__proto__`. */
export function put(target: object, key: string, value: unknown): void {
  if (key in Object.prototype) {
    Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
  } else {
    (target as Record<string, unknown>)[key] = value;
  }
}

export function withArticle(name: string): string {
  return `${/^[aeio]/i.test(name) ? "an" : "a"} ${name}`;
}

/** What an error calls a value that JSON has no form for. */
export function foreignName(value: unknown): string {
  if (value === undefined || typeof value === "number") return String(value);
  if (value instanceof Date)
    return Number.isNaN(value.getTime()) ? "an invalid Date" : `the Date ${value.toISOString()}`;
  return withArticle(
    typeof value === "object" ? Object.prototype.toString.call(value).slice(8, -1) : typeof value,
  );
}

export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown).toWellFormed();
  } catch {
    return "an exception";
  }
}

const SURROGATES = 0xd800;
/** The last 2,048 code points, which are for private use. */
const STAND_INS = 0x10f800;

/** UTF-8 has no form for half a surrogate pair, so that the core sees a private code point in its place. */
export function maskSurrogates(text: string): string {
  return text.replace(/\p{Cs}/gu, (half) =>
    String.fromCodePoint(half.charCodeAt(0) - SURROGATES + STAND_INS),
  );
}

export function unmaskSurrogates(text: string): string {
  return text.replace(/[\u{10f800}-\u{10ffff}]/gu, (it) =>
    String.fromCharCode((it.codePointAt(0) ?? 0) - STAND_INS + SURROGATES),
  );
}
