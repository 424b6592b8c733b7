/** The checks of a Zod 3 schema, each in the form that Zod 4 gives its own. */

import { DAY } from "../zod-export.js";

/** One entry of `_def.checks`. */
export interface Zod3Check {
  readonly kind: string;
  readonly value?: unknown;
  readonly inclusive?: boolean;
  readonly regex?: RegExp;
  readonly position?: number;
  readonly version?: string;
  readonly precision?: number | null;
  readonly offset?: boolean;
  readonly local?: boolean;
  readonly alg?: string;
}

/** A check's `_zod.def`. The order of its keys is Zod 4's, since `diff` makes a name of them. */
export interface CheckDefinition {
  readonly check: string;
  readonly format?: string;
  readonly pattern?: RegExp;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly length?: number;
  readonly value?: unknown;
  readonly inclusive?: boolean | undefined;
  /** Set on a length that counts an emoji twice, as Zod 3 does and JSON Schema does not. */
  readonly units?: "utf16";
  readonly [setting: string]: unknown;
}

const BYTE = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const hex = (count: number) => `[0-9a-fA-F]{${count}}`;

/** Patterns that take just what Zod 3.25 takes. All of their strings are ASCII. */
const FORMATS: Record<string, string | undefined> = {
  email: String.raw`([\w'+-]+\.)*[\w'+-]*[\w+-]@([A-Za-z\d][A-Za-z\d-]*\.)+[A-Za-z]{2,}`,
  uuid: [8, 4, 4, 4, 12].map(hex).join("-"),
  nanoid: String.raw`[\w-]{21}`,
  cuid2: "[0-9a-z]+",
  ulid: "[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{26}",
  date: DAY,
  base64: "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
  base64url: String.raw`([\w-]{4})*([\w-]{2}(==)?|[\w-]{3}=?)?`,
};

function timePattern({ precision }: Zod3Check): string {
  const minute = String.raw`([01]\d|2[0-3]):[0-5]\d`;
  // With a precision, Zod 3 lets the seconds repeat.
  if (precision) return String.raw`${minute}(:[0-5]\d\.\d{${precision}})+`;
  return String.raw`${minute}(:[0-5]\d${precision === 0 ? "" : String.raw`(\.\d+)?`})?`;
}

/** The pattern of a format, unless Zod 3 checks it with code or with a pattern that the core could not read. */
function formatPattern(check: Zod3Check): string | undefined {
  const { kind, version, local, offset } = check;
  const address = String.raw`(${BYTE}\.){3}${BYTE}`;
  if (kind === "ip" && version === "v4") return address;
  if (kind === "cidr" && version === "v4") return String.raw`${address}/(3[0-2]|[12]?\d)`;
  if (kind === "time") return timePattern(check);
  if (kind !== "datetime") return Object.hasOwn(FORMATS, kind) ? FORMATS[kind] : undefined;
  return `(${DAY})T${timePattern(check)}(Z${offset ? String.raw`|[+-]\d\d:?\d\d` : ""})${local ? "?" : ""}`;
}

/** A check that JSON Schema cannot say. Zod 4's of the same name may differ, so this has a name of its own. */
function unwritten({ kind, value, position, version, alg, regex }: Zod3Check): CheckDefinition {
  return { check: `zod 3 ${kind}`, value, position, version, alg, regex };
}

function matching(format: string, pattern: RegExp): CheckDefinition {
  return { check: "string_format", format, pattern };
}

function stringCheck(check: Zod3Check, isAscii: boolean): CheckDefinition {
  const { kind, value, regex, position } = check;
  const count = value as number;
  const text = String(value).replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  // A string has a unit just where it has a character, so only larger lengths differ.
  const units = (least: number) => (isAscii || count < least ? {} : { units: "utf16" as const });
  switch (kind) {
    case "min":
      return { check: "min_length", minimum: count, ...units(2) };
    case "max":
      return { check: "max_length", maximum: count, ...units(1) };
    case "length":
      return { check: "length_equals", length: count, ...units(1) };
    // `diff` knows these three by their source.
    case "trim":
      return { check: "overwrite", tx: (input: string) => input.trim() };
    case "toLowerCase":
      return { check: "overwrite", tx: (input: string) => input.toLowerCase() };
    case "toUpperCase":
      return { check: "overwrite", tx: (input: string) => input.toUpperCase() };
    case "regex":
      return regex && !regex.sticky ? matching("regex", regex) : unwritten(check);
    case "startsWith":
      return matching("starts_with", new RegExp(`^${text}.*`));
    case "endsWith":
      return matching("ends_with", new RegExp(`.*${text}$`));
    case "includes":
      return position ? unwritten(check) : matching("includes", new RegExp(text));
  }
  const pattern = formatPattern(check);
  if (pattern === undefined) return unwritten(check);
  const format =
    kind === "ip" ? "ipv4" : kind === "cidr" ? "cidrv4" : kind.startsWith("base64") ? "regex" : kind;
  return matching(format, new RegExp(`^(${pattern})$`));
}

function orderedCheck(check: Zod3Check, isInteger: boolean): CheckDefinition[] {
  const { kind, value, inclusive = true } = check;
  switch (kind) {
    case "min":
    case "max": {
      const bound = { check: kind === "min" ? "greater_than" : "less_than", value, inclusive };
      if (typeof value !== "number" || Number.isFinite(value)) return [bound];
      return value === (kind === "min" ? -Infinity : Infinity) ? [] : [unwritten(check)];
    }
    case "int":
      return [{ check: "number_format", format: "int" }];
    case "finite":
      return [];
    case "multipleOf":
      // Zod 3 rounds both numbers to the digits that they are printed with, and so takes 1e-7 for a multiple of 5.
      if (isInteger && Number.isInteger(value) && Number(value) > 0) return [{ check: "multiple_of", value }];
  }
  return [unwritten(check)];
}

/** The checks of a string, a number, a `bigint` or a `Date`. */
export function checksOfScalar(type: string, checks: readonly Zod3Check[]): CheckDefinition[] {
  if (type === "string") {
    const converts = checks.some(({ kind }) => /^(trim|toLowerCase|toUpperCase)$/.test(kind));
    const isAscii = !converts && checks.some((check) => formatPattern(check) !== undefined);
    return checks.map((check) => stringCheck(check, isAscii));
  }
  const isInteger = checks.some(({ kind }) => kind === "int");
  return checks.flatMap((check) => orderedCheck(check, isInteger));
}
