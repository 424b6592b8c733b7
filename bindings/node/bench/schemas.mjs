// A JSON Schema in each library's own terms, with the same rules. Only the keywords of the benchmark's cases are read.
//
// Two go beyond JSON Schema: `strip: true` drops an object's undeclared keys, and a `default` may be a factory.

import { Type } from "typebox";
import * as realZod from "zod";

const isObject = (schema) => schema.type === "object";
const literals = (schema) => schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
const alias = (schema) => schema.$ref?.split("/").at(-1);
const isRequired = (schema, name) => schema.required?.includes(name);
const isMap = (schema) => typeof schema.additionalProperties === "object";

const KEYWORDS = {
  uuid: "string.uuid",
  email: "string.email",
  "date-time": "string.date.iso",
  date: "string.date.iso",
  uri: "string.url",
  ipv4: "string.ip.v4",
};

function bounded(text, min, max) {
  if (min !== undefined && max !== undefined) return `${min} <= ${text} <= ${max}`;
  if (min !== undefined) return `${text} >= ${min}`;
  return max === undefined ? text : `${text} <= ${max}`;
}

function objectDefinition(schema, type) {
  if (isMap(schema)) return { "[string]": definition(schema.additionalProperties, type) };
  const shape = {};
  for (const [name, it] of Object.entries(schema.properties ?? {})) {
    if (it.default === undefined) shape[isRequired(schema, name) ? name : `${name}?`] = definition(it, type);
    else shape[name] = [definition(it, type), "=", it.default];
  }
  if (schema.strip) return { ...shape, "+": "delete" };
  return schema.additionalProperties === false ? { ...shape, "+": "reject" } : shape;
}

/** A definition in the language that ArkType, omptype and callpact share. `type` builds the parts that need a method. */
function definition(schema, type) {
  if (alias(schema)) return alias(schema);
  if (literals(schema)) return ["===", ...literals(schema)];
  const branches = schema.oneOf ?? schema.anyOf;
  if (branches) return branches.map((it) => definition(it, type)).reduce((all, it) => [all, "|", it]);
  if (schema.pattern) return new RegExp(schema.pattern);
  if (schema.format) return KEYWORDS[schema.format];
  if (isObject(schema)) return objectDefinition(schema, type);
  if (schema.type !== "array") {
    const keyword = schema.type === "integer" ? "number.integer" : (schema.type ?? "unknown");
    return bounded(keyword, schema.minimum ?? schema.minLength, schema.maximum ?? schema.maxLength);
  }
  const item = definition(schema.items ?? {}, type);
  if (typeof item === "string") return bounded(`(${item})[]`, schema.minItems, schema.maxItems);
  return schema.maxItems === undefined ? [item, "[]"] : type([item, "[]"]).atMostLength(schema.maxItems);
}

export function defined(schema, { type, scope }) {
  if (!schema.$defs) return type(definition(schema, type));
  const aliases = Object.entries(schema.$defs).map(([name, it]) => [name, definition(it, type)]);
  return scope({ ...Object.fromEntries(aliases), whole: definition(schema, type) }).export().whole;
}

/** The schema as `z` builds it, which is Zod or `callpact/zod`. */
export function zod(root, z = realZod) {
  const built = {};
  const formats = {
    uuid: z.uuid,
    email: z.email,
    "date-time": z.iso.datetime,
    date: z.iso.date,
    uri: z.url,
    ipv4: z.ipv4,
  };
  const within = (it, min, max) => {
    const above = min === undefined ? it : it.min(min);
    return max === undefined ? above : above.max(max);
  };

  function object(schema) {
    if (isMap(schema)) return z.record(z.string(), build(schema.additionalProperties));
    const shape = {};
    for (const [name, it] of Object.entries(schema.properties ?? {})) {
      if (it.default !== undefined) shape[name] = build(it).default(it.default);
      else shape[name] = isRequired(schema, name) ? build(it) : build(it).optional();
    }
    if (schema.additionalProperties === false) return z.strictObject(shape);
    // `z.object` is what people write, and is Zod's fastest. It does for an open object that has no other keys.
    return schema.properties ? z.object(shape) : z.looseObject(shape);
  }

  function build(schema) {
    if (alias(schema)) return z.lazy(() => (built[alias(schema)] ??= build(root.$defs[alias(schema)])));
    if (literals(schema)) return schema.enum ? z.enum(schema.enum) : z.literal(schema.const);
    if (schema.oneOf) return z.discriminatedUnion("type", schema.oneOf.map(build));
    if (schema.anyOf) return z.union(schema.anyOf.map(build));
    if (schema.pattern) return z.string().regex(new RegExp(schema.pattern));
    if (schema.format) return formats[schema.format]();
    if (isObject(schema)) return object(schema);
    if (schema.type === "array")
      return within(z.array(build(schema.items ?? {})), schema.minItems, schema.maxItems);
    const plain = z[schema.type === "integer" ? "int" : (schema.type ?? "unknown")]();
    return within(plain, schema.minimum ?? schema.minLength, schema.maximum ?? schema.maxLength);
  }
  return build(root);
}

/** TypeBox checks plain JSON Schema, but fills and strips only where its own builders made the arrays and objects. */
export function typebox({ type, properties, required, items, ...rest }) {
  if (type === "array") return Type.Array(typebox(items), rest);
  if (type !== "object") return type ? { type, ...rest } : rest;
  const isOptional = (name, it) => !required.includes(name) && it.default === undefined;
  const member = ([name, it]) => [name, isOptional(name, it) ? Type.Optional(typebox(it)) : typebox(it)];
  return Type.Object(Object.fromEntries(Object.entries(properties).map(member)), rest);
}
