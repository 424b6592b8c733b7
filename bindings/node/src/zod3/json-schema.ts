/** The JSON Schema of what a Zod 3 schema takes, written as Zod 4 writes its own. */

import { stringify } from "../json.js";
import { put } from "../values.js";
import type { CheckDefinition } from "./checks.js";
import type { View, ViewDefinition } from "./tree.js";

type Json = Record<string, unknown>;

interface Options {
  /** Changes what was written for one part, once the parts inside it have been changed. */
  readonly libraryOptions: { override(part: { zodSchema: View; jsonSchema: Json; path: unknown[] }): void };
}

/** A `lazy` that builds its schema anew each time has no end. */
const MOST_LEVELS = 200;

/** The names that JSON Schema has for Zod's formats. */
const FORMATS: Record<string, string | undefined> = {
  email: "email",
  uuid: "uuid",
  date: "date",
  datetime: "date-time",
  ipv4: "ipv4",
  "zod 3 url": "uri",
};

/** Writes `whole`, with each part that holds itself under `$defs`. */
export function toJsonSchema(whole: View, { libraryOptions }: Options): Json {
  const names = new Map<View, string>();
  const definitions: Json = {};
  const underWay = new Set<View>();

  function write(view: View): Json {
    if (underWay.has(view) && !names.has(view)) names.set(view, `part${names.size + 1}`);
    if (!names.has(view)) {
      if (underWay.size > MOST_LEVELS) throw new Error(`it is nested more than ${MOST_LEVELS} levels deep`);
      underWay.add(view);
      const { description } = view["_zod"].def;
      const json = { ...body(view["_zod"].def, write), ...(description !== undefined && { description }) };
      libraryOptions.override({ zodSchema: view, jsonSchema: json, path: [] });
      underWay.delete(view);
      const name = names.get(view);
      if (name === undefined) return json;
      definitions[name] = json;
    }
    return { $ref: `#/$defs/${names.get(view)}` };
  }

  const root = write(whole);
  // A provider wants an object at the top, and not a reference to one.
  const own = definitions[String(root["$ref"]).replace("#/$defs/", "")] as Json | undefined;
  const top = own && Object.keys(root).length === 1 ? own : root;
  const $schema = "https://json-schema.org/draft/2020-12/schema";
  return { $schema, ...top, ...(names.size > 0 && { $defs: definitions }) };
}

function body(definition: ViewDefinition, write: (view: View) => Json): Json {
  const { type, values = [], shape = {}, items = [], options = [], ...parts } = definition;
  const part = (view: View | undefined) => write(view as View);
  switch (type) {
    case "string":
    case "number":
      return withRules({ type }, definition);
    case "boolean":
    case "null":
      return { type };
    case "never":
      return { not: {} };
    case "literal":
    case "enum":
      return oneOfValues(values);
    case "object": {
      const properties = {};
      for (const [key, member] of Object.entries(shape)) put(properties, key, write(member));
      const required = Object.keys(shape).filter((key) => !shape[key]?.["_zod"].optin);
      const isClosed = parts.catchall?.["_zod"].def.type === "never";
      const others = parts.catchall && { additionalProperties: !isClosed && part(parts.catchall) };
      return { type, properties, ...(required.length > 0 && { required }), ...others };
    }
    case "array":
      return withRules({ type, items: part(parts.element) }, definition);
    case "tuple": {
      // Zod 3 wants even an optional item to be there.
      const first = items.length > 0 && { prefixItems: items.map(write), minItems: items.length };
      const rest = parts.rest ? { items: part(parts.rest) } : { items: false, maxItems: items.length };
      return { type: "array", ...first, ...rest };
    }
    case "record":
      return {
        type: "object",
        propertyNames: part(parts.keyType),
        additionalProperties: part(parts.valueType),
      };
    case "union":
      return { [parts.discriminator === undefined ? "anyOf" : "oneOf"]: options.map(write) };
    case "intersection":
      return { allOf: [part(parts.left), part(parts.right)] };
    case "nullable":
      return { anyOf: [part(parts.innerType), { type: "null" }] };
    case "default":
      return { ...part(parts.innerType), ...asDefault(parts.defaultValue) };
    case "pipe":
      // A `preprocess` shows what its function must give.
      return { ...part(parts.in?.["_zod"].def.transform ? parts.out : parts.in) };
    default:
      return parts.innerType ? { ...part(parts.innerType) } : {};
  }
}

function oneOfValues(all: readonly unknown[]): Json {
  const isJson = (it: unknown) => it === null || /^(string|boolean)$/.test(typeof it) || Number.isFinite(it);
  const values = [...new Set(all.filter(isJson))];
  if (values.length === 0) return { not: {} };
  const types = new Set(values.map((it) => (it === null ? "null" : typeof it)));
  return {
    ...(types.size === 1 && { type: [...types][0] }),
    ...(all.length === 1 ? { const: values[0] } : { enum: values }),
  };
}

function asDefault(value: unknown): Json {
  try {
    stringify(value);
    return { default: value };
  } catch {
    // It is no JSON, as a `Date` is not. The schema itself still fills it.
    return {};
  }
}

/** The keyword and the bound for each rule of a check that JSON Schema can say. */
function boundsOf(check: CheckDefinition, type: string): [string, unknown][] {
  const [least, most] = type === "array" ? ["minItems", "maxItems"] : ["minLength", "maxLength"];
  switch (check.check) {
    case "min_length":
      return [[least, Math.max(0, Math.ceil(Number(check.minimum)))]];
    case "max_length":
      return [[most, Math.floor(Number(check.maximum))]];
    case "length_equals":
      return [least, most].map((keyword) => [keyword, check.length]);
    case "greater_than":
      return [[check.inclusive ? "minimum" : "exclusiveMinimum", check.value]];
    case "less_than":
      return [[check.inclusive ? "maximum" : "exclusiveMaximum", check.value]];
    default:
      return [];
  }
}

function withRules(json: Json, { type, checks = [] }: ViewDefinition): Json {
  const further: Json[] = [];
  const add = (keyword: string, value: unknown) =>
    keyword in json ? further.push({ [keyword]: value }) : (json[keyword] = value);
  for (const { def: check } of checks.map((it) => it["_zod"])) {
    for (const [keyword, bound] of boundsOf(check, type)) {
      const tighter = /min/i.test(keyword) ? Math.max : Math.min;
      if (Number.isFinite(bound)) json[keyword] = tighter(Number(json[keyword] ?? bound), Number(bound));
    }
    const format = FORMATS[check.format ?? check.check];
    if (format) json["format"] = format;
    if (check.pattern) add("pattern", check.pattern.source);
    if (check.check === "multiple_of") add("multipleOf", check.value);
    if (check.check === "number_format") json["type"] = "integer";
  }
  return further.length > 0 ? { ...json, allOf: further } : json;
}

const ZODS_OWN_FORMAT = /^(starts_with|ends_with|includes|nanoid|cuid2|ulid|cidrv4)$/;
const ASTRAL = String.raw`\u{10000}-\u{10FFFF}`;

/**
 * Makes a string's JSON Schema say no more than Zod 3 checks, for `diff`.
 *
 * Its formats differ from JSON Schema's, and its lengths count a character outside the basic plane twice. For a string
 * with such a character, the length is therefore a check that only Zod 3 can run.
 */
export function asZod3Checks({ type, checks = [] }: ViewDefinition, json: Json, keyword: string): void {
  if (type !== "string") return;
  if (json["format"] === "date-time" || json["format"] === "uri") delete json["format"];
  // Zod 4 also writes these names, which no validator knows. Without them a diff would list a change.
  const own = checks.map((it) => it["_zod"].def.format ?? "").findLast((it) => ZODS_OWN_FORMAT.test(it));
  if (own) json["format"] ??= own;
  if (!checks.some((it) => it["_zod"].def.units)) return;
  const { minLength = 0, maxLength } = json as { minLength?: number; maxLength?: number };
  const name = `from ${minLength} to ${maxLength ?? "any number of"} UTF-16 units`;
  json["minLength"] = Math.ceil(minLength / 2);
  json["anyOf"] = [
    { pattern: `^[^${ASTRAL}]*$`, minLength },
    { pattern: `[${ASTRAL}]`, [keyword]: [name] },
  ];
}
