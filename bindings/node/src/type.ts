/** `type`, with the builders that hang on it. */

import type { AliasList } from "./aliases.js";
import { NO_HOSTS } from "./callback.js";
import { define, defineUnion, derive } from "./definition.js";
import { TypeErrors } from "./errors.js";
import { DefinitionError } from "./faults.js";
import { defineFn, type Fn } from "./fn.js";
import { type DefineGeneric, defineGeneric, isSignature } from "./generic.js";
import type { Checked, Infer, Merged, NoAliases } from "./infer/definition.js";
import { optionsJson, stringify } from "./json.js";
import { type BuiltIns, withKeywords } from "./keywords.js";
import { type Match, matchIn } from "./match.js";
import { type Built, schemaOf } from "./methods.js";
import { native } from "./native.js";
import { Program } from "./program.js";
import { type Exports, scope, type ScopeOptions } from "./scope.js";
import type { Define, Pipe, Type, TypeOf } from "./surface.js";
import { withQuickProperties } from "./values.js";

type Out<D, $> = Infer<D, $, "out">;
type In<D, $> = Infer<D, $, "in">;
type All<List, $, Io extends "in" | "out"> = List extends readonly [infer First, ...infer Rest]
  ? Infer<First, $, Io> & All<Rest, $, Io>
  : unknown;
type Laid<List, $, Io extends "in" | "out"> = List extends readonly [...infer Rest, infer Last]
  ? Merged<Laid<Rest, $, Io>, Infer<Last, $, Io>>
  : NoAliases;

/** How JSON Schema is read. */
export interface ImportOptions {
  /** The draft of a document whose `$schema` names none: 2020-12 by default. */
  readonly draft?: "4" | "6" | "7" | "2019-09" | "2020-12";
  /** Whether known formats are asserted, as they are by default. */
  readonly formats?: boolean;
  /** The documents that `$ref` may name, by URI. Nothing is fetched. */
  readonly documents?: Readonly<Record<string, unknown>>;
}

/** Reads JSON Schema. `T` is the caller's word for its values, and is not checked. */
export function fromJsonSchema<T = unknown>(schema: object | boolean, options?: ImportOptions): Type<T> {
  const handle = native.importJsonSchema(stringify(schema), optionsJson(options), false);
  return schemaOf(new Program(handle, NO_HOSTS)) as Type as Type<T>;
}

/** `type`, or that of a scope with the aliases `$`. */
export interface TypeFunction<$ = NoAliases> extends Define<$>, BuiltIns {
  /** The class of what a schema gives for a value that it refuses. */
  readonly errors: typeof TypeErrors;
  readonly keywords: BuiltIns;
  readonly arrayIndex: Type<`${number}`>;
  /** Builds a definition that is known only at run time. */
  raw(definition: unknown): Type;
  /** Checks a definition's static type, and gives it back. */
  define<const D>(definition: Checked<D, $>): D;
  /** Lets the compiler check that a definition gives `T`. */
  declare<T>(): {
    type<const D>(
      definition: D & ([Out<D, $>, T] extends [T, Out<D, $>] ? unknown : never),
    ): Type<T, In<D, $>, $>;
  };
  unit<const V>(value: V): Type<V, V, $>;
  enumerated<const V extends readonly unknown[]>(...values: V): Type<V[number], V[number], $>;
  enumeration<const V extends readonly unknown[]>(values: V): Type<V[number], V[number], $>;
  /** The values of an object, or of a TypeScript enum. */
  valueOf<const E extends object>(members: E): Type<E[keyof E], E[keyof E], $>;
  instanceOf<T>(constructor: abstract new (...args: never[]) => T): Type<T, T, $>;
  or<const D extends readonly unknown[]>(...branches: D): Type<Out<D[number], $>, In<D[number], $>, $>;
  union<const D extends readonly unknown[]>(branches: D): Type<Out<D[number], $>, In<D[number], $>, $>;
  and<const D extends readonly unknown[]>(...parts: D): Type<All<D, $, "out">, All<D, $, "in">, $>;
  merge<const D extends readonly unknown[]>(...objects: D): Type<Laid<D, $, "out">, Laid<D, $, "in">, $>;
  readonly pipe: Pipe<unknown, unknown, $>;
  tuple<const D extends readonly unknown[]>(elements: D): TypeOf<D, $>;
  array<const D>(item: Checked<D, $>): Type<Out<D, $>[], In<D, $>[], $>;
  record<const K, const V>(
    key: K,
    value: V,
  ): Type<Record<Out<K, $> & string, Out<V, $>>, Record<In<K, $> & string, In<V, $>>, $>;
  readonly scope: typeof scope;
  /** A scope's exports. */
  module<const Aliases extends object>(aliases: Aliases, options?: ScopeOptions): Exports<Aliases>;
  readonly generic: DefineGeneric<$>;
  readonly match: Match<$>;
  /** `type.fn("string", "number?", ":", "string")(implementation)` checks the arguments and the result. */
  readonly fn: Fn<$>;
  /** Checks as `definition` does, and exports as `jsonSchema`. It refuses a schema that converts. */
  withJsonSchema<const D>(definition: Checked<D, $>, jsonSchema: object | boolean): TypeOf<D, $>;
  readonly fromJsonSchema: typeof fromJsonSchema;
}

/** A numeric enum also maps each number back to its name, which is not one of its values. */
export function enumValues(members: Record<string, unknown>): unknown[] {
  const isReverse = ([key, name]: [string, unknown]) =>
    typeof name === "string" && typeof members[name] === "number" && String(members[name]) === key;
  return Object.entries(members)
    .filter((entry) => !isReverse(entry))
    .map(([, value]) => value);
}

const keywords = withKeywords({}) as BuiltIns;

/** What is the same on every scope's `type`. */
const shared: object = Object.defineProperties(withKeywords(Object.create(Object.getPrototypeOf(typeIn))), {
  errors: { value: TypeErrors },
  keywords: { value: keywords },
  arrayIndex: { get: () => keywords.Array.index },
  // This module and that of `scope` import each other, so either may be loaded first.
  scope: { get: () => scope },
  module: { value: (aliases: object, options?: ScopeOptions) => scope(aliases, options).export() },
  fromJsonSchema: { value: fromJsonSchema },
});

/** The `type` of the scope `home`. */
export function typeIn(home: AliasList | undefined): TypeFunction {
  const raw = (definition: unknown): Built => schemaOf(define(definition, home?.built()));
  const enumeration = (values: readonly unknown[]) => raw(["===", ...values]);
  const union = (branches: readonly unknown[]) => schemaOf(defineUnion(branches, home?.built()));
  const checkedFunction = (...parts: unknown[]) => defineFn(home, parts);

  function build(...parts: unknown[]): unknown {
    if (parts.length === 1) return raw(parts[0]);
    if (parts.length === 0) throw new DefinitionError("`type` needs a definition");
    return isSignature(parts[0]) ? defineGeneric(home, parts) : raw(parts);
  }

  return Object.assign(Object.setPrototypeOf(build, shared), {
    raw,
    define: (definition: unknown) => definition,
    declare: () => ({ type: raw }),
    unit: (value: unknown) => enumeration([value]),
    enumerated: (...values: unknown[]) => enumeration(values),
    enumeration,
    valueOf: (members: Record<string, unknown>) => enumeration(enumValues(members)),
    instanceOf: (constructor: unknown) => raw(["instanceof", constructor]),
    or: (...branches: unknown[]) => union(branches),
    union,
    and: (...parts: unknown[]) => parts.reduce((all: Type, part) => all.and(part), raw("unknown")),
    merge: (...objects: unknown[]) => objects.reduce((all: Type, object) => all.merge(object), raw("object")),
    pipe: (...stages: [never]) => raw("unknown").pipe(...stages),
    tuple: raw,
    array: (item: unknown) => raw([item, "[]"]),
    record: (key: unknown, value: unknown) => raw(keywords.Record(raw(key), raw(value))),
    generic: (...parts: unknown[]) => defineGeneric(home, parts),
    match: matchIn(home),
    fn: Object.assign(checkedFunction, { raw: checkedFunction }),
    withJsonSchema: (definition: unknown, json: unknown) =>
      schemaOf(derive(define(definition, home?.built()), "withJsonSchema", () => stringify(json))),
  });
}

/**
 * Builds a schema from a definition.
 *
 * ```ts
 * const Forecast = type({ city: "string > 0", days: "1 <= number.integer <= 14 = 3" });
 * ```
 */
export const type: TypeFunction = withQuickProperties(typeIn(undefined));

/**
 * Builds a function that runs the handler of the first case which its argument fits.
 *
 * ```ts
 * const size = match({ "string | Array": (it) => it.length, number: (it) => it, default: "assert" });
 * ```
 */
export const match: Match = type.match;

export declare namespace type {
  export type errors = TypeErrors;
  /** The type of a definition's output. */
  export type infer<D> = TypeOf<D>["infer"];
}
