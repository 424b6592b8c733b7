/** The static type of a schema. `methods.ts` has what runs. */

import type { Context, Wording } from "./callback.js";
import type { TypeErrors } from "./errors.js";
import type { ExportOptions } from "./export.js";
import type {
  Checked,
  Converted,
  Flat,
  Infer,
  Inferred,
  Meet,
  Merged,
  NoAliases,
} from "./infer/definition.js";
import type { JsonObject } from "./json.js";
import type { GenericOf } from "./generic.js";
import type { FactKind, Selection, SelectMethod, Selector } from "./select.js";
import type { Standard } from "./standard.js";

type Out<D, $> = Infer<D, $ & { this: D }, "out">;
type In<D, $> = Infer<D, $ & { this: D }, "in">;

/** The schema that a definition builds. */
export type TypeOf<D, $ = NoAliases> = Type<Out<D, $>, In<D, $>, $>;

/**
 * `Result`, once `D` is known. The compiler puts off a generic call that is declared to give something callable, so in
 * `tool({ schema: type(…), run: (value) => … })` it would learn the schema's type too late for `value`.
 */
type Given<D, Result> = [D] extends [never] ? never : Result;

/** `type`, or a scope's. */
export interface Define<$> {
  <const D>(definition: Checked<D, $>): Given<D, TypeOf<D, $>>;
  <const Signature extends `<${string}>`, const Body>(
    signature: Signature,
    body: Body,
  ): Given<Signature, GenericOf<Signature, Body, $>>;
  /** Several arguments are one array: `type("string", "|", "number")`. */
  <const D extends readonly [unknown, unknown, ...unknown[]]>(...definition: D): Given<D, TypeOf<D, $>>;
}

/** What `configure` can say of a value. */
export interface Notes extends Wording {
  /** Tells the model what the value is, and follows "must be" in its errors. */
  readonly description?: string;
  readonly title?: string;
  readonly examples?: readonly unknown[];
  readonly deprecated?: boolean;
  /** Other names under which `parse` takes the property. */
  readonly aliases?: readonly string[];
}

/** The limits past which input is refused. */
export interface Limits {
  /** The most bytes of text: 64 MiB by default. */
  readonly inputBytes?: number;
  /** How deep a value may nest: 128 by default, and at most 512. */
  readonly depth?: number;
  /** The most errors in one refusal: 100 by default. */
  readonly errors?: number;
}

/** A declared key of an object. */
export interface Property {
  readonly key: string;
  readonly kind: "required" | "optional";
  readonly value: Type;
  readonly default?: unknown;
}

export type Policy = "ignore" | "reject" | "delete";
type Stage<From, To> = ((value: From, context: Context) => To) | Inferred<To, unknown>;
type Instant = Date | string | number;
type Keys<T> = (T extends unknown ? keyof T : never) & (string | symbol);
type Picked<T, K> = T extends unknown ? Flat<Pick<T, K & keyof T>> : never;
type Omitted<T, K extends PropertyKey> = T extends unknown ? Flat<Omit<T, K>> : never;
type At<T, Path> = Path extends readonly [infer Key, ...infer Rest] ? At<Member<T, Key>, Rest> : T;
type Member<T, Key> =
  Key extends Inferred<infer Names, unknown>
    ? Member<T, Names>
    : T extends readonly unknown[]
      ? Key extends keyof T
        ? T[Key]
        : T[number]
      : T[Key & keyof T];
type Step = PropertyKey | Inferred<PropertyKey, unknown>;

export interface Pipe<O, I, $> {
  <A>(a: Stage<O, A>): Type<Converted<A>, I, $>;
  <A, B>(a: Stage<O, A>, b: Stage<Converted<A>, B>): Type<Converted<B>, I, $>;
  <A, B, C>(a: Stage<O, A>, b: Stage<Converted<A>, B>, c: Stage<Converted<B>, C>): Type<Converted<C>, I, $>;
  <A, B, C, D>(
    a: Stage<O, A>,
    b: Stage<Converted<A>, B>,
    c: Stage<Converted<B>, C>,
    d: Stage<Converted<C>, D>,
  ): Type<Converted<D>, I, $>;
}

// The variance is stated because the compiler cannot work it out through the inference types. Only a
// directive in this form survives into the declaration file.
/** A schema that takes `I` and gives `O`. No method changes it, and running it never changes the input. */
/** @ts-ignore */
export interface Type<out O = unknown, out I = O, $ = NoAliases> extends Inferred<O, I> {
  /** The output, or the errors. */
  (value: unknown): O | TypeErrors;
  /** The output. It throws a `TraversalError`. */
  readonly assert: (value: unknown) => O;
  /** `assert`, for an input whose static type is known. */
  from(value: I): O;
  /** Whether it is a valid input. No conversion or default runs, nor any rule on what they give. */
  readonly allows: (value: unknown) => value is I;
  readonly "~standard": Standard<I, O>;

  or<const D>(other: Checked<D, $>): Type<O | Out<D, $>, I | In<D, $>, $>;
  and<const D>(other: Checked<D, $>): Type<Meet<O, Out<D, $>, I, In<D, $>>, I & In<D, $>, $>;
  array(): Type<O[], I[], $>;
  /** A property or an element that may be absent. */
  optional(): readonly [this, "?"];
  /** A property or an element with a default, which is an input. A function makes a new one each time. */
  default(value: I | (() => I)): readonly [this, "=", unknown];
  describe(description: string): Type<O, I, $>;
  /** With a selector, the notes go on each part that has what it selects. */
  configure<Kind extends FactKind = FactKind>(
    notes: Notes | string,
    selector?: Selector<Kind, SelectMethod>,
  ): Type<O, I, $>;
  /** The same schema with other limits, which hold where it is the root. */
  withLimits(limits: Limits): Type<O, I, $>;

  atLeast(limit: number): Type<O, I, $>;
  atMost(limit: number): Type<O, I, $>;
  moreThan(limit: number): Type<O, I, $>;
  lessThan(limit: number): Type<O, I, $>;
  divisibleBy(divisor: number): Type<O, I, $>;
  positive(): Type<O, I, $>;
  negative(): Type<O, I, $>;
  nonNegative(): Type<O, I, $>;
  nonPositive(): Type<O, I, $>;

  atLeastLength(limit: number): Type<O, I, $>;
  atMostLength(limit: number): Type<O, I, $>;
  moreThanLength(limit: number): Type<O, I, $>;
  lessThanLength(limit: number): Type<O, I, $>;
  exactlyLength(length: number): Type<O, I, $>;
  matching(pattern: RegExp | string): Type<O, I, $>;

  atOrAfter(limit: Instant): Type<O, I, $>;
  atOrBefore(limit: Instant): Type<O, I, $>;
  laterThan(limit: Instant): Type<O, I, $>;
  earlierThan(limit: Instant): Type<O, I, $>;

  /** Runs functions or schemas on the output. In `pipe.try`, an exception becomes an error. */
  readonly pipe: Pipe<O, I, $> & { readonly try: Pipe<O, I, $> };
  /** Runs a definition on the output. */
  to<const D>(next: Checked<D, $>): Type<Out<D, $>, I, $>;
  /** Tests the output so far. */
  narrow<Narrowed extends O>(
    predicate: (value: O, context: Context) => value is Narrowed,
  ): Type<Narrowed, I, $>;
  narrow(predicate: (value: O, context: Context) => boolean): Type<O, I, $>;
  /** Tests the input, before any conversion. */
  filter(predicate: (value: I, context: Context) => boolean): Type<O, I, $>;

  pick<K extends Keys<O>>(...keys: K[]): Type<Picked<O, K>, Picked<I, K>, $>;
  omit<K extends Keys<O>>(...keys: K[]): Type<Omitted<O, K>, Omitted<I, K>, $>;
  partial(): Type<Flat<Partial<O>>, Flat<Partial<I>>, $>;
  required(): Type<Flat<Required<O>>, Flat<Required<I>>, $>;
  merge<const D>(other: Checked<D, $>): Type<Merged<O, Out<D, $>>, Merged<I, In<D, $>>, $>;
  /** The object whose properties are what `change` makes of each: one, several or none. */
  map(
    change: (property: Property) => Mapped | readonly Mapped[],
  ): Type<Record<string, unknown>, Record<string, unknown>, $>;
  keyof(): Type<keyof O, keyof O, $>;
  get<const Path extends readonly [keyof O | `${number}` | Inferred<PropertyKey, unknown>, ...Step[]]>(
    ...path: Path
  ): Type<At<O, Path>, At<I, Path>, $>;
  readonly props: readonly Property[];
  onUndeclaredKey(policy: Policy): Type<O, I, $>;
  onDeepUndeclaredKey(policy: Policy): Type<O, I, $>;

  /** Whether the rules show that `other` takes every input that this does. */
  extends<const D>(other: Checked<D, $>): boolean;
  equals<const D>(other: Checked<D, $>): boolean;
  overlaps<const D>(other: Checked<D, $>): boolean;
  /** This schema, if it extends `other`. */
  ifExtends<const D>(other: Checked<D, $>): Type<Out<D, $>, In<D, $>, $> | undefined;
  ifEquals<const D>(other: Checked<D, $>): Type<Out<D, $>, In<D, $>, $> | undefined;
  /** What `change` makes of each branch of a union, and of each literal; or what `join` makes of those. */
  distribute<Changed, Joined = Changed[]>(
    change: (branch: Type<O, I, $>, index: number, branches: readonly Type<O, I, $>[]) => Changed,
    join?: (changed: Changed[]) => Joined,
  ): Joined;
  /** What the schema says, at any depth: its types, literals, limits, keys and so on. */
  select<Kind extends FactKind = FactKind, Method extends SelectMethod = "filter">(
    selector: Selector<Kind, Method>,
  ): Selection<Kind, Method>;
  extract<const D>(other: Checked<D, $>): Type<Extract<O, Out<D, $>>, Extract<I, In<D, $>>, $>;
  exclude<const D>(other: Checked<D, $>): Type<Exclude<O, Out<D, $>>, Exclude<I, In<D, $>>, $>;

  readonly in: Type<I, I, $>;
  readonly out: Type<O, O, $>;
  /** Its definition as text, with objects and tuples written as in TypeScript. */
  readonly expression: string;
  readonly description: string;
  /** What `toJsonSchema()` gives. */
  readonly json: unknown;
  toJsonSchema(options?: ExportOptions): JsonObject;

  brand<const Name extends string>(name: Name): Type<O & { readonly "~brand": Name }, I, $>;
  as<T>(): Type<T, T, $>;
  readonly(): Type<Readonly<O>, I, $>;
}

type Mapped = Pick<Property, "key" | "value"> & Partial<Property>;
