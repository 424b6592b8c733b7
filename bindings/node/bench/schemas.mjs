// A workload's JSON Schema in each library's own terms, with the same rules. Only the workloads' keywords are read.

import * as z from "zod";

const isObject = (schema) => schema.type === "object";
const literals = (schema) => schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
const alias = (schema) => schema.$ref?.split("/").at(-1);

function bounded(text, min, max) {
  if (min !== undefined && max !== undefined) return `${min} <= ${text} <= ${max}`;
  if (min !== undefined) return `${text} >= ${min}`;
  return max === undefined ? text : `${text} <= ${max}`;
}

/** A definition in the language that ArkType, omptype and callpact share. `type` builds the parts that need a method. */
function definition(schema, type) {
  if (alias(schema)) return alias(schema);
  if (literals(schema))
    return literals(schema)
      .map((it) => `'${it}'`)
      .join(" | ");
  if (schema.oneOf) return schema.oneOf.map((it) => definition(it, type)).reduce((all, it) => [all, "|", it]);
  if (schema.pattern) return `/${schema.pattern}/`;
  if (isObject(schema)) {
    const key = (name) => (schema.required.includes(name) ? name : `${name}?`);
    const entries = Object.entries(schema.properties).map(([name, it]) => [key(name), definition(it, type)]);
    return { ...Object.fromEntries(entries), "+": "reject" };
  }
  if (schema.type !== "array") {
    const keyword = schema.type === "integer" ? "number.integer" : schema.type;
    return bounded(keyword, schema.minimum ?? schema.minLength, schema.maximum ?? schema.maxLength);
  }
  const item = definition(schema.items, type);
  if (typeof item === "string") return bounded(`(${item})[]`, schema.minItems, schema.maxItems);
  return schema.maxItems === undefined ? [item, "[]"] : type([item, "[]"]).atMostLength(schema.maxItems);
}

export function defined(schema, { type, scope }) {
  if (!schema.$defs) return type(definition(schema, type));
  const aliases = Object.entries(schema.$defs).map(([name, it]) => [name, definition(it, type)]);
  return scope({ ...Object.fromEntries(aliases), whole: definition(schema, type) }).export().whole;
}

export function zod(schema, root = schema, built = {}) {
  const inner = (it) => zod(it, root, built);
  const within = (it, min, max) => {
    const above = min === undefined ? it : it.min(min);
    return max === undefined ? above : above.max(max);
  };
  if (alias(schema)) return z.lazy(() => (built[alias(schema)] ??= inner(root.$defs[alias(schema)])));
  if (literals(schema)) return schema.enum ? z.enum(schema.enum) : z.literal(schema.const);
  if (schema.oneOf) return z.discriminatedUnion("type", schema.oneOf.map(inner));
  if (schema.pattern) return z.string().regex(new RegExp(schema.pattern));
  if (isObject(schema)) {
    const member = ([name, it]) => [name, schema.required.includes(name) ? inner(it) : inner(it).optional()];
    return z.strictObject(Object.fromEntries(Object.entries(schema.properties).map(member)));
  }
  if (schema.type === "array") return within(z.array(inner(schema.items)), schema.minItems, schema.maxItems);
  const plain = { string: z.string, number: z.number, integer: z.int, boolean: z.boolean }[schema.type]();
  return within(plain, schema.minimum ?? schema.minLength, schema.maximum ?? schema.maxLength);
}
