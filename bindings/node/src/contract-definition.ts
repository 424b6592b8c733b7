/** The types of a contract that is written in JavaScript, and what is inferred from one. */

import type { Json } from "./json.js";
import type { Input, SchemaLike } from "./resolve.js";

/** A function that a contract calls. It gets and gives JSON data, and must always give the same for the same. */
export type ContractFunction = (value: never) => unknown;

type Count<N, Seen extends unknown[] = []> = Seen["length"] extends N ? Seen : Count<N, [...Seen, unknown]>;
type Smaller<N> = N extends number
  ? keyof Count<N> extends infer K
    ? K extends `${infer M extends number}`
      ? M
      : never
    : never
  : never;
type IsUncountable<Numbers> =
  `${Numbers & number}` extends `${string}${infer _}${infer _}${infer _}${infer _}` ? true : false;

/** The type of the newest version, where the versions are known and small enough to count. */
export type Newest<Versions> = number extends keyof Versions
  ? Versions[number & keyof Versions]
  : IsUncountable<keyof Versions> extends true
    ? Versions[keyof Versions]
    : Versions[Exclude<keyof Versions, Smaller<keyof Versions>>];

/** The type of the version before `N`, as far as that is known. */
type Before<Versions, N> = number extends N
  ? unknown
  : true extends IsUncountable<N>
    ? unknown
    : Newest<Pick<Versions, Smaller<N> & keyof Versions>>;

/** A key as a number. One that is inferred from an object literal is a string. */
type Numbered<Key> = Key extends `${infer N extends number}` ? N : Key;

/** The type of each version's values, given its schema. */
export type VersionsOf<Schemas> = { -readonly [N in keyof Schemas as Numbered<N>]: Input<Schemas[N]> };

type ResultOf<Decision> = Decision extends (value: never) => infer Result
  ? Result
  : Decision extends { readonly call: infer Called }
    ? ResultOf<Called>
    : Json;

/** The type of each decision. That of an expression is not known. */
export type DecisionsOf<Rules> = { -readonly [Name in keyof Rules]: ResultOf<Rules[Name]> };

/**
 * A function of a value. It may say that its value has a narrower type, as it has once defaults are filled. That is
 * why it is written as a method.
 */
type FunctionOf<Value, Result> = { run(value: Value): Result }["run"];

/**
 * What a function may give for a value of the type `T`. TypeScript infers `number` for `urgent ? 3 : 1`, so literals
 * are left to the check at run time. A contract's values are JSON, so a date may be its text.
 */
type Given<T> = T extends string
  ? string
  : T extends number | bigint
    ? number | bigint
    : T extends boolean
      ? boolean
      : T extends Date
        ? Date | string
        : T extends readonly (infer Item)[]
          ? readonly Given<Item>[]
          : T extends object
            ? { readonly [Key in keyof T]: Given<T[Key]> }
            : T;

interface StepSettings {
  readonly when?: Readonly<Record<string, Json | readonly Json[]>>;
  readonly name?: string;
  readonly otherwise?: "review";
}

type Pairs = readonly (readonly [Json, Json])[];
type Scalar = "integer" | "number" | "string";

interface StepBodies {
  move: { from: string; to: string };
  map: { at: string; pairs: Pairs; back?: Pairs };
  add: { at: string; value?: Json };
  drop: { at: string; restore?: Json };
  wrap: { at: string; key?: string };
  unwrap: { at: string; key?: string };
  convert: { at: string; to: Scalar; from?: Scalar; scale?: number };
  compute: { at: string; expr: string; back?: string | readonly Step[] };
  call: {
    function: string | ContractFunction;
    at?: string;
    reads?: readonly string[];
    back?: string | ContractFunction | readonly Step[];
  };
  hole: { decide: string; at?: string; candidates?: Json };
}

/** One step of a migration, as in a contract file. */
export type Step = StepSettings &
  (
    | {
        [Kind in keyof StepBodies]: { readonly [Key in Kind]: Readonly<StepBodies[Kind]> & StepSettings };
      }[keyof StepBodies]
    | { readonly hole: string }
  );

/** One version, whose `Schema` follows a version with values of the type `Older`. */
export interface VersionDefinition<Schema = SchemaLike | string, Older = unknown> {
  readonly schema?: Schema;
  readonly def?: unknown;
  readonly scope?: object;
  readonly description?: string;
  readonly prompt?: string;
  /** The way from the version before: steps as in a contract file, or a function of the whole value. */
  readonly migrate?: readonly (Step | ContractFunction)[] | FunctionOf<Older, NoInfer<Given<Input<Schema>>>>;
  /** The way back: steps, or a function if `migrate` is one. */
  readonly back?: readonly Step[] | FunctionOf<NoInfer<Input<Schema>>, Given<Older>>;
  /** What the gate is to pass without a proof. */
  readonly accept?: readonly string[];
  readonly otherwise?: "review";
}

type Rule<Value> =
  | string
  | FunctionOf<Value, unknown>
  | { readonly call: string | FunctionOf<Value, unknown>; readonly reads?: readonly string[] };

/** Invariants or decisions by name. Each is an expression, or a function of the newest version's value. */
export type RulesFor<Schemas> = Readonly<Record<string, Rule<Newest<VersionsOf<Schemas>>>>>;

/** A contract file's content, in which schemas, steps, invariants and decisions may be JavaScript. */
export interface ContractDefinition<
  Schemas = Record<number, SchemaLike | string>,
  Decisions = RulesFor<Schemas>,
> {
  readonly contract: string;
  readonly description?: string;
  readonly version_key?: string;
  readonly write?: number;
  readonly sensitive?: readonly string[];
  readonly destructive?: boolean;
  readonly versions: {
    readonly [N in keyof Schemas]: VersionDefinition<
      Schemas[N],
      NoInfer<Before<VersionsOf<Schemas>, Numbered<N>>>
    >;
  };
  readonly invariants?: NoInfer<RulesFor<Schemas>>;
  readonly decisions?: Decisions;
}
