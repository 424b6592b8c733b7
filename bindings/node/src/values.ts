/** How both tiers see JavaScript's values. */

/** Whether it counts as a JSON object. An instance of a class does; a `Date`, a `Map` and the like do not. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === null;
  return isPlain ? !Array.isArray(value) : Object.prototype.toString.call(value) === "[object Object]";
}

/** Sets an own key, even `__proto__`. */
export function put(target: object, key: string | symbol, value: unknown): void {
  if (key in Object.prototype) {
    Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
  } else {
    (target as Record<string | symbol, unknown>)[key] = value;
  }
}

/**
 * V8 keeps the properties of a function in a hash table once it has many, or has lost one, and every use of them is
 * then slower. Listing the keys of an heir undoes that.
 */
export function withQuickProperties<T extends object>(owner: T): T {
  for (const _ in Object.create(owner)) break;
  return owner;
}

const BAIL = Symbol("ask the interpreter");

/** Ends a run of the generated code, which then leaves the whole value to the interpreter. */
export function bail(): never {
  throw BAIL;
}

const numbers = new WeakMap<object, number>();
let lastNumber = 0;

/** A number that stands for this very object, in the key of a cache. */
export function numberOf(owner: object): number {
  if (!numbers.has(owner)) numbers.set(owner, ++lastNumber);
  return numbers.get(owner) as number;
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

const SURROGATE = /[\ud800-\udfff]/;
/** Half a surrogate pair, or a character of the two planes for private use. */
const MASKED = /[\p{Cs}\u{f0000}-\u{10ffff}]/gu;
/** Far from the ends of those planes, where a schema's own literals might be. */
const FIRST_STAND_IN = 0x10e4b7;
const LAST_STAND_IN = 0xf0000;

export function hasSurrogate(text: string): boolean {
  return SURROGATE.test(text);
}

/** The length of `text` in code points. */
export function count(text: string): number {
  // The engine knows at once that a text of one-byte characters has no surrogate.
  if (text.length > 16 && !hasSurrogate(text)) return text.length;
  let points = 0;
  for (let at = 0; at < text.length; at += (text.codePointAt(at) as number) > 0xffff ? 2 : 1) points++;
  return points;
}

/**
 * UTF-8 has no form for half a surrogate pair, so that the core sees a private character in its place.
 * No two characters of one value are shown alike.
 */
export class StandIns {
  readonly #shown = new Map<string, string>();
  readonly #meant = new Map<string, string>();
  #next = FIRST_STAND_IN;

  mask(text: string): string {
    return text.replace(MASKED, (it) => this.#shown.get(it) ?? this.#choose(it));
  }

  unmask(text: string): string {
    return text.replace(MASKED, (it) => this.#meant.get(it) ?? it);
  }

  #choose(character: string): string {
    let shown = character;
    while (shown.length === 1 || this.#meant.has(shown)) {
      if (this.#next < LAST_STAND_IN)
        throw new RangeError("half a surrogate pair beside too many private characters");
      shown = String.fromCodePoint(this.#next--);
    }
    this.#shown.set(character, shown);
    this.#meant.set(shown, character);
    return shown;
  }
}

/** A memo that keeps what was used last. */
export function remembered<T>(memo: Map<string, T>, most: number, key: string, make: () => T): T {
  const value = memo.has(key) ? (memo.get(key) as T) : make();
  memo.delete(key);
  memo.set(key, value);
  if (memo.size > most) memo.delete(memo.keys().next().value as string);
  return value;
}
