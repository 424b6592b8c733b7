/** The static type of a definition. `$` holds the aliases in scope, and `Io` picks the input or the output. */

import type { Keyword, KeywordType } from "../keywords.js";
import type {
  Both,
  Call,
  Exactly,
  Expression,
  KeyOf,
  List,
  Mistake,
  Name,
  Piped,
  Trim,
  Word,
} from "./expression.js";

export type Side = "in" | "out";
export type NoAliases = Record<never, never>;

/** Anything whose static types are known already. */
export interface Inferred<Out, In = Out> {
  /** The type of the output. It has no value at run time. */
  readonly infer: Out;
  /** The type of the input. It has no value at run time. */
  readonly inferIn: In;
  readonly "~callpact": true;
}

/** What the compiler knows of a generic: its parameters, its body, and the aliases that the body uses. */
export interface GenericParts<Names, Body, $> {
  /** It has no value at run time. */
  readonly "~generic": readonly [Names, Body, $];
}

declare const members: unique symbol;
/** What a scope has exported. In another scope, its members are reached as `name.member`. */
export type Module<Members> = Members & { readonly [members]: Members };

export type Flat<T> = { [K in keyof T]: T[K] } & {};
export type Merged<A, B> = Flat<{ [K in keyof A as K extends keyof B ? never : K]: A[K] } & B>;

export type Infer<D, $, Io extends Side> = unknown extends D
  ? unknown
  : D extends string
    ? Evaluate<Expression<D>[0], $, Io>
    : D extends Inferred<infer Out, infer In>
      ? Io extends "in"
        ? In
        : Out
      : D extends readonly unknown[]
        ? Form<D, $, Io>
        : D extends RegExp
          ? string
          : D extends Date
            ? Date
            : D extends () => infer Made
              ? Infer<Made, $, Io>
              : D extends { readonly "...": infer Spread }
                ? Merged<Infer<Spread, $, Io>, Shape<D, $, Io>>
                : Shape<D, $, Io>;

type Evaluate<Tree, $, Io extends Side> =
  Tree extends Name<infer Text extends string>
    ? Lookup<Text, $, Io>
    : Tree extends Exactly<unknown>
      ? Tree[Io]
      : Tree extends List<infer Item>
        ? Evaluate<Item, $, Io>[]
        : Tree extends Both<infer Left, infer Right>
          ? Meet<
              Evaluate<Left, $, Io>,
              Evaluate<Right, $, Io>,
              Evaluate<Left, $, "in">,
              Evaluate<Right, $, "in">
            >
          : Tree extends Piped<infer From, infer To>
            ? Evaluate<Io extends "in" ? From : To, $, Io>
            : Tree extends KeyOf<infer Of>
              ? keyof Evaluate<Of, $, Io>
              : Tree extends Call<infer Text extends string, infer Arguments>
                ? Instantiate<Text, Arguments, $, Io>
                : never;

/** An intersection. Where one side converts to another type, the other side is only about the input. */
export type Meet<Left, Right, LeftIn, RightIn> = [Left & Right] extends [never]
  ? [LeftIn & RightIn] extends [never]
    ? never
    : [Left] extends [LeftIn]
      ? Right
      : Left
  : Left & Right;

type AliasKey<Text extends string, $> = (Text | `#${Text}`) & keyof $;
type GenericKey<Text extends string, $> = keyof $ & `${"" | "#"}${Text}<${string}>`;

/** The definition that a name stands for, in a list so that it can be told from none. */
type Declared<Text extends string, $> = [AliasKey<Text, $>] extends [never]
  ? Text extends `${infer Head}.${infer Member}`
    ? $[AliasKey<Head, $>] extends infer Found
      ? [Found] extends [never]
        ? []
        : Found extends Module<infer Members>
          ? Declared<Member, Members>
          : []
      : never
    : []
  : $[AliasKey<Text, $>] extends { readonly [members]: { root: infer Root } }
    ? [Root]
    : [$[AliasKey<Text, $>]];

type Lookup<Text extends string, $, Io extends Side> =
  Declared<Text, $> extends [infer D] ? Infer<D, $, Io> : KeywordType<Text, Io>;

export type ParameterNames<Text> = Text extends `${infer First},${infer Rest}`
  ? [Word<Trim<First>>[0], ...ParameterNames<Rest>]
  : [Word<Trim<Text>>[0]];

/** `$` with each of `Names` standing for its one of `Values`. */
export type Bind<$, Names, Values> = [Names, Values] extends [
  readonly [infer Key extends string, ...infer MoreNames],
  readonly [infer Value, ...infer MoreValues],
]
  ? Bind<Omit<$, Key> & Record<Key, Value>, MoreNames, MoreValues>
  : $;

type Evaluated<Trees, $> = {
  [K in keyof Trees]: Inferred<Evaluate<Trees[K], $, "out">, Evaluate<Trees[K], $, "in">>;
};

type Instantiate<Text extends string, Trees, $, Io extends Side> = [GenericKey<Text, $>] extends [never]
  ? Declared<Text, $> extends [GenericParts<infer Names, infer Body, infer Home>]
    ? Infer<Body, Bind<Home, Names, Evaluated<Trees, $>>, Io>
    : BuiltIn<Text, { [K in keyof Trees]: Evaluate<Trees[K], $, Io> }, Io>
  : GenericKey<Text, $> extends `${string}<${infer Parameters}>`
    ? Infer<$[GenericKey<Text, $>], Bind<$, ParameterNames<Parameters>, Evaluated<Trees, $>>, Io>
    : never;

interface BuiltIns<A, B, Io> {
  Record: { [K in A & PropertyKey]: B };
  Partial: Flat<Partial<A>>;
  Required: Flat<Required<A>>;
  Pick: Flat<Pick<A, B & keyof A>>;
  Omit: Flat<Omit<A, B & PropertyKey>>;
  Merge: Merged<A, B>;
  Extract: Extract<A, B>;
  Exclude: Exclude<A, B>;
  "Array.liftFrom": Io extends "in" ? A | A[] : A[];
}

type BuiltIn<Text, Arguments, Io> = Arguments extends unknown[]
  ? Text extends keyof BuiltIns<never, never, never>
    ? BuiltIns<Arguments[0], Arguments[1], Io>[Text]
    : unknown
  : never;

type Callable = (...args: never[]) => unknown;
/** What a conversion gives when it does not refuse. */
export type Converted<Result> = Exclude<
  Result,
  | { readonly problem: string; readonly data: unknown }
  | { readonly byPath: unknown; readonly summary: string }
>;

type Form<D extends readonly unknown[], $, Io extends Side> = D extends readonly ["===", ...infer Values]
  ? Values[number]
  : D extends readonly ["instanceof", ...infer Classes]
    ? Classes[number] extends abstract new (...args: never[]) => infer Instance
      ? Instance
      : never
    : D extends readonly ["keyof", infer Of]
      ? keyof Infer<Of, $, Io>
      : D extends readonly [infer Item, "[]"]
        ? Infer<Item, $, Io>[]
        : D extends readonly [infer Value, "?"] | readonly [infer Value, "=" | "@" | ":", unknown, unknown?]
          ? Infer<Value, $, Io>
          : D extends readonly [infer Left, "|", infer Right]
            ? Infer<Left, $, Io> | Infer<Right, $, Io>
            : D extends readonly [infer Left, "&", infer Right]
              ? Meet<Infer<Left, $, Io>, Infer<Right, $, Io>, Infer<Left, $, "in">, Infer<Right, $, "in">>
              : D extends readonly [infer From, "|>", infer To]
                ? Infer<Io extends "in" ? From : To, $, Io>
                : D extends readonly [infer From, "=>", infer Convert extends Callable]
                  ? Io extends "in"
                    ? Infer<From, $, Io>
                    : Converted<ReturnType<Convert>>
                  : Tuple<D, $, Io>;

/** Whether a property or an element may be absent. */
type MayLack<D, Io> = (
  D extends string
    ? Expression<D>[1]
    : D extends readonly [unknown, "?"]
      ? "optional"
      : D extends readonly [unknown, "=", unknown]
        ? "default"
        : "required"
) extends "optional" | (Io extends "in" ? "default" : never)
  ? true
  : false;

type Tuple<D, $, Io extends Side, Read extends unknown[] = []> = D extends readonly [
  "...",
  infer Spread,
  ...infer Rest,
]
  ? Infer<Spread, $, Io> extends infer Items extends readonly unknown[]
    ? Tuple<Rest, $, Io, [...Read, ...Items]>
    : never
  : D extends readonly [infer First, ...infer Rest]
    ? Tuple<
        Rest,
        $,
        Io,
        MayLack<First, Io> extends true ? [...Read, Infer<First, $, Io>?] : [...Read, Infer<First, $, Io>]
      >
    : D extends readonly []
      ? Read
      : unknown[];

type KeyKind<K, D, Io> = K extends "+" | "..."
  ? "none"
  : K extends `[${string}]`
    ? "index"
    : K extends `${string}?`
      ? K extends `${string}\\?`
        ? MayLack<D, Io> extends true
          ? "optional"
          : "required"
        : "optional"
      : MayLack<D, Io> extends true
        ? "optional"
        : "required";

type KeyName<K> = K extends `${infer Text}\\?`
  ? `${Text}?`
  : K extends `${infer Text}?`
    ? KeyName<Text>
    : K extends `\\${infer Text extends "+" | "..." | `[${string}]`}`
      ? Text
      : K;

type Shape<D, $, Io extends Side> = Flat<
  {
    -readonly [K in keyof D as KeyKind<K, D[K], Io> extends "required" ? KeyName<K> : never]: Infer<
      D[K],
      $,
      Io
    >;
  } & {
    -readonly [K in keyof D as KeyKind<K, D[K], Io> extends "optional" ? KeyName<K> : never]?: Infer<
      D[K],
      $,
      Io
    >;
  } & {
    -readonly [
      K in keyof D as K extends `[${infer Keys}]` ? Infer<Keys, $, "in"> & (string | symbol) : never
    ]: Infer<D[K], $, Io>;
  }
>;

type TreeMistakes<Tree, $> =
  Tree extends Name<infer Text extends string>
    ? Text extends Keyword | "this"
      ? never
      : Declared<Text, $> extends [unknown]
        ? never
        : `'${Text}' is not a keyword or an alias`
    : Tree extends Mistake<infer Message>
      ? Message
      : Tree extends Call<unknown, infer Arguments extends unknown[]>
        ? TreeMistakes<Arguments[number], $>
        : Tree extends Exactly<unknown>
          ? never
          : TreeMistakes<Tree[keyof Tree], $>;

type Operator = "[]" | "?" | "|" | "&" | "|>" | "..." | "keyof";

/** What is wrong with a definition, as far as its static type shows. */
type Mistakes<D, $> = unknown extends D
  ? never
  : D extends string
    ? TreeMistakes<Expression<D>[0], $>
    : D extends Callable | RegExp | Date | readonly ["===" | "instanceof", ...unknown[]]
      ? never
      : D extends readonly [infer Value, "=" | "@" | ":" | "=>", unknown, unknown?]
        ? Mistakes<Value, $>
        : D extends readonly unknown[]
          ? Mistakes<Exclude<D[number], Operator>, $>
          : D extends object
            ? { [K in keyof D]-?: K extends "+" ? never : Mistakes<D[K], $> }[keyof D]
            : "a definition is a string, an object, an array or a schema";

/** `D`, unless it has a mistake; then the message, so that the compiler shows it. */
export type Checked<D, $> = [Mistakes<D, $>] extends [never] ? D : Mistakes<D, $>;
