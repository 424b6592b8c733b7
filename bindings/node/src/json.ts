/** Writing data for the addon. Unlike `JSON.stringify`, this never changes a value in silence. */

import type { Complaint, Path } from "./errors.js";
import type { Bytes } from "./native.js";
import { LONGEST, NOT_PLAIN, plainCopy } from "./plain-copy.js";
import { foreignName, isRecord, messageOf } from "./values.js";

/** JSON data. An integer past the safe range may be a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

const DEEPEST = 512;

/** A value that was given as data, and is not. */
export class NotJson extends TypeError {
  readonly complaint: Complaint;

  constructor(code: string, path: Path, expected: string, actual: string) {
    super(
      `${path.length > 0 && path.length < 32 ? path.join(".") : "the value"} must be ${expected} (was ${actual})`,
    );
    this.complaint = { code, path: [...path], expected, actual };
  }
}

/**
 * The JSON of `value`, without its keys that hold `undefined`. It throws {@link NotJson}.
 *
 * @param inexact Gets each number whose digits may not be those that were written.
 */
export function stringify(value: unknown, inexact?: number[]): string {
  const copy = isStringifyPlain() ? plainCopy(value, inexact) : NOT_PLAIN;
  return copy === NOT_PLAIN ? stringifyByParts(value, inexact) : JSON.stringify(copy);
}

/** False if a library has put a `toJSON` on the prototypes, which `JSON.stringify` would call on a plain copy. */
export function isStringifyPlain(): boolean {
  return !("toJSON" in Array.prototype);
}

function stringifyByParts(value: unknown, inexact: number[] | undefined): string {
  const path: (string | number)[] = [];
  // Each shared part is written once, so that a value which doubles at every level meets the limit at once.
  const written = new Map<object, string>();

  function joined(parent: object, keys: Iterable<string | number>): string {
    if (path.length >= DEEPEST)
      throw new NotJson("limit", [], `nested at most ${DEEPEST} deep`, "deeper, or cyclic");
    let text = "";
    for (const key of keys) {
      path.push(key);
      const part: unknown = Reflect.get(parent, key);
      if (typeof key === "number") text += `${text && ","}${write(part)}`;
      else if (part !== undefined) text += `${text && ","}${JSON.stringify(key)}:${write(part)}`;
      path.pop();
      if (text.length > LONGEST) throw new NotJson("limit", [], `at most ${LONGEST} bytes as JSON`, "longer");
    }
    return text;
  }

  function write(part: unknown): string {
    if (typeof part === "string") return JSON.stringify(part);
    if (inexact && isInexact(part)) inexact.push(part);
    if (part === null || typeof part === "boolean" || typeof part === "bigint" || Number.isFinite(part))
      return String(part);
    // No mask reaches this error, so it does not quote the date.
    if (part instanceof Date) throw new NotJson("domain", path, "JSON data", "a Date");
    if (!Array.isArray(part) && !isRecord(part))
      throw new NotJson("domain", path, "JSON data", foreignName(part));
    // Its members would pass for JSON Schema that has none of its rules.
    if (typeof (part as { safeParse?: unknown }).safeParse === "function")
      throw new NotJson("domain", path, "JSON data", "a Zod schema");
    const text =
      written.get(part) ??
      (Array.isArray(part) ? `[${joined(part, part.keys())}]` : `{${joined(part, Object.keys(part))}}`);
    written.set(part, text);
    return text;
  }

  try {
    return write(value);
  } catch (error) {
    throw error instanceof NotJson
      ? error
      : new NotJson("domain", path, "JSON data", `unreadable: ${messageOf(error)}`);
  }
}

export function isInexact(value: unknown): value is number {
  return typeof value === "number" && !Number.isSafeInteger(value);
}

/**
 * Options as JSON. The addon refuses a key that it does not read.
 *
 * @param known The keys of options that are read in TypeScript.
 */
export function optionsJson(options: object | undefined, known?: readonly string[]): string | undefined {
  if (options === undefined) return undefined;
  if (!isRecord(options)) throw new TypeError("options must be an object");
  for (const key of Object.keys(options)) {
    if (known && !known.includes(key))
      throw new TypeError(`there is no option \`${key}\`; use ${known.join(", ")}`);
    if (vanishes(options[key])) throw new TypeError(`\`${key}\` cannot be ${foreignName(options[key])}`);
  }
  return JSON.stringify(options);
}

/** Whether `JSON.stringify` would leave it out or write `null`, which both read as no option. */
function vanishes(option: unknown): boolean {
  if (typeof option === "number" || option instanceof Date) return !Number.isFinite(Number(option));
  return typeof option === "function" || typeof option === "symbol";
}

/** Text for the addon. */
export function bytesOf(text: unknown): Bytes {
  if (typeof text === "string") return text;
  if (ArrayBuffer.isView(text)) return new Uint8Array(text.buffer, text.byteOffset, text.byteLength);
  throw new TypeError(
    "expected text, as a string or a Uint8Array; arguments that are already a value go to `parseValue`",
  );
}

/** Takes the chunks of a text, which may be split inside a surrogate pair. */
export class Chunks {
  #half = "";

  constructor(private readonly push: (bytes: Bytes) => void) {}

  add(chunk: Bytes): void {
    if (typeof chunk !== "string") {
      this.flush();
      return this.push(bytesOf(chunk));
    }
    const text = this.#half + chunk;
    const end = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.length - 1 : text.length;
    this.#half = text.slice(end);
    this.push(text.slice(0, end));
  }

  flush(): void {
    if (this.#half) this.push(this.#half);
    this.#half = "";
  }
}
