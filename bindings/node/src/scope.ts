/** Scopes and modules. */

import { AliasList, type Entry, generics, modules } from "./aliases.js";
import { define } from "./definition.js";
import { DefinitionError } from "./faults.js";
import type { Fn } from "./fn.js";
import { type DefineGeneric, type GenericOf, instantiator } from "./generic.js";
import type { Checked, GenericParts, Infer, Module } from "./infer/definition.js";
import type { Match } from "./match.js";
import { schemaOf } from "./methods.js";
import { Program, type RunOptions } from "./program.js";
import type { Policy, Type } from "./surface.js";
import { type TypeFunction, typeIn } from "./type.js";
import { isRecord } from "./values.js";

/** A generic's key without its parameters. */
type NameIn<Key> = Key extends `${infer Name}<${string}` ? Name : Key;
type PublicKey<$> = Exclude<keyof $ & string, `#${string}`>;
type PublicName<$> = NameIn<PublicKey<$>>;
type KeyOf<$, Name> = Extract<PublicKey<$>, Name | `${Name & string}<${string}`>;
type Alias<$, Key extends keyof $> = Key extends `${string}<${string}`
  ? GenericOf<Key, $[Key], $>
  : $[Key] extends Module<infer Members>
    ? Module<Members>
    : $[Key] extends GenericParts<unknown, unknown, unknown>
      ? $[Key]
      : Type<Infer<$[Key], $, "out">, Infer<$[Key], $, "in">, $>;

/** The built aliases and the generics of a scope, by name. */
export type Exports<$, Name = PublicName<$>> = Module<{ [K in KeyOf<$, Name> as NameIn<K>]: Alias<$, K> }>;

/** Aliases that may refer to each other in any order. */
export interface Scope<$> {
  /** `type` with all its builders, for definitions that may use the aliases. */
  readonly type: TypeFunction<$>;
  readonly match: Match<$>;
  readonly generic: DefineGeneric<$>;
  readonly fn: Fn<$>;
  /** Checks a definition's static type, and gives it back. */
  define<const D>(definition: Checked<D, $>): D;
  /** One alias. */
  resolve<Name extends PublicName<$>>(name: Name): Alias<$, KeyOf<$, Name>>;
  /** The named aliases, or all the public ones. Every alias is built, so that a broken one fails here. */
  export<const Names extends PublicName<$>[]>(
    ...names: Names
  ): Exports<$, Names extends [] ? PublicName<$> : Names[number]>;
  /** The same as private aliases, to spread into another scope. */
  import<const Names extends PublicName<$>[]>(
    ...names: Names
  ): { [K in KeyOf<$, Names extends [] ? PublicName<$> : Names[number]> as `#${NameIn<K>}`]: Alias<$, K> };
}

/** What holds for every schema of a scope. */
export interface ScopeOptions extends RunOptions {
  /** The policy of each object that is written in the scope and has no `"+"`. */
  readonly onUndeclaredKey?: Policy;
}

/** ArkType's options that change only names and the words of errors, and so are safe to leave without effect. */
const WORDING_OPTIONS = new Set(
  `name domain unit proto union intersection required optional index sequence structure divisor pattern predicate
  min max minLength maxLength exactLength before after`.split(/\s+/),
);

function aliasList(aliases: object, options: ScopeOptions): AliasList {
  if (!isRecord(aliases)) throw new DefinitionError("a scope must be an object of aliases");
  const { onUndeclaredKey, clone, jitless, ...others } = options;
  const unknown = Object.keys(others).find((key) => !WORDING_OPTIONS.has(key));
  if (unknown !== undefined) throw new DefinitionError(`a scope has no option ${JSON.stringify(unknown)}`);
  const policy: Entry[] = onUndeclaredKey === undefined ? [] : [["+", onUndeclaredKey]];
  const changesRuns = jitless === true || clone === false || typeof clone === "function";
  return new AliasList([...policy, ...Object.entries(aliases)], changesRuns ? { clone, jitless } : undefined);
}

/** The public modules and generics, which the core does not build, by name. */
function unbuilt(list: AliasList, [key, value]: Entry): Entry | undefined {
  if (key.startsWith("#")) return undefined;
  if (modules.has(value as object) || generics.has(value as object)) return [key, value];
  const name = key.split("<", 1)[0]?.trim() ?? key;
  return key.includes("<") ? [name, instantiator({ home: list, name })] : undefined;
}

function exported(list: AliasList, names: readonly string[]): Entry[] {
  const [handles, aliases] = [list.exported(), list.built()];
  const all = list.entries().flatMap((entry): Entry[] => {
    const [other, handle] = [unbuilt(list, entry), handles.get(entry[0])];
    if (other) return [other];
    return handle ? [[entry[0], schemaOf(new Program(handle, aliases.hosts, aliases))]] : [];
  });
  const unknown = names.find((name) => !all.some(([known]) => known === name));
  if (unknown !== undefined)
    throw new DefinitionError(`the scope has no public alias ${JSON.stringify(unknown)}`);
  return all.filter(([name]) => names.length === 0 || names.includes(name));
}

/** Aliases that may refer to each other in any order, and recurse through a property or an element. */
export function scope<const $ extends object>(aliases: $, options: ScopeOptions = {}): Scope<$> {
  const list = aliasList(aliases, options);
  const type = typeIn(list);
  const untyped = {
    type,
    match: type.match,
    generic: type.generic,
    fn: type.fn,
    define: type.define,
    resolve(name: string): unknown {
      const other = list.entries().find((entry) => unbuilt(list, entry)?.[0] === name);
      const found = other && unbuilt(list, other)?.[1];
      return found !== undefined && !(isRecord(found) && "root" in found)
        ? found
        : schemaOf(define(name, list.built()));
    },
    export(...names: string[]): unknown {
      const module = Object.fromEntries(exported(list, names));
      modules.add(module);
      return module;
    },
    import: (...names: string[]) =>
      Object.fromEntries(exported(list, names).map(([name, it]) => [`#${name}`, it])),
  };
  return untyped as unknown as Scope<$>;
}

/** Keeps the static type of aliases that are given to `scope` later. */
scope.define = <const $ extends object>(aliases: $): $ => aliases;
