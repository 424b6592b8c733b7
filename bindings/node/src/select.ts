/** Finding what a schema says, for `select` and for the selectors of `configure`. */

import { derive } from "./definition.js";
import { DefinitionError } from "./faults.js";
import { unitNamed } from "./js-keywords.js";
import { stringify } from "./json.js";
import { schemaOf } from "./methods.js";
import { native } from "./native.js";
import type { Program } from "./program.js";
import type { Type } from "./surface.js";
import { declaredSymbols } from "./symbols.js";
import { read } from "./tape.js";

type Rule<T> = { readonly rule: T };
type Limit = Rule<number> & { readonly exclusive: boolean };
type Member = { readonly key: string | symbol; readonly value: Type };
type Nothing = Record<never, never>;

/** What each kind of fact has. The names are ArkType's. */
interface Details {
  domain: { readonly domain: "string" | "number" | "bigint" | "symbol" | "object" };
  unit: { readonly unit: unknown };
  proto: { readonly name: string };
  min: Limit;
  max: Limit;
  divisor: Rule<number>;
  minLength: Rule<number>;
  maxLength: Rule<number>;
  exactLength: Rule<number>;
  pattern: Rule<string>;
  required: Member;
  optional: Member;
  index: { readonly value: Type };
  sequence: Nothing;
  union: Nothing;
  predicate: Nothing;
  morph: Nothing;
}

export type FactKind = keyof Details;

/** One thing that a schema says of a value, such as a type, a limit or a key. */
export type Fact<Kind extends FactKind = FactKind> = Kind extends unknown
  ? Details[Kind] & {
      readonly kind: Kind;
      /** The part of the schema that says it. */
      readonly schema: Type;
      hasKind<K extends FactKind>(kind: K): this is Fact<K>;
      assertHasKind<K extends FactKind>(kind: K): Fact<K>;
    }
  : never;

/** The schema itself; also its branches and pipes; or every part at any depth. */
const BOUNDARIES = ["self", "shallow", "references"] as const;
type Boundary = (typeof BOUNDARIES)[number];
export type SelectMethod = "filter" | "assertFilter" | "find" | "assertFind";

/** A kind, a boundary, a test, or several of these. */
export type Selector<Kind extends FactKind = FactKind, Method extends SelectMethod = "filter"> =
  | Kind
  | Boundary
  | ((fact: Fact) => boolean)
  | {
      readonly kind?: Kind;
      readonly boundary?: Boundary;
      readonly where?: (fact: Fact<Kind>) => boolean;
      /** `find` gives only the first, and with `assert` it is an error that there is none. */
      readonly method?: Method;
    };

export type Selection<Kind extends FactKind, Method extends SelectMethod> = {
  filter: Fact<Kind>[];
  assertFilter: [Fact<Kind>, ...Fact<Kind>[]];
  find: Fact<Kind> | undefined;
  assertFind: Fact<Kind>;
}[Method];

/** A fact as `inspect.rs` in `callpact-host` writes it. */
interface Written {
  readonly kind: FactKind;
  readonly node: number;
  readonly boundary: Boundary;
  readonly details: { readonly word?: string; readonly key?: string; readonly value?: number };
}

const KINDS: Record<FactKind, "plain" | "key" | "part"> = {
  domain: "plain",
  unit: "plain",
  proto: "plain",
  min: "plain",
  max: "plain",
  divisor: "plain",
  minLength: "plain",
  maxLength: "plain",
  exactLength: "plain",
  pattern: "plain",
  required: "key",
  optional: "key",
  index: "key",
  sequence: "part",
  union: "part",
  predicate: "part",
  morph: "part",
};

function factOf(program: Program, { kind, node, details: { word, key, value, ...rest } }: Written): Fact {
  const part = (number: number) => schemaOf(derive(program, "node", () => String(number)));
  const fact = {
    kind,
    ...rest,
    ...(word === undefined ? {} : { unit: unitNamed(word) }),
    ...(key === undefined ? {} : { key: declaredSymbols.keyOf(key) }),
  };
  const assertHasKind = (wanted: string) => {
    if (wanted !== kind) throw new DefinitionError(`expected a fact of the kind ${wanted} (was ${kind})`);
    return fact;
  };
  // Parts are built only if they are read, since each is a copy.
  return Object.defineProperties(fact, {
    schema: { get: () => part(node) },
    hasKind: { value: (wanted: string) => wanted === kind },
    assertHasKind: { value: assertHasKind },
    ...(value === undefined ? {} : { value: { get: () => part(value) } }),
  }) as Fact;
}

type AnySelector = Selector<FactKind, SelectMethod>;

function spelledOut(selector: AnySelector): Extract<AnySelector, { kind?: unknown }> {
  if (typeof selector === "function") return { where: selector };
  if (typeof selector !== "string") return selector;
  return Object.hasOwn(KINDS, selector) ? { kind: selector as FactKind } : { boundary: selector as Boundary };
}

function matches(program: Program, selector: AnySelector): [Written, Fact][] {
  const { kind, boundary = "references", where = () => true, method = "filter" } = spelledOut(selector);
  const reach = BOUNDARIES.indexOf(boundary);
  if (reach < 0 || (kind !== undefined && !Object.hasOwn(KINDS, kind)))
    throw new DefinitionError(`${JSON.stringify(reach < 0 ? boundary : kind)} is not a kind or a boundary`);
  const found = read<Written[]>(native.about(program.handle, "facts"))
    .filter((it) => BOUNDARIES.indexOf(it.boundary) <= reach && (kind ?? it.kind) === it.kind)
    .map((it): [Written, Fact] => [it, factOf(program, it)])
    .filter(([, fact]) => where(fact));
  if (found.length === 0 && method.startsWith("assert"))
    throw new DefinitionError("the selector finds nothing");
  return method === "find" || method === "assertFind" ? found.slice(0, 1) : found;
}

/** A plain fact that several parts state is given once. */
export function select(program: Program, selector: AnySelector): unknown {
  const distinct = new Map<unknown, Fact>();
  for (const [{ kind, details }, fact] of matches(program, selector)) {
    const key = KINDS[kind] === "plain" ? kind + stringify(details) : fact;
    if (!distinct.has(key)) distinct.set(key, fact);
  }
  const { method } = spelledOut(selector);
  const facts = [...distinct.values()];
  return method === "find" || method === "assertFind" ? facts[0] : facts;
}

/** `program` with `notes` on each part that states a selected fact. */
export function configured(program: Program, notes: unknown, selector?: AnySelector): Program {
  if (selector === undefined || selector === "self")
    return derive(program, "@", (writer) => writer.notes(notes));
  const { kind } = spelledOut(selector);
  if (kind !== undefined && KINDS[kind] === "key")
    throw new DefinitionError("a key has no words of its own; configure its value");
  const nodes = matches(program, selector).map(([{ node }]) => node);
  return derive(program, "notesAt", (writer) => `[[${[...new Set(nodes)]}],${writer.notes(notes)}]`);
}
