/** The aliases of a scope on their way to the core, with the modules and generics among them. */

import { NO_HOSTS } from "./callback.js";
import { Writer } from "./definition.js";
import { DefinitionError } from "./faults.js";
import { bare, type Handle, native } from "./native.js";
import { type Aliases, programOf, type RunOptions } from "./program.js";
import { bridge, Session } from "./session.js";
import { isRecord } from "./values.js";

export type Entry = readonly [key: string, definition: unknown];

/** What a generic is made of. The names in it are those of `home`. */
export type GenericSource =
  /** An alias of `home`. */
  | { readonly home: AliasList; readonly name: string }
  /** One that stands alone. `entries` gives the aliases that declare it under a key. */
  | { readonly home: AliasList | undefined; readonly entries: (key: string) => Entry[] };

export const modules = new WeakSet<object>();
export const generics = new WeakMap<object, GenericSource>();

/** The name of a generic that stands alone, while it is used. */
export const OWN_NAME = "_generic";
/** How many scopes may lie between a generic's use and its declaration. */
const LONGEST_CHAIN = 100;

const isThunk = (value: unknown) => typeof value === "function" && !programOf(value) && !generics.has(value);

export class AliasList {
  readonly #entries: Entry[];
  /** The positions of the functions that are yet to be called. */
  #waiting: number[];
  #isCalling = false;
  #built: Aliases | undefined;

  constructor(
    entries: readonly Entry[],
    readonly options?: RunOptions,
  ) {
    this.#entries = [...entries];
    this.#waiting = [...entries.keys()].filter((at) => isThunk(entries[at]?.[1]));
    this.#built = this.#build();
  }

  /** The aliases, with each function replaced by its result. While one of these runs, it sees only the finished ones. */
  entries(): Entry[] {
    this.#callFunctions();
    return this.#finished();
  }

  built(): Aliases {
    this.#callFunctions();
    return (this.#built ??= this.#build());
  }

  /** Builds every alias, and gives the public ones that are not generic. */
  exported(): Map<string, Handle> {
    const { hosts, handle } = this.built();
    return new Map(new Session(hosts).run(() => bare.exportScope(handle, bridge)));
  }

  #finished(): Entry[] {
    const waiting = new Set(this.#waiting);
    return this.#entries.filter((_, at) => !waiting.has(at));
  }

  /**
   * Functions are called on first use, because they may use the scope itself. One that fails may need a later one's
   * alias, so it is tried again for as long as another succeeds.
   */
  #callFunctions(): void {
    while (!this.#isCalling && this.#waiting.length > 0) {
      const round = this.#waiting;
      const failures: DefinitionError[] = [];
      for (const at of round) {
        const [key, make] = this.#entries[at] as [string, () => unknown];
        this.#isCalling = true;
        try {
          this.#entries[at] = [key, make()];
          this.#waiting = this.#waiting.filter((it) => it !== at);
          this.#built = undefined;
        } catch (error) {
          if (!(error instanceof DefinitionError)) throw error;
          failures.push(error);
        } finally {
          this.#isCalling = false;
        }
      }
      if (failures.length === round.length) throw failures[0];
    }
  }

  #build(): Aliases {
    const scopes = new ScopeWriter();
    scopes.add(this, this.#finished(), 0);
    const { schemas, hosts } = scopes.writer;
    return { handle: native.scope(`[${scopes.written}]`, schemas), hosts, options: this.options };
  }
}

/** Writes a scope after the scopes that its generics come from, as `build::scope` in `callpact-host` reads them. */
class ScopeWriter {
  readonly writer = new Writer(NO_HOSTS);
  readonly written: string[] = [];
  readonly #positions = new Map<object, number>();

  /** Writes `entries`, whose names are those of `list`, and gives the scope's position. */
  add(list: AliasList, entries: readonly Entry[], depth: number): number {
    if (depth > LONGEST_CHAIN) throw new DefinitionError("scopes take generics from each other without end");
    const members = entries.flatMap(([key, value]) => this.#members(list, key, value, depth));
    return this.written.push(`{${members}}`) - 1;
  }

  #members(list: AliasList, key: string, value: unknown, depth: number): string[] {
    const each = (entries: readonly Entry[]) => entries.flatMap((it) => this.#members(list, ...it, depth));
    const member = (json: string) => [`${JSON.stringify(key)}:${json}`];
    if (isRecord(value) && modules.has(value)) {
      const members = Object.entries(value).map(([name, it]): Entry => [`${key}.${name}`, it]);
      return each("root" in value ? [[key, value["root"]], ...members] : members);
    }
    const source = typeof value === "function" ? generics.get(value) : undefined;
    if (source === undefined) return member(this.writer.definition(value, 1));
    const home = source.home ?? list;
    if ("entries" in source && home === list) return each(source.entries(key));
    const [owner, name, own] =
      "entries" in source ? [source, OWN_NAME, source.entries(OWN_NAME)] : [home, source.name, []];
    const position = this.#positions.get(owner) ?? this.add(home, [...home.entries(), ...own], depth + 1);
    this.#positions.set(owner, position);
    return member(this.writer.embedded("generic", position, { name }));
  }
}
