/** The static types of Zod-style schemas. */

import type { Path, TypeErrors } from "../errors.js";
import type { Flat, Inferred } from "../infer/definition.js";
import type { Notes, Type } from "../surface.js";
import type { Parsing } from "./deferred.js";

/** Other words for the error of one rule. */
export type Message = string | { readonly message?: string; readonly error?: string };
export type RefineOptions = string | (Exclude<Message, string> & { readonly path?: Path });

export interface IssueContext {
  addIssue(issue: string | { code?: string; message?: string | undefined; path?: Path | undefined }): void;
}

/** Any schema, by its types alone, so that a getter in a shape can name its own object. */
export type Some = Inferred<unknown, unknown>;
export type Shape = Readonly<Record<string, Some>>;
export type output<S extends Some> = S["infer"];
export type input<S extends Some> = S["inferIn"];

/** Marks the sides on which a key may be absent. */
export interface Absent<Side extends "infer" | "inferIn"> {
  readonly "~absent": Record<Side, true>;
}
type AbsenceOf<S> = S extends { readonly "~absent": infer Sides } ? { readonly "~absent": Sides } : unknown;
type AbsentInput<S> = S extends Absent<"inferIn"> ? Absent<"inferIn"> : unknown;

type Side<S, Io extends "infer" | "inferIn"> = Flat<
  { -readonly [K in keyof S as S[K] extends Absent<Io> ? never : K]: S[K][Io & keyof S[K]] } & {
    -readonly [K in keyof S as S[K] extends Absent<Io> ? K : never]?: S[K][Io & keyof S[K]];
  }
>;

export type Elements<Items, Io extends "infer" | "inferIn"> = Items extends readonly [
  ...infer Head,
  infer Last extends Some & Absent<Io>,
]
  ? [...Elements<Head, Io>, Last[Io]?]
  : { -readonly [K in keyof Items]: Items[K][Io & keyof Items[K]] };

export interface ZodType<out O = unknown, out I = O>
  extends Inferred<O, I>, Parsing<O>, Pick<Type<O, I>, "~standard" | "assert" | "allows" | "toJsonSchema"> {
  /** The output, or the errors. */
  (value: unknown): O | TypeErrors;
  optional(): ZodOptional<this>;
  nullable(): ZodNullable<this>;
  nullish(): ZodOptional<ZodNullable<this>>;
  /** What an absent or `undefined` value gives. */
  default(value: Exclude<O, undefined> | (() => Exclude<O, undefined>)): ZodDefault<this>;
  /** What a refused value gives. */
  catch(value: O | (() => O)): ZodType<O, I>;
  describe(description: string): this;
  meta(notes: Notes): this;
  array(): ZodArray<this>;
  or<S extends Some>(other: S): ZodType<O | output<S>, I | input<S>>;
  and<S extends Some>(other: S): ZodType<O & output<S>, I & input<S>>;
  refine(test: (value: O) => unknown, options?: RefineOptions): this;
  superRefine(check: (value: O, context: IssueContext) => void): this;
  transform<T>(convert: (value: O, context: IssueContext) => T): ZodType<T, I> & AbsentInput<this>;
  pipe<S extends Some>(next: S): ZodType<output<S>, I> & AbsentInput<this>;
}

export interface Wrapper<S extends Some, O, I> extends ZodType<O, I> {
  unwrap(): S;
}

export interface ZodOptional<S extends Some>
  extends Wrapper<S, output<S> | undefined, input<S> | undefined>, Absent<"infer" | "inferIn"> {}
export interface ZodDefault<S extends Some>
  extends Wrapper<S, Exclude<output<S>, undefined>, input<S> | undefined>, Absent<"inferIn"> {}
export type ZodNullable<S extends Some> = Wrapper<S, output<S> | null, input<S> | null> & AbsenceOf<S>;

export interface Sized {
  min(length: number, message?: Message): this;
  max(length: number, message?: Message): this;
  length(length: number, message?: Message): this;
  nonempty(message?: Message): this;
}

export interface ZodString<I = string> extends ZodType<string, I>, Sized {
  regex(pattern: RegExp, message?: Message): this;
  startsWith(text: string, message?: Message): this;
  endsWith(text: string, message?: Message): this;
  includes(text: string, message?: Message): this;
  email(message?: Message): this;
  url(message?: Message): this;
  uuid(message?: Message): this;
  date(message?: Message): this;
  /** A time in UTC, with seconds. */
  datetime(message?: Message): this;
  trim(): this;
  toLowerCase(): this;
  toUpperCase(): this;
}

export interface ZodNumber<I = number> extends ZodType<number, I> {
  min(limit: number, message?: Message): this;
  max(limit: number, message?: Message): this;
  gt(limit: number, message?: Message): this;
  gte(limit: number, message?: Message): this;
  lt(limit: number, message?: Message): this;
  lte(limit: number, message?: Message): this;
  multipleOf(divisor: number, message?: Message): this;
  int(message?: Message): this;
  positive(message?: Message): this;
  negative(message?: Message): this;
  nonnegative(message?: Message): this;
  nonpositive(message?: Message): this;
}

export interface ZodArray<S extends Some> extends Wrapper<S, output<S>[], input<S>[]>, Sized {}

export interface ZodEnum<T> extends ZodType<T> {
  readonly options: readonly T[];
}

type Mask<S> = { readonly [K in keyof S]?: true };
type Extended<S, More> = Flat<Omit<S, keyof More> & More>;
type Unwrapped<S> = S extends ZodOptional<infer Inner> ? Inner : S;
export type Open = Record<string, unknown>;

/** `Rest` is the type of its undeclared keys. */
export interface ZodObject<S = Shape, Rest = unknown> extends ZodType<
  Side<S, "infer"> & Rest,
  Side<S, "inferIn"> & Rest
> {
  readonly shape: S;
  /** Refuses undeclared keys. */
  strict(): ZodObject<S>;
  /** Deletes undeclared keys, as by default. */
  strip(): ZodObject<S>;
  /** Keeps undeclared keys. */
  passthrough(): ZodObject<S, Open>;
  loose(): ZodObject<S, Open>;
  catchall<R extends Some>(rest: R): ZodObject<S, Record<string, output<R>>>;
  extend<More extends Shape>(shape: More): ZodObject<Extended<S, More>, Rest>;
  merge<More, R>(other: ZodObject<More, R>): ZodObject<Extended<S, More>, R>;
  pick<M extends Mask<S>>(mask: M): ZodObject<Flat<Pick<S, keyof M & keyof S>>, Rest>;
  omit<M extends Mask<S>>(mask: M): ZodObject<Flat<Omit<S, keyof M>>, Rest>;
  partial<M extends Mask<S> = Mask<S>>(
    mask?: M,
  ): ZodObject<{ [K in keyof S]: K extends keyof M ? ZodOptional<S[K] & Some> : S[K] }, Rest>;
  required<M extends Mask<S> = Mask<S>>(
    mask?: M,
  ): ZodObject<{ [K in keyof S]: K extends keyof M ? Unwrapped<S[K]> : S[K] }, Rest>;
  keyof(): ZodEnum<keyof S & string>;
}
