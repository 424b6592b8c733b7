/** The functions behind the keywords of `callpact-host/src/js/keywords.rs`. */

import type { Callback, Context } from "./callback.js";
import { isoDate } from "./dates.js";
import { NotJson, stringify } from "./json.js";

type Test = (value: unknown) => boolean;

const isDate = (value: unknown): value is Date => value instanceof Date && !Number.isNaN(value.getTime());

const TESTS: Record<string, Test> = {
  undefined: (value) => value === undefined,
  bigint: (value) => typeof value === "bigint",
  symbol: (value) => typeof value === "symbol",
  "number.NaN": (value) => Number.isNaN(value),
  "number.Infinity": (value) => value === Infinity,
  "number.NegativeInfinity": (value) => value === -Infinity,
  Function: (value) => typeof value === "function",
  Date: isDate,
};

/** The signs of `value - limit` that each relation allows. */
const RELATIONS: Record<string, number[]> = {
  after: [1],
  "at or after": [0, 1],
  at: [0],
  "at or before": [-1, 0],
  before: [-1],
};

function toDate(source: string | number, context: Context): unknown {
  const date = typeof source === "string" ? isoDate(source) : new Date(source);
  return isDate(date) ? date : context.error("a date that exists");
}

/** The integer that a number prints as. `BigInt(1e23)` has the digits of the nearest double instead. */
function toBigInt(integer: number): bigint {
  if (Number.isSafeInteger(integer)) return BigInt(integer);
  const [whole = "", fraction = "", exponent] =
    integer
      .toExponential()
      .match(/^(-?\d)\.?(\d*)e(.+)$/)
      ?.slice(1) ?? [];
  return BigInt(whole + fraction.padEnd(Number(exponent), "0"));
}

function toRecord(form: FormData): unknown {
  const values = [...new Set(form.keys())].map((name) => [name, form.getAll(name)] as const);
  return Object.fromEntries(values.map(([name, all]) => [name, all.length > 1 ? all : all[0]]));
}

const MORPHS: Record<string, (value: never, context: Context) => unknown> = {
  "string.date.parse": toDate,
  "parse.date": toDate,
  "string.date.iso.parse": toDate,
  "string.date.epoch.parse": (text: string, context) => toDate(Number(text), context),
  "string.url.parse": (text: string) => new URL(text),
  "parse.url": (text: string) => new URL(text),
  "parse.bigint": (text: string) => BigInt(text),
  "FormData.parse": toRecord,
  "revive.bigint": (value: unknown) => (Number.isInteger(value) ? toBigInt(value as number) : value),
  "revive.Date": (value: unknown, context) => (typeof value === "string" ? toDate(value, context) : value),
};

function testFor(word: string): Test {
  if (word.startsWith("Date ")) {
    const space = word.lastIndexOf(" ");
    const [signs, limit] = [RELATIONS[word.slice("Date ".length, space)], Date.parse(word.slice(space + 1))];
    return (value) => isDate(value) && signs?.includes(Math.sign(value.getTime() - limit)) === true;
  }
  if (/^-?\d+n$/.test(word)) {
    const literal = BigInt(word.slice(0, -1));
    return (value) => value === literal;
  }
  return TESTS[word] ?? ((value) => value instanceof Reflect.get(globalThis, word));
}

const NUMBERS: Record<string, number> = {
  "number.NaN": NaN,
  "number.Infinity": Infinity,
  "number.NegativeInfinity": -Infinity,
};

/** The value of a literal that JSON has no form for, such as `10n`, `d'2030-01-01'` or `undefined`. */
export function unitNamed(word: string): unknown {
  if (word.startsWith("d'")) return new Date(word.slice(2, -1));
  return /^-?\d+n$/.test(word) ? BigInt(word.slice(0, -1)) : NUMBERS[word];
}

/** The test of `object.json`. */
function isJson(value: unknown, context: Context): boolean {
  try {
    stringify(value);
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    const { path, expected, actual } = error.complaint;
    return context.reject({ relativePath: path, expected, actual });
  }
  // `stringify` also writes a `bigint`, which `JSON.stringify` does not.
  try {
    JSON.stringify(value);
    return true;
  } catch {
    return context.mustBe("JSON data throughout");
  }
}

export function callbackFor(word: string): Callback {
  if (word === "object.json") return { role: "narrow", run: isJson };
  if (word.startsWith("= ")) return { role: "morph", run: () => unitNamed(word.slice(2)), isTried: true };
  if (word.startsWith("x/")) {
    const end = word.lastIndexOf("/");
    return { role: "morph", run: (text: string) => new RegExp(word.slice(2, end), "u").exec(text) };
  }
  if (word.startsWith("Date ")) return { role: "test", run: testFor(word), expected: `a ${word}` };
  const morph = MORPHS[word];
  return morph ? { role: "morph", run: morph } : { role: "test", run: testFor(word) };
}

/** The instant of a `d'…'` literal or of a number of milliseconds, in one spelling; null if it is none. */
export function instant(given: string | number): string | null {
  const date = new Date(/^-?\d{5,}$/.test(String(given)) ? Number(given) : given);
  return isDate(date) ? date.toISOString() : null;
}
