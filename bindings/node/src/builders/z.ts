/** The builders of `callpact/zod`. */

import type { Context } from "../callback.js";
import { TypeErrors } from "../errors.js";
import { DefinitionError } from "../faults.js";
import type { Policy } from "../surface.js";
import { enumValues, fromJsonSchema } from "../type.js";
import { arrayPart, coerced, intersectionPart, partOf, schemaFor, shapeOf } from "./zod-methods.js";
import {
  built,
  converting,
  leaf,
  literals,
  objectPart,
  once,
  orElse,
  type ZodPart,
  unionPart,
} from "./zod-parts.js";
import type {
  Elements,
  input,
  Message,
  Open,
  output,
  Some,
  ZodArray,
  ZodEnum,
  ZodNullable,
  ZodNumber,
  ZodObject,
  ZodOptional,
  ZodString,
  ZodType,
} from "./zod-surface.js";

export { IssuesError as ZodError } from "./deferred.js";
export type { Issue as ZodIssue } from "./deferred.js";
export type {
  input,
  IssueContext as RefinementCtx,
  output,
  output as infer,
  ZodArray,
  ZodDefault,
  ZodEnum,
  ZodNullable,
  ZodNumber,
  ZodObject,
  ZodOptional,
  ZodString,
  ZodType,
} from "./zod-surface.js";

type Literal = string | number | boolean | bigint | null | undefined;
type OneOf<Options extends readonly Some[]> = ZodType<output<Options[number]>, input<Options[number]>>;

/** What a transform returns after `addIssue`. */
export const NEVER = undefined as never;

export const string = (): ZodString => schemaFor(leaf("string"));
export const number = (): ZodNumber => schemaFor(leaf("number"));
export const boolean = (): ZodType<boolean> => schemaFor(leaf("boolean"));
export const bigint = (): ZodType<bigint> => schemaFor(leaf("bigint"));
export const date = (): ZodType<Date> => schemaFor({ ...leaf("date", "Date"), domains: ["date"] });
export const unknown = (): ZodType => schemaFor(leaf("unknown"));
// oxlint-disable-next-line typescript/no-explicit-any
export const any = (): ZodType<any> => schemaFor(leaf("unknown"));
export const never = (): ZodType<never> => schemaFor(leaf("never"));
const nullType = (): ZodType<null> => schemaFor(leaf("null"));
const undefinedType = (): ZodType<undefined> => schemaFor(leaf("undefined"));

export const int = (message?: Message): ZodNumber => number().int(message);
export const email = (message?: Message): ZodString => string().email(message);
export const url = (message?: Message): ZodString => string().url(message);
export const uuid = (message?: Message): ZodString => string().uuid(message);
export const iso = {
  date: (message?: Message): ZodString => string().date(message),
  datetime: (message?: Message): ZodString => string().datetime(message),
};

/** Converts with `String`, `Number` and so on before checking. For a model's output, `parse` is more careful. */
export const coerce = {
  string: (): ZodString<unknown> => coerced("string", String),
  number: (): ZodNumber<unknown> => coerced("number", Number),
  boolean: (): ZodType<boolean, unknown> => coerced("boolean", Boolean),
  bigint: (): ZodType<bigint, unknown> => coerced("bigint", BigInt),
  date: (): ZodType<Date, unknown> => coerced("date", (value) => new Date(value), "Date"),
};

export function literal<const T extends Literal>(value: T | readonly T[]): ZodType<T> {
  return schemaFor(literals(Array.isArray(value) ? value : [value]));
}

function enumType<const T extends string>(values: readonly T[]): ZodEnum<T>;
function enumType<const E extends Readonly<Record<string, string | number>>>(members: E): ZodEnum<E[keyof E]>;
function enumType(values: readonly string[] | Record<string, unknown>): unknown {
  return schemaFor(
    literals(Array.isArray(values) ? [...values] : enumValues(values as Record<string, unknown>)),
  );
}

export { enumType as enum, nullType as null, undefinedType as undefined };

export const array = <S extends Some>(item: S): ZodArray<S> => schemaFor(arrayPart(partOf(item)));
export const optional = <S extends Some>(schema: S): ZodOptional<S> =>
  schemaFor(orElse(partOf(schema), "undefined"));
export const nullable = <S extends Some>(schema: S): ZodNullable<S> =>
  schemaFor(orElse(partOf(schema), "null"));

const objectWith = (shape: object, rest: Policy) => schemaFor(objectPart({ shape: shapeOf(shape), rest }));

/** An object that deletes undeclared keys. A getter in `shape` may refer to the object itself. */
export const object = <S extends object>(shape: S): ZodObject<S> => objectWith(shape, "delete");
export const strictObject = <S extends object>(shape: S): ZodObject<S> => objectWith(shape, "reject");
export const looseObject = <S extends object>(shape: S): ZodObject<S, Open> => objectWith(shape, "ignore");

/** A map. If `key` is an enum, each of its values is a required key. */
export function record<V extends Some>(
  value: V,
): ZodType<Record<string, output<V>>, Record<string, input<V>>>;
export function record<K extends Some, V extends Some>(
  key: K,
  value: V,
): ZodType<Record<output<K> & string, output<V>>, Record<input<K> & string, input<V>>>;
export function record(first: Some, second?: Some): unknown {
  const [key, value] = second ? [partOf(first), partOf(second)] : [leaf("string"), partOf(first)];
  if (key.values) {
    const shape = Object.fromEntries(key.values.map((name) => [String(name), value]));
    return schemaFor({ ...objectPart({ shape: () => shape, rest: "reject" }), kind: "record" });
  }
  if (key.kind !== "string" || !key.isPlain)
    throw new DefinitionError("a record's key must be an enum, or a string that is not converted");
  const write: ZodPart["write"] = (assembly) => {
    const map = { "[string]": assembly.of(value) };
    if (assembly.of(key) === "string") return map;
    // The export leaves out the key's refinements, which the step then runs.
    const propertyNames = built(key).toJsonSchema();
    const named = [map, "&", fromJsonSchema({ type: "object", propertyNames }, { formats: false })];
    return assembly.step(named, ":", (entries: object, context: Context) =>
      Object.keys(entries).every(
        (name) =>
          !(built(key)(name) instanceof TypeErrors) ||
          context.reject({ expected: `under a key that is ${built(key).description}`, relativePath: [name] }),
      ),
    );
  };
  return schemaFor({ kind: "record", domains: ["object"], write });
}

export function tuple<const Items extends readonly Some[]>(
  items: Items,
): ZodType<Elements<Items, "infer">, Elements<Items, "inferIn">>;
export function tuple<const Items extends readonly Some[], Rest extends Some>(
  items: Items,
  rest: Rest,
): ZodType<
  [...Elements<Items, "infer">, ...output<Rest>[]],
  [...Elements<Items, "inferIn">, ...input<Rest>[]]
>;
export function tuple(items: readonly Some[], rest?: Some): unknown {
  const [fixed, more] = [items.map(partOf), rest && arrayPart(partOf(rest))];
  const lastRequired = fixed.findLastIndex((part) => part.absent === undefined);
  const write: ZodPart["write"] = (assembly) => [
    ...fixed.map((part, at) => (at > lastRequired ? assembly.member(part) : assembly.of(part))),
    ...(more ? ["...", assembly.of(more)] : []),
  ];
  return schemaFor({ kind: "tuple", domains: ["array"], write });
}

/** The first option that takes a value gives the output. */
export function union<const Options extends readonly Some[]>(options: Options): OneOf<Options> {
  return schemaFor(unionPart(options.map(partOf)));
}

/** A union of objects that `tag` tells apart. Any such union reports the errors of the tag's option alone. */
export function discriminatedUnion<const Options extends readonly Some[]>(
  tag: string,
  options: Options,
): OneOf<Options> {
  const part = unionPart(options.map(partOf));
  const write: ZodPart["write"] = (assembly) => {
    const at = options
      .map(partOf)
      .findIndex((option) => option.object && !Object.hasOwn(option.object.shape(), tag));
    if (at >= 0) throw new DefinitionError(`every option must have the key \`${tag}\``, [at]);
    return part.write(assembly);
  };
  return schemaFor({ ...part, write });
}

export function intersection<A extends Some, B extends Some>(
  a: A,
  b: B,
): ZodType<output<A> & output<B>, input<A> & input<B>> {
  return schemaFor(intersectionPart(partOf(a), partOf(b)));
}

/** A schema that is defined later, or that holds this one. */
export function lazy<S extends Some>(get: () => S): ZodType<output<S>, input<S>> {
  const later = once(() => partOf(get()));
  return schemaFor({ kind: "lazy", later, write: (assembly) => assembly.of(later()) });
}

/** Runs `convert` on any value, and then `schema` on what it gives. A model must write what `schema` takes. */
export function preprocess<S extends Some>(
  convert: (value: unknown) => unknown,
  schema: S,
): ZodType<output<S>, unknown> {
  const part = partOf(schema);
  const run = (value: unknown) => convert(value);
  const head: ZodPart["write"] = (it) => {
    if (it.form === "direct") return converting(part, run)(it);
    // A model is shown what the function must give, and the function gets what the model sent.
    const isShown = it.form === "shown" || it.form === "stored";
    return it.step(isShown ? it.inputs.of(part) : "unknown", "=>", run);
  };
  const write: ZodPart["write"] = (assembly) => {
    assembly.traits.hasSteps = assembly.traits.preprocesses = true;
    return assembly.step(head(assembly), "|>", assembly.of(part));
  };
  return schemaFor({ kind: "pipe", write, absent: part.absent && "runs", make: part.make });
}
