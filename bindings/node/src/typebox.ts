/** Builders in the style of TypeBox, which make ordinary callpact schemas. As there, each stands for JSON Schema. */

import { deferred, type Parsing, withMethods } from "./builders/deferred.js";
import { takingUnsetKeys } from "./builders/unset-keys.js";
import { DefinitionError } from "./faults.js";
import type { Flat, Inferred } from "./infer/definition.js";
import type { Type as Schema } from "./surface.js";
import { enumValues, fromJsonSchema } from "./type.js";

export interface TSchema<T = unknown> extends Schema<T>, Parsing<T> {
  /** The JSON Schema that it stands for. */
  toJSON(): Record<string, unknown>;
}

type Some = Inferred<unknown, unknown>;
/** The type of a schema's values. */
export type Static<S extends Some> = S["infer"];
export type TOptional<S extends Some> = S & { readonly "~optional": true };
export type TReadonly<S extends Some> = S & { readonly "~readonly": true };

/** Any keyword of JSON Schema may be given. */
export interface SchemaOptions {
  readonly title?: string;
  readonly description?: string;
  readonly default?: unknown;
  readonly [keyword: string]: unknown;
}

export interface StringOptions extends SchemaOptions {
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly format?: string;
}

export interface NumberOptions extends SchemaOptions {
  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: number;
  readonly exclusiveMaximum?: number;
  readonly multipleOf?: number;
}

export interface ArrayOptions extends SchemaOptions {
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly uniqueItems?: boolean;
}

export interface ObjectOptions extends SchemaOptions {
  readonly additionalProperties?: boolean | Some;
}

type KeysWith<P, Mark> = { [K in keyof P]: P[K] extends Mark ? K : never }[keyof P];
type Values<P extends Record<string, Some>> = { -readonly [K in keyof P]: Static<P[K]> };
type WithOptional<T, K> = Omit<T, K & keyof T> & Partial<Pick<T, K & keyof T>>;
type WithReadonly<T, K> = Omit<T, K & keyof T> & Readonly<Pick<T, K & keyof T>>;
type ObjectOf<P extends Record<string, Some>> = Flat<
  WithReadonly<
    WithOptional<Values<P>, KeysWith<P, { "~optional": true }>>,
    KeysWith<P, { "~readonly": true }>
  >
>;
type All<List> = List extends readonly [infer First extends Some, ...infer Rest]
  ? Static<First> & All<Rest>
  : unknown;
type Each<T, K, Keeps> = T extends unknown
  ? Flat<Keeps extends true ? Pick<T, K & keyof T> : Omit<T, K & keyof T>>
  : never;

type Json = Record<string, unknown>;
type Member = { readonly json: Json; readonly isOptional: boolean };

const members = new WeakMap<object, Member>();
const PROTOTYPE = withMethods({
  toJSON() {
    return structuredClone(jsonOf(this));
  },
});

function memberOf(schema: unknown): Member {
  const member = members.get(schema as object);
  if (member) return member;
  throw new DefinitionError(
    "expected a schema that `callpact/typebox` built; JSON Schema goes in `Type.Unsafe`",
  );
}

function jsonOf(schema: unknown): Json {
  return memberOf(schema).json;
}

/** The schema of `json` and `options`. Its static type is the caller's to give. */
function make(json: Json, options: SchemaOptions = {}, isOptional = false): never {
  const given = Object.entries(options).map(([key, it]) => [key, typeof it === "function" ? jsonOf(it) : it]);
  const whole = { ...json, ...Object.fromEntries(given) };
  const schema = deferred(PROTOTYPE, () => takingUnsetKeys(fromJsonSchema(whole), whole));
  members.set(schema, { json: whole, isOptional });
  return schema as never;
}

type Entry = readonly [key: string, member: Member];

function objectJson(entries: readonly Entry[]): Json {
  const required = entries.filter(([, member]) => !member.isOptional).map(([key]) => key);
  const properties = Object.fromEntries(entries.map(([key, member]) => [key, member.json]));
  return { type: "object", properties, ...(required.length > 0 ? { required } : {}) };
}

function entriesOf(json: Json): Entry[] {
  if (Array.isArray(json["allOf"])) return json["allOf"].flatMap(entriesOf);
  if (json["type"] !== "object") throw new DefinitionError("expected an object schema");
  const required = new Set(json["required"] as string[] | undefined);
  return Object.entries((json["properties"] ?? {}) as Record<string, Json>).map(([key, it]) => [
    key,
    { json: it, isOptional: !required.has(key) },
  ]);
}

/** Changes the keys of an object, or of each object in a union or an intersection. */
function reshaped(json: Json, change: (entries: Entry[]) => Entry[]): Json {
  const logic = ["anyOf", "allOf"].find((keyword) => Array.isArray(json[keyword]));
  if (logic) return { ...json, [logic]: (json[logic] as Json[]).map((part) => reshaped(part, change)) };
  if (json["type"] !== "object") return json;
  // What refers to the object by its `$id` still means the object as it was.
  const { $id, required: _, ...rest } = json;
  return { ...rest, ...objectJson(change(entriesOf(json))), ...($id ? { $defs: { original: json } } : {}) };
}

function withPresence(schema: Some, isOptional: boolean, options?: ObjectOptions): never {
  const change = (entries: Entry[]) => entries.map(([key, { json }]): Entry => [key, { json, isOptional }]);
  return make(reshaped(jsonOf(schema), change), options);
}

function withKeys(
  schema: Some,
  keys: readonly PropertyKey[],
  isKept: boolean,
  options?: ObjectOptions,
): never {
  const change = (entries: Entry[]) => entries.filter(([key]) => keys.includes(key) === isKept);
  return make(reshaped(jsonOf(schema), change), options);
}

/** The values of a literal, an enum or a union of them. */
function literalsOf(json: Json): unknown[] | undefined {
  if ("const" in json) return [json["const"]];
  const branches = (json["anyOf"] as Json[] | undefined)?.map(literalsOf);
  return (json["enum"] as unknown[] | undefined) ?? (branches?.every(Boolean) ? branches.flat() : undefined);
}

function recordJson(key: Json, value: Member): Json {
  const names = literalsOf(key);
  if (names) return objectJson(names.map((name) => [String(name), value]));
  const pattern =
    key["type"] === "number" || key["type"] === "integer" ? "^(0|[1-9][0-9]*)$" : key["pattern"];
  const rule = pattern
    ? { patternProperties: { [String(pattern)]: value.json } }
    : { additionalProperties: value.json };
  return { type: "object", ...rule };
}

function compositeJson(parts: readonly Some[]): Json {
  const merged = new Map<string, Member>();
  for (const [key, member] of parts.map(jsonOf).flatMap(entriesOf)) {
    const earlier = merged.get(key);
    merged.set(
      key,
      earlier
        ? {
            json: { allOf: [earlier.json, member.json] },
            isOptional: earlier.isOptional && member.isOptional,
          }
        : member,
    );
  }
  return objectJson([...merged]);
}

const NEVER = { not: {} };
const oneOf = (values: readonly unknown[]) => (values.length > 0 ? { enum: values } : NEVER);
let lastRecursive = 0;

export const Type = {
  String: (options?: StringOptions): TSchema<string> => make({ type: "string" }, options),
  Number: (options?: NumberOptions): TSchema<number> => make({ type: "number" }, options),
  Integer: (options?: NumberOptions): TSchema<number> => make({ type: "integer" }, options),
  Boolean: (options?: SchemaOptions): TSchema<boolean> => make({ type: "boolean" }, options),
  Null: (options?: SchemaOptions): TSchema<null> => make({ type: "null" }, options),
  // oxlint-disable-next-line typescript/no-explicit-any
  Any: (options?: SchemaOptions): TSchema<any> => make({}, options),
  Unknown: (options?: SchemaOptions): TSchema => make({}, options),
  Never: (options?: SchemaOptions): TSchema<never> => make(NEVER, options),
  Literal: <const T extends string | number | boolean>(value: T, options?: SchemaOptions): TSchema<T> =>
    make({ type: typeof value, const: value }, options),
  /** The values of an object, or of a TypeScript enum. */
  Enum: <const E extends Record<string, string | number>>(
    values: E,
    options?: SchemaOptions,
  ): TSchema<E[keyof E]> => make(oneOf([...new Set(enumValues(values))]), options),
  Union: <const S extends readonly Some[]>(
    branches: S,
    options?: SchemaOptions,
  ): TSchema<Static<S[number]>> =>
    make(branches.length > 0 ? { anyOf: branches.map(jsonOf) } : NEVER, options),
  Intersect: <const S extends readonly [Some, ...Some[]]>(
    parts: S,
    options?: SchemaOptions,
  ): TSchema<All<S>> => make({ allOf: parts.map(jsonOf) }, options),
  /** One object with the keys of all. */
  Composite: <const S extends readonly Some[]>(objects: S, options?: ObjectOptions): TSchema<Flat<All<S>>> =>
    make(compositeJson(objects), options),
  Array: <S extends Some>(item: S, options?: ArrayOptions): TSchema<Static<S>[]> =>
    make({ type: "array", items: jsonOf(item) }, options),
  Tuple: <const S extends readonly Some[]>(
    items: S,
    options?: SchemaOptions,
  ): TSchema<{ -readonly [K in keyof S]: Static<S[K]> }> => {
    const prefix = items.length > 0 ? { prefixItems: items.map(jsonOf) } : {};
    return make({ type: "array", ...prefix, minItems: items.length, maxItems: items.length }, options);
  },
  /** An object that keeps undeclared keys, unless `additionalProperties` says otherwise. */
  Object: <P extends Record<string, Some>>(properties: P, options?: ObjectOptions): TSchema<ObjectOf<P>> =>
    make(objectJson(Object.entries(properties).map(([key, it]) => [key, memberOf(it)])), options),
  Record: <K extends Some, V extends Some>(
    key: K,
    value: V,
    options?: ObjectOptions,
  ): TSchema<Record<Static<K> & PropertyKey, Static<V>>> =>
    make(recordJson(jsonOf(key), memberOf(value)), options),
  /** A key that may be absent. */
  Optional: <S extends Some>(schema: S): TOptional<S> => make(jsonOf(schema), {}, true),
  Readonly: <S extends Some>(schema: S): TReadonly<S> => schema as TReadonly<S>,
  Nullable: <S extends Some>(schema: S, options?: SchemaOptions): TSchema<Static<S> | null> =>
    make({ anyOf: [jsonOf(schema), { type: "null" }] }, options),
  Partial: <S extends Some>(schema: S, options?: ObjectOptions): TSchema<Partial<Static<S>>> =>
    withPresence(schema, true, options),
  Required: <S extends Some>(schema: S, options?: ObjectOptions): TSchema<Required<Static<S>>> =>
    withPresence(schema, false, options),
  Pick: <S extends Some, K extends keyof Static<S>>(
    schema: S,
    keys: readonly K[],
    options?: ObjectOptions,
  ): TSchema<Each<Static<S>, K, true>> => withKeys(schema, keys, true, options),
  Omit: <S extends Some, K extends keyof Static<S>>(
    schema: S,
    keys: readonly K[],
    options?: ObjectOptions,
  ): TSchema<Each<Static<S>, K, false>> => withKeys(schema, keys, false, options),
  KeyOf: <S extends Some>(schema: S, options?: SchemaOptions): TSchema<keyof Static<S>> =>
    make(oneOf([...new Set(entriesOf(jsonOf(schema)).map(([key]) => key))]), options),
  Not: (schema: Some, options?: SchemaOptions): TSchema => make({ not: jsonOf(schema) }, options),
  /** A schema that holds itself. Give its type as `T`. */
  Recursive: <T = unknown>(build: (self: TSchema<T>) => Some, options?: SchemaOptions): TSchema<T> => {
    const $id = String(options?.["$id"] ?? `Node${++lastRecursive}`);
    return make({ ...jsonOf(build(make({ $ref: $id }))), $id }, options);
  },
  /** Any JSON Schema, which is checked. `T` is the caller's word for its values. */
  Unsafe: <T = unknown>(json: SchemaOptions | Some = {}): TSchema<T> =>
    typeof json === "function" ? make(jsonOf(json)) : make({}, json as SchemaOptions),
};
