/** Scopes, modules and generics. */

import { NO_HOSTS } from "./callback.js";
import { define, Writer } from "./definition.js";
import { DefinitionError } from "./faults.js";
import type { Bind, Checked, Infer, Inferred, Module, ParameterNames } from "./infer/definition.js";
import { schemaOf } from "./methods.js";
import { bare, native } from "./native.js";
import { type Aliases, Program, programOf } from "./program.js";
import { bridge, Session } from "./session.js";
import type { Define, Type, TypeOf } from "./surface.js";
import { isRecord } from "./values.js";

type PublicName<$> = Exclude<keyof $ & string, `#${string}` | `${string}<${string}`>;
type Alias<$, Name extends keyof $> =
  $[Name] extends Module<infer Members>
    ? Module<Members>
    : Type<Infer<$[Name], $, "out">, Infer<$[Name], $, "in">, $>;

/** The built aliases of a scope, by name. */
export type Exports<$, Name extends keyof $ = PublicName<$>> = Module<{ [K in Name]: Alias<$, K> }>;

/** Aliases that may refer to each other in any order. */
export interface Scope<$> {
  /** Builds a definition that may use the aliases. */
  readonly type: Define<$>;
  /** Checks a definition's static type, and gives it back. */
  define<const D>(definition: Checked<D, $>): D;
  /** One alias. */
  resolve<Name extends PublicName<$>>(name: Name): Alias<$, Name>;
  /** The named aliases, or all the public ones. Every alias is built, so that a broken one fails here. */
  export<const Names extends PublicName<$>[]>(
    ...names: Names
  ): Exports<$, Names extends [] ? PublicName<$> : Names[number]>;
  /** The same as private aliases, to spread into another scope. */
  import<const Names extends PublicName<$>[]>(
    ...names: Names
  ): { [K in Names extends [] ? PublicName<$> : Names[number] as `#${K}`]: Alias<$, K> };
}

/** A definition with parameters. Call it with one definition for each. */
export interface Generic<Names, Body, $> {
  <const Arguments extends { readonly [K in keyof Names]: unknown } & readonly unknown[]>(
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
  Signature extends `<${infer List}>` ? ParameterNames<List> : never,
  Body,
  $
>;

const modules = new WeakSet<object>();
const generics = new WeakMap<object, { signature: string; body: unknown }>();

const isThunk = (value: unknown) => typeof value === "function" && !programOf(value) && !generics.has(value);

/** Each alias under the key that the core knows it by. */
function flattened(key: string, value: unknown): [string, unknown][] {
  const generic = typeof value === "function" ? generics.get(value) : undefined;
  if (generic) return [[key + generic.signature, generic.body]];
  if (!isRecord(value) || !modules.has(value)) return [[key, value]];
  const members = Object.entries(value).flatMap(([member, it]) => flattened(`${key}.${member}`, it));
  return "root" in value ? [[key, value["root"]], ...members] : members;
}

function buildAliases(entries: readonly [string, unknown][]): Aliases {
  const writer = new Writer(NO_HOSTS);
  const json = writer.definition(
    Object.fromEntries(entries.flatMap(([key, value]) => flattened(key, value))),
  );
  return { handle: native.scope(json, writer.schemas), hosts: writer.hosts };
}

/** Builds its aliases on first use, because a function among them may use the scope itself. */
function lazyAliases(entries: readonly [string, unknown][]): () => Aliases {
  const known = entries.filter(([, value]) => !isThunk(value));
  const thunks = entries.filter(([, value]) => isThunk(value));
  let built: Aliases | undefined = buildAliases(known);
  let isCalling = false;
  return () => {
    while (!isCalling && thunks[0]) {
      isCalling = true;
      try {
        known.push([thunks[0][0], (thunks[0][1] as () => unknown)()]);
      } finally {
        isCalling = false;
      }
      thunks.shift();
      built = undefined;
    }
    return (built ??= buildAliases(known));
  };
}

export function isSignature(text: unknown): text is string {
  return typeof text === "string" && /^\s*<.*>\s*$/s.test(text);
}

/** `constraints` has, by position, the definition that each argument must extend. */
export function generic(
  signature: string,
  body: unknown,
  entries: readonly [string, unknown][] = [],
  constraints: readonly unknown[] = [],
): unknown {
  const name = "_generic";
  const own: [string, unknown][] = [...entries, [name + signature.trim(), body]];
  const outer = lazyAliases(own);
  const instantiate = (...definitions: unknown[]) => {
    const given = definitions.map((definition, at): [string, unknown] => {
      const argument = schemaOf(define(definition, outer()));
      if (constraints[at] !== undefined && !argument.extends(constraints[at] as never)) {
        throw new DefinitionError(`argument ${at + 1} of the generic does not meet its constraint`);
      }
      return [`_argument${at}`, argument];
    });
    const use = given.length > 0 ? `${name}<${given.map(([key]) => key).join(", ")}>` : name;
    return schemaOf(define(use, lazyAliases([...own, ...given])()));
  };
  if (entries.length === 0 && constraints.every((it) => it === undefined))
    generics.set(instantiate, { signature: signature.trim(), body });
  return instantiate;
}

/** Aliases that may refer to each other in any order, and recurse through a property or an element. */
export function scope<const $ extends object>(aliases: $): Scope<$> {
  if (!isRecord(aliases)) throw new DefinitionError("a scope must be an object of aliases");
  const entries = Object.entries(aliases);
  const built = lazyAliases(entries);

  function exported(names: readonly string[]): [string, unknown][] {
    const own = built();
    const schemas = new Map(new Session(own.hosts).run(() => bare.exportScope(own.handle, bridge)));
    const all = entries.flatMap(([name, value]): [string, unknown][] => {
      const handle = schemas.get(name);
      if (isRecord(value) && modules.has(value)) return name.startsWith("#") ? [] : [[name, value]];
      return handle ? [[name, schemaOf(new Program(handle, own.hosts, own))]] : [];
    });
    const unknown = names.find((name) => !all.some(([known]) => known === name));
    if (unknown !== undefined)
      throw new DefinitionError(`the scope has no public alias ${JSON.stringify(unknown)}`);
    return all.filter(([name]) => names.length === 0 || names.includes(name));
  }

  const untyped = {
    type(...parts: unknown[]): unknown {
      if (parts.length === 2 && isSignature(parts[0])) return generic(parts[0], parts[1], entries);
      return schemaOf(define(parts.length === 1 ? parts[0] : parts, built()));
    },
    define: (definition: unknown) => definition,
    resolve: (name: string) => schemaOf(define(name, built())),
    export(...names: string[]): unknown {
      const module = Object.fromEntries(exported(names));
      modules.add(module);
      return module;
    },
    import: (...names: string[]) =>
      Object.fromEntries(exported(names).map(([name, schema]) => [`#${name}`, schema])),
  };
  return untyped as unknown as Scope<$>;
}
