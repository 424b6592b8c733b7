/** Correcting the JSON Schema that Zod writes, part by part, for each use that callpact has for it. */

import { areExclusive } from "./zod-stripping.js";
import { defaultOf, definitionOf, passesKeysOn, transformsInput, type ZodSchema } from "./zod-tree.js";

interface Written {
  type?: string;
  format?: string;
  pattern?: string;
  maxLength?: number;
  default?: unknown;
  properties?: object;
  additionalProperties?: unknown;
  allOf?: Written[];
  "x-converter"?: number;
  "x-host-checks"?: string[];
  "x-host-conversions"?: string[];
}

/** Changes what Zod wrote for one part. */
export type Override = (schema: ZodSchema, json: Written, path: readonly unknown[]) => void;

/** A day of the calendar. */
export const DAY =
  String.raw`\d{4}-((0[13578]|1[02])-31|(0[13-9]|1[0-2])-(29|30)|(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8]))` +
  String.raw`|(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29`;

/** The text that `Date` and `BigInt` read without a guess. They also take `null`, `true`, `""` or `"foo 1"`. */
const COERCED: Record<string, string | undefined> = {
  date: String.raw`^(${DAY})(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$`,
  bigint: String.raw`^-?\d+$`,
};

function checksOf(schema: ZodSchema) {
  return (definitionOf(schema).checks ?? []).map((check) => check["_zod"].def);
}

function strips(schema: ZodSchema, json: Written): boolean {
  const { shape, catchall } = definitionOf(schema);
  return shape !== undefined && catchall === undefined && json.properties !== undefined;
}

/** Zod leaves out a pattern's flags, and what a coercion takes. */
export const completed: Override = (schema, json) => {
  const { type, coerce } = definitionOf(schema);
  if (coerce && COERCED[type]) Object.assign(json, { type: "string", pattern: COERCED[type] });
  for (const { pattern } of checksOf(schema)) {
    const flags = pattern?.flags.replace(/[^ims]/g, "");
    if (!pattern || !flags) continue;
    for (const part of [json, ...(json.allOf ?? [])])
      if (part.pattern === pattern.source) part.pattern = `(?${flags}:${pattern.source})`;
  }
  // With no declared key, it would pass for a map.
  if (strips(schema, json) && Object.keys(json.properties ?? {}).length === 0)
    json.additionalProperties = false;
};

/** Zod exports rules that hold only after `trim` and the like as input rules. */
export const admitting: Override = (schema, json) => {
  if (!checksOf(schema).some(({ check }) => check === "overwrite")) return;
  delete json.pattern;
  delete json.maxLength;
  for (const part of json.allOf ?? []) delete part.pattern;
};

/** The core must drop and report each key that Zod would strip. */
export const closing: Override = (schema, json) => {
  if (strips(schema, json)) json.additionalProperties = false;
};

/** Writes each default as the number of a function in `factories`: see `filling` in `callpact-host/src/js/build.rs`. */
export function numbering(factories: (() => unknown)[]): Override {
  return (schema, json) => {
    const make = defaultOf(schema);
    if (make) json.default = { "x-factory": factories.push(make) - 1 };
    else delete json.default;
  };
}

/** Notes the kinds of part after which Zod may strip a key that the core has let pass. */
export function noting(risks: Set<string>): Override {
  return (schema) => {
    const { type, in: first, options = [], catchall } = definitionOf(schema);
    const containers = options.filter(
      (it) => !/^(string|number|boolean|null|literal|enum)$/.test(definitionOf(it).type),
    );
    const isOrdered =
      containers.length > 1 && !("discriminator" in definitionOf(schema)) && !areExclusive(containers);
    if (type === "intersection" || isOrdered || (first && passesKeysOn(first))) risks.add(type);
    if (type === "record" || (catchall && definitionOf(catchall).type !== "never")) risks.add("__proto__");
  };
}

/** Notes whether any part gives a value that it would not take. */
export function watching(found: { transforms: boolean }): Override {
  return (schema) => void (found.transforms ||= transformsInput(schema));
}
