/**
 * Reading an expression at the type level, into a tree that knows no scope.
 *
 * Each parser gives `[tree, rest of the text]`. A union of trees is a TypeScript union. Bounds, divisors and
 * patterns are skipped, since they change no static type; the core checks them when the schema is built.
 */

export type Name<Text> = { name: Text };
export type Exactly<In, Out = In> = { in: In; out: Out };
export type List<Item> = { item: Item };
export type Both<Left, Right> = { left: Left; right: Right };
export type Piped<From, To> = { from: From; to: To };
export type KeyOf<Shape> = { keysOf: Shape };
export type Call<Text, Arguments> = { generic: Text; arguments: Arguments };
export type Mistake<Message> = { mistake: Message };

type Space = " " | "\n" | "\t" | "\r";
type Delimiter = Space | "|" | "&" | "[" | "]" | "(" | ")" | "<" | ">" | "=" | "?" | "%" | "#" | ",";
type Digit = "0" | "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9";
type Quote = "'" | '"';

export type Trim<S> = S extends `${Space}${infer Rest}` ? Trim<Rest> : S;

export type Word<S, Read extends string = ""> = S extends `${infer Next}${infer Rest}`
  ? Next extends Delimiter
    ? [Read, S]
    : Word<Rest, `${Read}${Next}`>
  : [Read, ""];

/** The text up to `Close`, where a backslash escapes it. */
type Enclosed<
  S,
  Close extends string,
  Read extends string = "",
> = S extends `${infer Text}${Close}${infer Rest}`
  ? Text extends `${string}\\\\`
    ? [`${Read}${Text}`, Rest]
    : Text extends `${infer Before}\\`
      ? Enclosed<Rest, Close, `${Read}${Before}${Close}`>
      : [`${Read}${Text}`, Rest]
  : [Read, ""];

/** Skips a pattern. A slash that is escaped, or inside a class, does not end it. */
type AfterPattern<S, InClass = false> = S extends `\\${infer _}${infer Rest}`
  ? AfterPattern<Rest, InClass>
  : S extends `${infer Next}${infer Rest}`
    ? [Next, InClass] extends ["/", false]
      ? Word<Rest>[1]
      : AfterPattern<Rest, Next extends "[" ? true : Next extends "]" ? false : InClass>
    : "";

type LimitStart = `${Digit | "-" | `d${Quote}`}${string}`;
type AfterLimit<S> = S extends `d${infer Close extends Quote}${infer Rest}`
  ? Enclosed<Rest, Close>[1]
  : Word<S>[1];

/** A literal, or the lower limit of a two-sided bound. */
type Limit<Value, Rest> =
  Trim<Rest> extends `<=${infer Bounded}` | `<${infer Bounded}`
    ? Operand<Trim<Bounded extends `=${string}` ? never : Bounded>>
    : [Exactly<Value>, Rest];

type Operand<S> = S extends `${infer Close extends Quote}${infer Rest}`
  ? Enclosed<Rest, Close> extends [infer Text, infer After]
    ? [Exactly<Text extends `${string}\\${string}` ? string : Text>, After]
    : never
  : S extends `(${infer Rest}`
    ? Pipe<Rest> extends [infer Tree, infer After]
      ? Trim<After> extends `)${infer Outside}`
        ? [Tree, Outside]
        : [Mistake<"a `(` is never closed">, ""]
      : never
    : S extends `/${infer Rest}`
      ? [Exactly<string>, AfterPattern<Rest>]
      : S extends `x/${infer Rest}`
        ? [Exactly<string, RegExpExecArray>, AfterPattern<Rest>]
        : S extends `\`${infer Rest}`
          ? [Exactly<string>, Enclosed<Rest, "`">[1]]
          : S extends `d${Quote}${string}`
            ? Limit<Date, AfterLimit<S>>
            : Word<S> extends [infer Text, infer Rest]
              ? Named<Text, Rest>
              : never;

type Named<Text, Rest> = Text extends ""
  ? [Mistake<"expected a type">, ""]
  : Text extends `${infer Value extends number}`
    ? Limit<Value, Rest>
    : Text extends `${infer Value extends bigint}n`
      ? Limit<Value, Rest>
      : Text extends "keyof"
        ? Postfixed<Rest> extends [infer Tree, infer After]
          ? [KeyOf<Tree>, After]
          : never
        : Trim<Rest> extends `<${infer Inside}`
          ? [IsBound<Inside>, LooksGeneric<Text, Rest>] extends [true, false]
            ? [Name<Text>, Rest]
            : Arguments<Text, Inside>
          : [Name<Text>, Rest];

type LooksGeneric<Text, Rest> = Text extends "Date" | "Array" | Uncapitalize<Text & string>
  ? false
  : Rest extends `<=${string}`
    ? false
    : Rest extends `<${string}`
      ? true
      : false;

/** In `box<5>` and `pair<1, 2>`, the number is an argument. */
type IsBound<Inside> = Inside extends `=${string}`
  ? true
  : Trim<Inside> extends LimitStart
    ? Trim<AfterLimit<Trim<Inside>>> extends `${">" | ","}${string}`
      ? false
      : true
    : false;

type Arguments<Text, S, Read extends unknown[] = []> =
  Pipe<S> extends [infer Tree, infer Rest]
    ? Trim<Rest> extends `,${infer More}`
      ? Arguments<Text, More, [...Read, Tree]>
      : Trim<Rest> extends `>${infer After}`
        ? [Call<Text, [...Read, Tree]>, After]
        : [Mistake<"expected `,` or `>`">, ""]
    : never;

type Postfixed<S> = Operand<Trim<S>> extends [infer Tree, infer Rest] ? Postfix<Tree, Trim<Rest>> : never;

type Postfix<Tree, S> = S extends `[]${infer Rest}`
  ? Postfix<List<Tree>, Trim<Rest>>
  : S extends `#${infer Rest}`
    ? Postfix<Tree, Trim<Word<Rest>[1]>>
    : S extends `${">=" | "<=" | "=="}${infer Rest}`
      ? Postfix<Tree, Trim<AfterLimit<Trim<Rest>>>>
      : S extends `${">" | "<" | "%"}${infer Rest}`
        ? Trim<Rest> extends LimitStart
          ? Postfix<Tree, Trim<AfterLimit<Trim<Rest>>>>
          : [Tree, S]
        : [Tree, S];

type Intersection<S> =
  Postfixed<S> extends [infer Left, infer Rest]
    ? Rest extends `&${infer More}`
      ? Intersection<More> extends [infer Right, infer After]
        ? [Both<Left, Right>, After]
        : never
      : [Left, Rest]
    : never;

type Pipe<S, Branches = never> =
  Intersection<S> extends [infer Tree, infer Rest]
    ? Rest extends `|>${infer More}`
      ? Pipe<More> extends [infer To, infer After]
        ? [Piped<Branches | Tree, To>, After]
        : never
      : Rest extends `|${infer More}`
        ? Pipe<More, Branches | Tree>
        : [Branches | Tree, Rest]
    : never;

export type Presence = "required" | "optional" | "default";

/** The tree of a whole expression, and what its end says of a property. */
export type Expression<S extends string> = string extends S
  ? [Exactly<unknown>, "required"]
  : Pipe<S> extends [infer Tree, infer Rest extends string]
    ? Rest extends ""
      ? [Tree, "required"]
      : Rest extends `?${string}`
        ? [Tree, "optional"]
        : Rest extends `=${string}`
          ? [Tree, "default"]
          : [Mistake<`expected an operator before '${Rest}'`>, "required"]
    : never;
