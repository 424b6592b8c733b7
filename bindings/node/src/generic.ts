/** Definitions with parameters. */

import { AliasList, type Entry, generics, type GenericSource, OWN_NAME } from "./aliases.js";
import { define } from "./definition.js";
import { DefinitionError } from "./faults.js";
import type { Bind, GenericParts, Infer, Inferred, NoAliases, ParameterNames } from "./infer/definition.js";
import { schemaOf } from "./methods.js";
import { Program, programOf } from "./program.js";
import type { Type, TypeOf } from "./surface.js";

type OneForEach<Names> = { readonly [K in keyof Names]: unknown } & readonly unknown[];

/** A definition with parameters. Call it with one definition for each, or put it in a scope. */
export interface Generic<Names, Body, $> extends GenericParts<Names, Body, $> {
  <const Arguments extends OneForEach<Names>>(
    ...definitions: Arguments
  ): TypeOf<
    Body,
    Bind<
      $,
      Names,
      { [K in keyof Arguments]: Inferred<Infer<Arguments[K], $, "out">, Infer<Arguments[K], $, "in">> }
    >
  >;
}
export type GenericOf<Signature, Body, $> = Generic<
  Signature extends `${string}<${infer List}>` ? ParameterNames<List> : never,
  Body,
  $
>;

/** Tells the compiler what a generic whose body is a function gives: `body`, in terms of `this[0]` and so on. */
export abstract class Hkt<Constraints extends readonly unknown[] = unknown[]> {
  declare readonly arguments: unknown;
  declare readonly 0: Argument<this, Constraints, 0>;
  declare readonly 1: Argument<this, Constraints, 1>;
  declare readonly 2: Argument<this, Constraints, 2>;
  declare readonly 3: Argument<this, Constraints, 3>;
  abstract body: unknown;
}
type Argument<H extends { arguments: unknown }, Constraints extends readonly unknown[], At extends number> =
  H["arguments"] extends Record<At, infer Given> ? Given : Constraints[At];

/** A name, or a name with the definition that its argument must extend. */
type Parameter = string | readonly [name: string, constraint: unknown];
type NameOf<P> = P extends readonly [infer Name, unknown] ? Name : P;
type Constrained<P, $> = P extends readonly [string, infer Constraint] ? TypeOf<Constraint, $> : Type;

/** Takes the body of a generic that has the parameters `P`. */
export interface GenericBody<P extends readonly Parameter[], $> {
  /** The function makes the definition from the arguments. Such a generic can be called, but not named in an expression. */
  <H extends { body: unknown } = { body: unknown }>(
    body: (schemas: { [Each in P[number] as NameOf<Each> & string]: Constrained<Each, $> }) => unknown,
    result: abstract new () => H,
  ): <const Arguments extends OneForEach<P>>(
    ...definitions: Arguments
  ) => Type<(H & { arguments: { [K in keyof Arguments]: Infer<Arguments[K], $, "out"> } })["body"]>;
  <const Body>(body: Body): Generic<{ [K in keyof P]: NameOf<P[K]> }, Body, $>;
}

/** `type.generic`. */
export interface DefineGeneric<$ = NoAliases> {
  <const Signature extends `<${string}>`, const Body>(
    signature: Signature,
    body: Body,
  ): GenericOf<Signature, Body, $>;
  <const P extends readonly Parameter[]>(...parameters: P): GenericBody<P, $>;
}

export function isSignature(text: unknown): text is string {
  return typeof text === "string" && /^\s*<.*>\s*$/s.test(text);
}

/** The function that gives a generic its arguments, which are read in its own scope. */
export function instantiator(source: GenericSource): (...definitions: unknown[]) => unknown {
  const instantiate = (...definitions: unknown[]): unknown => {
    const aliases = source.home?.built();
    const given = definitions.map((it, at): Entry => [`_argument${at}`, schemaOf(define(it, aliases))]);
    const use = given.length > 0 ? `${OWN_NAME}<${given.map(([key]) => key).join(", ")}>` : OWN_NAME;
    const { handle, hosts } = define(use, new AliasList([[OWN_NAME, instantiate], ...given]).built());
    return schemaOf(new Program(handle, hosts, aliases));
  };
  generics.set(instantiate, source);
  return instantiate;
}

/** A generic that stands alone. Its parameters are checked now, and its body when it is used. */
function declared(home: AliasList | undefined, entries: (key: string) => Entry[]): unknown {
  const instantiate = instantiator({ home, entries });
  new AliasList([[OWN_NAME, instantiate]]).exported();
  return instantiate;
}

type Declared = readonly [name: string, constraint?: unknown];

/** Each constraint becomes a private alias, which the signature names. */
function entriesOf(key: string, parameters: readonly Declared[], body: unknown): Entry[] {
  const alias = (name: string) => `${key.replace(/^#/, "")}.constraint.${name}`;
  const signature = parameters.map(([name, it]) =>
    it === undefined ? name : `${name} extends ${alias(name)}`,
  );
  const constraints = parameters.filter(([, it]) => it !== undefined);
  return [
    [`${key}<${signature.join(", ")}>`, body],
    ...constraints.map(([name, it]): Entry => [`#${alias(name)}`, it]),
  ];
}

/** A generic whose body is a function of its arguments. */
function computed(
  home: AliasList | undefined,
  parameters: readonly Declared[],
  body: (schemas: object) => unknown,
) {
  return (...definitions: unknown[]): unknown => {
    if (definitions.length !== parameters.length)
      throw new DefinitionError(
        `the generic takes ${parameters.length} argument(s), not ${definitions.length}`,
      );
    const schemas = parameters.map(([name, constraint], at) => {
      const schema = schemaOf(define(definitions[at], home?.built()));
      if (constraint !== undefined && !schema.extends(constraint as never))
        throw new DefinitionError(`the argument for \`${name}\` does not meet its constraint`);
      return [name, schema];
    });
    return schemaOf(define(body(Object.fromEntries(schemas)), home?.built()));
  };
}

/** `type.generic` of the scope `home`. */
export function defineGeneric(home: AliasList | undefined, parts: readonly unknown[]): unknown {
  const [signature, definition] = parts;
  if (isSignature(signature)) return declared(home, (key) => [[key + signature.trim(), definition]]);
  const parameters = (parts as Parameter[]).map((it): Declared => (typeof it === "string" ? [it] : it));
  if (parameters.length === 0) throw new DefinitionError("a generic needs a parameter");
  return (body: unknown) =>
    typeof body === "function" && !programOf(body) && body.length > 0
      ? computed(home, parameters, body as () => unknown)
      : declared(home, (key) => entriesOf(key, parameters, body));
}
