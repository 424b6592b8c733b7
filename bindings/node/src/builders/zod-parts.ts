/** The parts of a Zod-style schema, and the definition that they stand for. */

import type { Context, FaultInfo } from "../callback.js";
import { TypeErrors } from "../errors.js";
import { DefinitionError } from "../faults.js";
import { untried } from "../definition.js";
import { FAILED } from "../hot.js";
import { type Built, literalKey } from "../methods.js";
import { PROGRAM, type Program } from "../program.js";
import type { Traits, Use } from "../resolve.js";
import { scope } from "../scope.js";
import type { Policy, Type } from "../surface.js";
import { type } from "../type.js";
import { put } from "../values.js";

export interface ZodPart {
  /** Which methods apply, such as `string` or `object`. */
  readonly kind: string;
  readonly write: (assembly: Assembly) => unknown;
  /** The only kinds of value that it takes, where that is known. */
  readonly domains?: readonly string[] | undefined;
  /** The only values that it takes, where it is a literal or an enum. */
  readonly values?: readonly unknown[] | undefined;
  /** Whether it is known to give every input back unchanged. */
  readonly isPlain?: boolean;
  /** Whether further rules apply to a converted value, as after `trim`. */
  readonly isPiped?: boolean;
  readonly isRefined?: boolean;
  /** Whether it starts with a coercion. */
  readonly coerces?: boolean;
  /** Gives each rule's own message. */
  readonly problem?: (fault: FaultInfo) => string;
  /** What `describe` and `meta` last said. */
  readonly notes?: object | undefined;
  /** As a key or an element: whether it may be absent, and whether it then runs on `undefined`. */
  readonly absent?: "stays" | "runs" | undefined;
  /** A default that can be written as data. */
  readonly fill?: (() => { readonly value: unknown } | undefined) | undefined;
  /** Makes the default, whether or not it is data. */
  readonly make?: (() => unknown) | undefined;
  /** What `optional`, `nullable` or `default` wraps, or an array's items. */
  readonly inner?: ZodPart;
  readonly object?: ObjectParts;
  /** What `lazy` stands for. */
  readonly later?: () => ZodPart;
}

export interface ObjectParts {
  readonly shape: () => Readonly<Record<string, ZodPart>>;
  readonly rest: Policy | ZodPart;
}

export type Operator = "|>" | "=>" | ":";

/** `direct` is for calling the schema, where `catch`, `coerce` and `preprocess` take anything. */
export type Form = Use | "direct";

/** Writes definitions. A part that holds itself becomes an alias. */
export class Assembly {
  readonly #written = new Map<ZodPart, unknown>();
  readonly #open = new Map<ZodPart, string | undefined>();
  #inputs: Assembly | undefined;
  #stripping: Assembly | undefined;

  /**
   * @param converts False to write only what a part takes, with no callback or conversion.
   * @param form In `finishing`, objects refuse the keys that they would strip with no report.
   * @param traits Where parts note the user's own steps as they are written.
   */
  constructor(
    readonly aliases: Record<string, unknown>,
    readonly converts: boolean,
    readonly form: Form,
    readonly traits: Traits,
  ) {}

  get inputs(): Assembly {
    return this.converts
      ? (this.#inputs ??= new Assembly(this.aliases, false, this.form, this.traits))
      : this;
  }

  /** For parts that are meant to see keys which they do not declare. */
  get stripping(): Assembly {
    if (this.form !== "finishing") return this;
    return (this.#stripping ??= new Assembly(this.aliases, this.converts, "stripping", this.traits));
  }

  of(part: ZodPart): unknown {
    if (this.#written.has(part)) return this.#written.get(part);
    if (this.#open.has(part)) return this.#open.get(part) ?? this.#name(part);
    this.#open.set(part, undefined);
    const definition = part.write(this);
    const alias = this.#open.get(part);
    if (alias) this.aliases[alias] = definition;
    this.#written.set(part, alias ?? definition);
    return alias ?? definition;
  }

  /** `definition`, followed by a step on its output. */
  step(definition: unknown, operator: Operator, operand: unknown): unknown {
    return this.converts ? [definition, operator, operand] : definition;
  }

  /** The definition of a key or an element. */
  member(part: ZodPart): unknown {
    const definition = this.of(part);
    const absent = part.absent ?? part.later?.().absent;
    if (absent === undefined) return definition;
    const make = part.make ?? part.later?.().make;
    if (absent === "stays" || (this.form === "stored" ? !make : !this.converts)) return [definition, "?"];
    const fill = part.fill?.();
    if (this.form === "stored") return [definition, "=", fill ? fill.value : make && untried(make)];
    return [definition, "=", fill ? fill.value : untried(() => undefined)];
  }

  #name(part: ZodPart): string {
    const alias = `Node${Object.keys(this.aliases).length + 1}`;
    this.aliases[alias] = "never";
    this.#open.set(part, alias);
    return alias;
  }
}

const schemas = new WeakMap<ZodPart, Partial<Record<Form, Type>>>();

function newAssembly(form: Form): Assembly {
  return new Assembly({}, true, form, { hasSteps: false, transforms: false, preprocesses: false });
}

export function traitsIn(part: ZodPart): Traits {
  const assembly = newAssembly("shown");
  assembly.of(part);
  return assembly.traits;
}

function assembled(part: ZodPart, form: Form): Type {
  const assembly = newAssembly(form);
  const definition = assembly.of(part);
  const define = Object.keys(assembly.aliases).length > 0 ? scope(assembly.aliases).type : type.raw;
  return (define as typeof type.raw)(definition);
}

export function built(part: ZodPart, form: Form = "direct"): Type {
  let forms = schemas.get(part);
  if (forms === undefined) schemas.set(part, (forms = {}));
  return (forms[form] ??= assembled(part, form));
}

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

export function leaf(kind: string, definition: unknown = kind): ZodPart {
  const domains = ["string", "number", "boolean", "null", "undefined", "bigint"].includes(kind)
    ? [kind]
    : undefined;
  return { kind, write: () => definition, domains, isPlain: true };
}

export function literals(values: readonly unknown[]): ZodPart {
  const domains = values.map((value) => (value === null ? "null" : typeof value));
  return { ...leaf("enum", ["===", ...values]), values, domains };
}

export function objectPart(object: ObjectParts): ZodPart {
  const write = (assembly: Assembly) => {
    const { rest } = object;
    const definition = {};
    for (const [key, part] of Object.entries(object.shape()))
      put(definition, literalKey(key), assembly.member(part));
    if (typeof rest !== "string") return { ...definition, [otherKeys(object)]: assembly.of(rest) };
    if (rest !== "delete") return { ...definition, "+": rest };
    return assembly.converts
      ? { ...definition, "+": assembly.form === "finishing" ? "reject" : rest }
      : definition;
  };
  return { kind: "object", domains: ["object"], object, write };
}

/** An index signature covers declared keys too, and `catchall` does not. */
function otherKeys({ shape }: ObjectParts): string {
  const names = Object.keys(shape()).map(escaped);
  return names.length === 0 ? "[string]" : `[/^(?!(?:${names.join("|")})$)/]`;
}

function areDisjoint(a: ZodPart, b: ZodPart): boolean {
  if (a.later || b.later) return areDisjoint(a.later?.() ?? a, b.later?.() ?? b);
  if (a.values && b.values) return !a.values.some((value) => b.values?.includes(value));
  if (a.domains && b.domains && !a.domains.some((domain) => b.domains?.includes(domain))) return true;
  const [left, right] = [a.object?.shape(), b.object?.shape()];
  if (!left || !right) return false;
  return Object.entries(left).some(([key, tag]) => {
    const other = Object.hasOwn(right, key) ? right[key] : undefined;
    return tag.values && other?.values && !tag.absent && !other.absent && areDisjoint(tag, other);
  });
}

function anyOf(definitions: readonly unknown[]): unknown {
  if (definitions.length <= 1) return definitions[0] ?? "never";
  const half = definitions.length >> 1;
  return [anyOf(definitions.slice(0, half)), "|", anyOf(definitions.slice(half))];
}

let isInUnion = false;
/** What each branch of the inner unions gave for each object, while the outermost runs. They would double the work. */
let tried: Map<Program, Map<unknown, unknown>> | undefined;

function runOnce(branch: Program, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return branch.run(value);
  tried ??= new Map();
  const outputs = tried.get(branch) ?? new Map<unknown, unknown>();
  tried.set(branch, outputs);
  if (!outputs.has(value)) outputs.set(value, branch.run(value));
  return outputs.get(value);
}

/** The output of the first branch that takes `value`, or the errors of the last. */
function firstOutput(branches: readonly (() => Program)[], value: unknown): unknown {
  const isInner = isInUnion;
  isInUnion = true;
  try {
    let output: unknown;
    for (let at = 0; at < branches.length; at++) {
      const branch = (branches[at] as () => Program)();
      if (isInner) output = runOnce(branch, value);
      else output = at === branches.length - 1 ? branch.run(value) : branch.attempt(value);
      if (output !== FAILED && !(output instanceof TypeErrors)) break;
    }
    return output;
  } finally {
    isInUnion = isInner;
    if (!isInner) tried = undefined;
  }
}

/** The first branch that takes a value gives the output. Where that cannot matter, this is an ordinary union. */
export function unionPart(branches: readonly ZodPart[]): ZodPart {
  const write = (assembly: Assembly) => {
    const isOrdered = branches.some((a, at) =>
      branches.slice(0, at).some((b) => !(a.isPlain && b.isPlain) && !areDisjoint(a, b)),
    );
    if (!isOrdered) return anyOf(branches.map((branch) => assembly.of(branch)));
    const programs = branches.map((branch) => once(() => (built(branch, assembly.form) as Built)[PROGRAM]));
    return assembly.step(
      anyOf(branches.map((branch) => assembly.inputs.of(branch))),
      "=>",
      (value: unknown) => firstOutput(programs, value),
    );
  };
  const absences = branches.map((branch) => branch.absent);
  return {
    kind: "union",
    write,
    domains: branches.every((it) => it.domains) ? branches.flatMap((it) => it.domains ?? []) : undefined,
    isPlain: branches.every((it) => it.isPlain),
    absent: absences.find((absent) => absent !== undefined),
    make: branches.find((branch) => branch.absent)?.make,
  };
}

/** `part`, or `null` or `undefined`. */
export function orElse(part: ZodPart, unit: "null" | "undefined"): ZodPart {
  const isKept = part.absent === "runs" && unit === "undefined" && part.kind !== "catch";
  const union = unionPart([leaf(unit), part]);
  return {
    kind: unit === "null" ? "nullable" : "optional",
    write: isKept ? (assembly) => assembly.of(part) : union.write,
    domains: union.domains,
    isPlain: part.isPlain ?? false,
    absent: unit === "undefined" && !isKept ? "stays" : part.absent,
    fill: part.fill,
    make: part.make,
    inner: part,
  };
}

/** As in Zod 4, the default is an output: it is neither checked nor converted. */
export function withDefault(part: ZodPart, given: unknown): ZodPart {
  const make = typeof given === "function" ? (given as () => unknown) : () => copyOf(given);
  const present = required(part);
  const filler: ZodPart = {
    kind: "default",
    domains: ["undefined"],
    write: (assembly) => assembly.step("undefined", "=>", () => make()),
  };
  // Only a default that its schema gives back unchanged can be written as one, for the model to see.
  const fill = once(() => {
    if (typeof given === "function" || given === undefined) return undefined;
    return present.isPlain && !(built(present)(given) instanceof TypeErrors) ? { value: given } : undefined;
  });
  return {
    ...unionPart([filler, present]),
    kind: "default",
    absent: "runs",
    fill,
    make: given === undefined ? undefined : make,
    inner: part,
  };
}

function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return [...value];
  return typeof value === "object" && value?.constructor === Object ? { ...value } : value;
}

/** `part` without its `optional`. */
export function required(part: ZodPart): ZodPart {
  const { inner, notes } = part;
  if (part.kind !== "optional" || !inner) return part;
  // A refinement of the optional schema must still run.
  if (part.isRefined) return { ...part, absent: undefined };
  const present = required(inner);
  return notes ? { ...present, write: (assembly) => [assembly.of(present), "@", notes] } : present;
}

/** Takes anything for `convert` to work on, and exports as `shown` does. */
export function converting(
  shown: ZodPart,
  convert: (value: unknown, context: Context) => unknown,
): ZodPart["write"] {
  return (assembly) => {
    const anything = shown.isPlain ? type.withJsonSchema("unknown", built(shown).toJsonSchema()) : "unknown";
    return assembly.step(anything, "=>", convert);
  };
}

export function expectKind(part: ZodPart, method: string, ...kinds: string[]): ZodPart {
  if (kinds.includes(part.kind)) return part;
  throw new DefinitionError(`\`${method}\` is for a schema of kind ${kinds.join(" or ")} (was ${part.kind})`);
}

/** A pattern that matches exactly `text`. */
export function escaped(text: string): string {
  return text.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
}
