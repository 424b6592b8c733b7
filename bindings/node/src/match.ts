/**
 * `match`: a function that runs the handler of the first case which its argument fits.
 *
 * A matcher is a schema. Its cases are the branches of an ordered union, each of which only names its handler. The
 * handler runs once, after the union, so a value that it refuses never reaches a later case.
 */

import type { AliasList } from "./aliases.js";
import type { Context } from "./callback.js";
import { define, derive } from "./definition.js";
import type { TypeErrors } from "./errors.js";
import { DefinitionError } from "./faults.js";
import type { Checked, Converted, Flat, Infer, NoAliases } from "./infer/definition.js";
import { literalKey, schemaOf } from "./methods.js";
import type { Program } from "./program.js";
import type { Type } from "./surface.js";
import { isRecord } from "./values.js";

/** What is known of a matcher so far. */
interface State {
  /** The static type of its argument. */
  input: unknown;
  /** The key that its cases are about, or `undefined` for the whole value. */
  key: PropertyKey | undefined;
  /** `TypeErrors` if `in` checks the argument. */
  errors: unknown;
  /** A union of `[what a case takes, what its handler gives]`. */
  cases: readonly [unknown, unknown];
}
type Start<Input, Errors = never> = { input: Input; key: undefined; errors: Errors; cases: never };
type With<S extends State, Change> = Omit<S, keyof Change> & Change extends infer Next extends State
  ? Next
  : never;

/** The values of `Input` that are also `Fit`. */
type Narrowed<Input, Fit> = unknown extends Input
  ? Fit
  : Input extends Fit
    ? Input
    : Fit extends Input
      ? Fit
      : Input & Fit;
/** The whole value, for a case that takes `Fit`. */
type Whole<S extends State, Fit, Input = S["input"]> = S["key"] extends PropertyKey
  ? Input extends Record<S["key"], infer Value>
    ? [Value & Fit] extends [never]
      ? never
      : Flat<Omit<Input, S["key"]> & Record<S["key"], Narrowed<Value, Fit>>>
    : Flat<Input & Record<S["key"], Fit>>
  : Narrowed<Input, Fit>;
/** What a handler gets. A case that converts gives its output. */
type Given<S extends State, In, Out> = [In] extends [Out] ? Whole<S, Out> : Whole<S, Out, unknown>;

/** A key of the cases is a definition, or in `strings` the text itself. */
type Fit<Key, $, Io extends "in" | "out", AsText> = AsText extends true
  ? `${Key & (string | number)}`
  : Infer<`${Key & (string | number)}`, $, Io>;
type Otherwise<Input> = "assert" | "never" | "reject" | ((value: Input, context: Context) => unknown);
type Handlers<Keys extends PropertyKey, S extends State, $, AsText> = {
  [K in Keys]: K extends "default"
    ? Otherwise<S["input"]>
    : (value: Given<S, Fit<K, $, "in", AsText>, Fit<K, $, "out", AsText>>, context: Context) => unknown;
};
type ResultOf<Handler> = Handler extends (...args: never[]) => infer Result ? Result : never;
type CasesOf<C, S extends State, $, AsText> = {
  [K in Exclude<keyof C, "default">]: [Whole<S, Fit<K, $, "in", AsText>>, ResultOf<C[K]>];
}[Exclude<keyof C, "default">];
type Added<S extends State, Cases> = With<S, { cases: S["cases"] | Cases }>;
type Continued<C, S extends State, $, AsText> = C extends { default: infer Last }
  ? Finished<Added<S, CasesOf<C, S, $, AsText>>, Last>
  : MatchCases<Added<S, CasesOf<C, S, $, AsText>>, $>;
type Finished<S extends State, Last> = Matcher<
  Last extends "never" ? S["cases"][0] : S["input"],
  S["cases"],
  Last extends "assert" | "never" ? never : Last extends "reject" ? TypeErrors : ResultOf<Last> | S["errors"]
>;
/** The results of the cases that a `Value` may fit. */
type Results<Value, Cases> = Cases extends readonly [infer Takes, infer Result]
  ? true extends MayFit<Value, Takes>
    ? Result
    : never
  : never;
/** To the compiler a primitive can have keys, so that its intersection with an object is not `never`. */
type MayFit<Value, Takes> = Value extends string | number | bigint | boolean
  ? [Value & Exclude<Takes, object>] extends [never]
    ? false
    : true
  : [Value & Takes] extends [never]
    ? false
    : true;

/** Gives what the handler of the first case that fits does. It is also a schema, to use in a definition. */
export type Matcher<Input = unknown, Cases = [unknown, unknown], Else = never> = (<const Value extends Input>(
  value: Value,
) => Results<Value, Cases> | Else) &
  Omit<Type<Converted<Results<unknown, Cases> | Else>, Input>, never>;

type TakeCases<S extends State, $, AsText = false> = <const C, Keys extends PropertyKey = never>(
  cases: C & Handlers<Keys, S, $, AsText>,
) => Continued<C, S, $, AsText>;

/** A matcher that has no default yet. No method changes it. */
export interface MatchCases<S extends State, $ = NoAliases> extends TakeCases<S, $> {
  /** Adds cases whose keys are definitions. The key `default` ends the matcher. */
  readonly match: TakeCases<S, $>;
  /** Adds cases whose keys are the very strings to match. */
  readonly strings: TakeCases<S, $, true>;
  /** Adds one case, which may be any definition. */
  case<const D, Result>(
    definition: Checked<D, $>,
    handler: (value: Given<S, Infer<D, $, "in">, Infer<D, $, "out">>, context: Context) => Result,
  ): MatchCases<Added<S, [Whole<S, Infer<D, $, "in">>, Result]>, $>;
  /** Makes the cases about one key of the value. It comes before any case. */
  at<const Key extends PropertyKey>(key: Key): MatchCases<With<S, { key: Key }>, $>;
  at<const Key extends PropertyKey, const C, Keys extends PropertyKey = never>(
    key: Key,
    cases: C & Handlers<Keys, With<S, { key: Key }>, $, false>,
  ): Continued<C, With<S, { key: Key }>, $, false>;
  /**
   * Ends the matcher. Where no case fits, `"assert"` and `"never"` throw, `"reject"` gives the errors, and a function
   * gives the result. With `"never"`, the compiler takes only arguments that some case does.
   */
  default<const Last extends Otherwise<S["input"]>>(otherwise: Last): Finished<S, Last>;
}

/** `match`, or a scope's. */
export interface Match<$ = NoAliases> extends MatchCases<Start<unknown>, $> {
  /** Checks the argument before any case is tried. */
  in<const D>(definition: Checked<D, $>): MatchCases<Start<Infer<D, $, "out">, TypeErrors>, $>;
  /** States the static type of the argument. */
  in<Input>(): MatchCases<Start<Input>, $>;
}

type Handler = (value: unknown, context: Context) => unknown;

/** A value, and the handler of the case that it fits. */
class Choice {
  constructor(
    readonly handler: Handler,
    readonly value: unknown,
  ) {}
}

/** The object that each copy of `withOwnKey` was made from. */
const originals = new WeakMap<object, object>();

/**
 * An object shape sees only the own keys of an ordinary object, so the cases get a plain copy of any other object that
 * has the key: an error, an array, or an instance with a getter.
 */
function withOwnKey(value: unknown, key: PropertyKey): unknown {
  if (typeof value !== "object" || value === null || !(key in value)) return value;
  // Plain data has no key that it only inherits, such as `constructor`.
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  if (isPlain || (isRecord(value) && Object.hasOwn(value, key))) return value;
  const copy = { ...value, [key]: Reflect.get(value, key) as unknown };
  originals.set(copy, value);
  return copy;
}

const runChoice = ({ handler, value }: Choice, context: Context) =>
  handler(originals.get(value as object) ?? value, context);

const piped = (first: Program | undefined, next: Program) =>
  first ? derive(first, "|>", (writer) => writer.program(next)) : next;

/** One function for each handler, so that matchers with the same cases are equal. */
const choosers = new WeakMap<Handler, (value: unknown) => Choice>();

function branch(fit: Program, handler: unknown): Program {
  if (typeof handler !== "function")
    throw new DefinitionError(`the handler of a case must be a function (was ${typeof handler})`);
  const choose = choosers.get(handler as Handler) ?? ((value) => new Choice(handler as Handler, value));
  choosers.set(handler as Handler, choose);
  return derive(fit, "=>", (writer) => writer.callback("morph", choose));
}

interface Draft {
  readonly home: AliasList | undefined;
  readonly input?: Program;
  readonly key?: PropertyKey;
  readonly branches: readonly Program[];
}

function withCase(draft: Draft, definition: unknown, handler: unknown): Draft {
  const { home, key, branches } = draft;
  const whole =
    key === undefined
      ? definition
      : { [typeof key === "symbol" ? key : literalKey(String(key))]: definition, "+": "ignore" };
  return { ...draft, branches: [...branches, branch(define(whole, home?.built()), handler)] };
}

function finished({ home, input, key, branches }: Draft, otherwise: unknown): unknown {
  const throws = otherwise === "assert" || otherwise === "never";
  const hasHandler = typeof otherwise === "function";
  if (!throws && !hasHandler && otherwise !== "reject")
    throw new DefinitionError('the default must be a function, "assert", "never" or "reject"');
  // The union keeps only the scope of this program.
  const inScope = define("never", home?.built());
  const all = hasHandler ? [...branches, branch(define("unknown"), otherwise)] : branches;
  const union = derive(inScope, "firstOf", (writer) => `[${all.map((it) => writer.program(it))}]`);
  const cases = derive(union, "=>", (writer) => writer.callback("morph", runChoice));
  const whole = piped(input, cases);
  if (key === undefined) return schemaOf(whole, throws ? schemaOf(whole).assert : undefined);
  // Only a call makes the copy. In the schema, that conversion would hide the cases from repairs and from JSON Schema.
  const copied = derive(input ?? define("unknown", home?.built()), "=>", (writer) =>
    writer.callback("morph", (value: unknown) => withOwnKey(value, key)),
  );
  const called = schemaOf(piped(copied, cases));
  return schemaOf(whole, throws ? called.assert : called);
}

function withCases(start: Draft, cases: object, definitionOf: (key: string) => unknown): unknown {
  let draft = start;
  const entries = Object.entries(cases);
  for (const [at, [key, handler]] of entries.entries()) {
    if (key !== "default") draft = withCase(draft, definitionOf(key), handler);
    else if (at === entries.length - 1) return finished(draft, handler);
    else throw new DefinitionError("`default` must be the last case");
  }
  return casesOf(draft);
}

function casesOf(draft: Draft): object {
  const match = (cases: object) => withCases(draft, cases, (key) => key);
  return Object.assign((cases: object) => match(cases), {
    match,
    strings: (cases: object) => withCases(draft, cases, (key) => ["===", key]),
    case: (definition: unknown, handler: unknown) => casesOf(withCase(draft, definition, handler)),
    default: (otherwise: unknown) => finished(draft, otherwise),
    at(key: PropertyKey, cases: object = {}): unknown {
      if (draft.key !== undefined || draft.branches.length > 0)
        throw new DefinitionError("`at` can be used once, before the first case");
      return withCases({ ...draft, key }, cases, (it) => it);
    },
  });
}

/** The `match` of the scope `home`. */
export function matchIn(home: AliasList | undefined): unknown {
  return Object.assign(casesOf({ home, branches: [] }), {
    in: (definition?: unknown) =>
      casesOf({
        home,
        branches: [],
        input: definition === undefined ? undefined : define(definition, home?.built()),
      }),
  });
}
