/** The keywords, with their static types, and as properties of `type`. */

import { define } from "./definition.js";
import { defineGeneric, type Generic } from "./generic.js";
import type { NoAliases } from "./infer/definition.js";
import { schemaOf } from "./methods.js";
import type { Type } from "./surface.js";

const FORMS = ["NFC", "NFD", "NFKC", "NFKD"] as const;
const each = <Prefix extends string, const Name extends string>(prefix: Prefix, names: readonly Name[]) =>
  names.map((name) => `${prefix}.${name}` as const);

const STRINGS = [
  "string",
  ...each("string", [
    "alpha",
    "alphanumeric",
    "digits",
    "hex",
    "base64",
    "base64.url",
    "email",
    "url",
    "semver",
  ]),
  ...each("string", ["uuid", "ip", "ip.v4", "ip.v6", "creditCard", "integer", "numeric", "json", "regex"]),
  ...each("string", ["date", "date.iso", "date.epoch", "trim", "lower", "upper", "capitalize", "normalize"]),
  ...each("string", [
    "trim.preformatted",
    "lower.preformatted",
    "upper.preformatted",
    "capitalize.preformatted",
  ]),
  ...each("string.uuid", ["v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8"]),
  ...each("string.normalize", FORMS),
  ...each("string.normalize", FORMS).map((name) => `${name}.preformatted` as const),
] as const;

/** What each keyword that converts nothing takes. */
interface Checks extends Record<(typeof STRINGS)[number], string> {
  number: number;
  "number.integer": number;
  "number.safe": number;
  "number.epoch": number;
  "number.NaN": number;
  "number.Infinity": number;
  "number.NegativeInfinity": number;
  boolean: boolean;
  true: true;
  false: false;
  null: null;
  undefined: undefined;
  bigint: bigint;
  symbol: symbol;
  unknown: unknown;
  "unknown.any": unknown;
  any: unknown;
  never: never;
  object: object;
  "object.json": object;
  Array: unknown[];
  "Array.readonly": readonly unknown[];
  "Array.index": `${number}`;
  Key: string | symbol;
  Date: Date;
  Function: (...args: never[]) => unknown;
  RegExp: RegExp;
  Error: Error;
  File: File;
  FormData: FormData;
  Map: Map<unknown, unknown>;
  Set: Set<unknown>;
  WeakMap: WeakMap<object, unknown>;
  WeakSet: WeakSet<object>;
  Promise: Promise<unknown>;
}

/** What each keyword that changes a value's type takes and gives. */
interface Conversions {
  "string.integer.parse": [string, number];
  "string.numeric.parse": [string, number];
  "string.json.parse": [string, unknown];
  "string.date.parse": [string, Date];
  "string.date.iso.parse": [string, Date];
  "string.date.epoch.parse": [string, Date];
  "string.url.parse": [string, URL];
  "object.json.stringify": [object, string];
  "FormData.parse": [FormData, Record<string, string | File | (string | File)[]>];
  "parse.number": [string, number];
  "parse.integer": [string, number];
  "parse.json": [string, unknown];
  "parse.boolean": [string, boolean];
  "parse.date": [string, Date];
  "parse.url": [string, URL];
  "parse.bigint": [string, bigint];
}

export type Keyword = keyof Checks | keyof Conversions;

export type KeywordType<Name, Io> = Name extends keyof Checks
  ? Checks[Name]
  : Name extends keyof Conversions
    ? Conversions[Name][Io extends "in" ? 0 : 1]
    : never;

export const KEYWORDS: readonly Keyword[] = [
  ...STRINGS,
  "number",
  ...each("number", ["integer", "safe", "epoch", "NaN", "Infinity", "NegativeInfinity"]),
  "boolean",
  "true",
  "false",
  "null",
  "undefined",
  "bigint",
  "symbol",
  "unknown",
  "unknown.any",
  "any",
  "never",
  "object",
  "object.json",
  "object.json.stringify",
  "Array",
  "Array.readonly",
  "Array.index",
  "Key",
  "Date",
  "Function",
  "RegExp",
  "Error",
  "File",
  "FormData",
  "FormData.parse",
  "Map",
  "Set",
  "WeakMap",
  "WeakSet",
  "Promise",
  ...each("string", ["integer.parse", "numeric.parse", "json.parse", "url.parse"]),
  ...each("string.date", ["parse", "iso.parse", "epoch.parse"]),
  ...each("parse", ["number", "integer", "json", "boolean", "date", "url", "bigint"]),
];

type Child<Prefix extends string, Name = Keyword> = Name extends `${Prefix}${infer Rest}`
  ? Rest extends `${infer Head}.${string}`
    ? Head
    : Rest
  : never;

/** The keywords that start with `Prefix`, as a tree of schemas. */
export type Keywords<Prefix extends string = ""> = {
  readonly [Name in Child<Prefix>]: Keywords<`${Prefix}${Name}.`> &
    (`${Prefix}${Name}` extends infer Full extends Keyword
      ? Type<KeywordType<Full, "out">, KeywordType<Full, "in">>
      : unknown);
};

/** The built-in generics, with their parameters. */
const GENERICS = {
  Record: ["k", "v"],
  Partial: ["o"],
  Required: ["o"],
  Pick: ["o", "k"],
  Omit: ["o", "k"],
  Merge: ["a", "b"],
  Extract: ["u", "t"],
  Exclude: ["u", "t"],
  "Array.liftFrom": ["t"],
} as const;

type GenericName = keyof typeof GENERICS;
type BuiltIn<Name extends GenericName> = (typeof GENERICS)[Name] extends readonly [
  infer A extends string,
  infer B extends string,
]
  ? Generic<[A, B], `${Name}<${A}, ${B}>`, NoAliases>
  : Generic<[(typeof GENERICS)[Name][0]], `${Name}<${(typeof GENERICS)[Name][0]}>`, NoAliases>;

/** The keywords, and the built-in generics as functions. */
export type BuiltIns = Keywords & {
  readonly [Name in Exclude<GenericName, `${string}.${string}`>]: BuiltIn<Name>;
} & {
  readonly Array: { readonly liftFrom: BuiltIn<"Array.liftFrom"> };
};

function builtIn(name: string): object {
  if (!Object.hasOwn(GENERICS, name)) return KEYWORDS.includes(name as Keyword) ? schemaOf(define(name)) : {};
  const list = `<${GENERICS[name as GenericName].join(", ")}>`;
  return defineGeneric(undefined, [list, name + list]) as object;
}

/** Gives `target` the keywords under `prefix`, each built when it is first read. */
export function withKeywords<T extends object>(target: T, prefix = ""): T {
  const names = [...KEYWORDS, ...Object.keys(GENERICS)]
    .filter((it) => it.startsWith(prefix))
    .map((it) => it.slice(prefix.length).split(".")[0] as string);
  for (const name of new Set(names)) {
    const full = prefix + name;
    let built: object | undefined;
    const build = () => withKeywords(builtIn(full), `${full}.`);
    Object.defineProperty(target, name, { get: () => (built ??= build()) });
  }
  return target;
}
