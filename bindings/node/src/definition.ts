/** Writing a definition for the addon: JSON, in which each part that is not JSON is named by a number. */

import { type Callback, COMPUTED, type Hosts, NO_HOSTS, type Wording } from "./callback.js";
import { hasInstances, instanceTest, isClass, keywordOf, lineageOf, lineageOfInstances } from "./classes.js";
import { wellFormedJson } from "./errors.js";
import { DefinitionError } from "./faults.js";
import { NotJson, stringify } from "./json.js";
import { bare, type Handle } from "./native.js";
import { type Aliases, UnheldSchema, Program, programOf } from "./program.js";
import { configured, type Selector } from "./select.js";
import { Recent } from "./recent.js";
import { bridge, Session } from "./session.js";
import { imitatesSymbol, keyText } from "./symbols.js";
import { foreignName, isRecord, numberOf, withArticle } from "./values.js";

/** The only key of an object that stands for a part which is not JSON. */
const EMBEDDED = bare.embeddedKey();
/** Just past the core's own limit, whose error gives the place. */
const DEEPEST = 300;
const LONGEST = 16 << 20;

let lastHost = 0;

/** What the core is told of an embedded part: see `Callback::of_user` in `callpact-host`. */
interface About {
  readonly identity?: number | undefined;
  readonly lineage?: readonly (string | number)[];
  readonly name?: string;
  readonly expected?: string;
}

const untriedFactories = new WeakSet<object>();

/** The factory of a default that is never called while building, as in Zod. */
export function untried(make: () => unknown): () => unknown {
  const factory = () => make();
  untriedFactories.add(factory);
  return factory;
}

export class Writer {
  schemas: Handle[] | undefined = undefined;
  private ownHosts: Map<number, Callback | Wording> | undefined = undefined;
  private written: Map<unknown, string> | undefined = undefined;

  /** @param aliases The scope of the definition, for the parts that are built on their own. */
  constructor(
    private readonly inherited: Hosts,
    private readonly aliases?: Aliases,
  ) {}

  get hosts(): Hosts {
    return this.ownHosts ?? this.inherited;
  }

  definition(part: unknown, depth = 0): string {
    if (typeof part === "string") return JSON.stringify(part);
    if (depth > DEEPEST)
      throw new DefinitionError("the definition nests too deep, or holds itself; use `this` or a scope");
    if (depth === 0) return this.compound(part, depth);
    // Each shared part is written once, so that a definition which doubles meets the limit at once.
    const text = (this.written ??= new Map()).get(part) ?? this.compound(part, depth);
    if (text.length > LONGEST)
      throw new DefinitionError("the definition expands to a schema that is too large");
    this.written.set(part, text);
    return text;
  }

  /** The operand of `=>` or `:`. */
  callback(role: Callback["role"], run: unknown): string {
    if (typeof run !== "function") throw new DefinitionError(`expected a function (was ${typeof run})`);
    return this.embedded(role, this.host({ role, run: run as Callback["run"] }), { identity: numberOf(run) });
  }

  /** The operand of `@`. */
  notes(notes: unknown): string {
    if (!isRecord(notes) || !Object.values(notes).some((it) => typeof it === "function"))
      return stringify(notes);
    const { expected, actual, problem, message, ...rest } = notes;
    const number = this.host({ expected, actual, problem, message } as Wording);
    return stringify({ ...rest, message: COMPUTED + number });
  }

  /** A built schema. */
  program(program: Program): string {
    for (const [number, host] of program.hosts) if (!this.hosts.has(number)) this.host(host, number);
    return this.embedded("schema", (this.schemas ??= []).push(program.handle) - 1);
  }

  /** A part that is not JSON. */
  embedded(kind: string, number: number, about: About = {}): string {
    this.schemas ??= [];
    return wellFormedJson({ [EMBEDDED]: [kind, number, about] });
  }

  private compound(part: unknown, depth: number): string {
    const program = programOf(part);
    if (program) return this.program(program);
    if (Object(part) === part && "~standard" in (part as object)) {
      throw new DefinitionError(
        "another library's schema cannot be part of a definition; give it to `parse` as it is",
      );
    }
    if (isRecord(part)) return this.object(part, depth);
    if (Array.isArray(part)) return this.array(part, depth);
    if (typeof part === "function") return this.definition(part(), depth + 1);
    if (part instanceof RegExp) return JSON.stringify(String(part));
    if (part instanceof Date) return JSON.stringify(`d'${part.toJSON()}'`);
    // The core says what to write for a bare number, boolean or null.
    if (part === null || typeof part === "boolean" || Number.isFinite(part)) return String(part);
    throw new DefinitionError(`${foreignName(part)} is not a definition`);
  }

  private object(shape: Record<string | symbol, unknown>, depth: number): string {
    const symbols = Object.getOwnPropertySymbols(shape);
    let isFlat = !("toJSON" in shape) && symbols.length === 0;
    for (const key in shape) {
      if (key === EMBEDDED || imitatesSymbol(key))
        throw new DefinitionError("the keys of a definition must be ordinary strings, or symbols");
      isFlat &&= typeof shape[key] === "string";
    }
    if (isFlat) return JSON.stringify(shape);
    const member = (key: string | symbol) =>
      `${JSON.stringify(keyText(key))}:${this.definition(shape[key], depth + 1)}`;
    return `{${[...Object.keys(shape), ...symbols].map(member)}}`;
  }

  private array(items: readonly unknown[], depth: number): string {
    const [first, operator, operand] = items;
    if (first === "===") return this.enumerated(items.slice(1));
    if (first === "instanceof") return anyOf(items.slice(1).map((it) => this.instances(it)));
    if (operator === "@" && items.length === 4)
      return this.program(configured(define(first, this.aliases), operand, items[3] as Selector));
    const parts = Array.from(items, (item, at) => {
      if (at !== 2) return this.definition(item, depth + 1);
      if (operator === "=>" || operator === ":")
        return this.callback(operator === ":" ? "narrow" : "morph", operand);
      if (operator === "=") return this.fill(operand);
      return operator === "@" ? this.notes(operand) : this.definition(item, depth + 1);
    });
    return `[${parts}]`;
  }

  private fill(value: unknown): string {
    const factory = (run: () => unknown, about: About, isTried: boolean) =>
      this.embedded("morph", this.host({ role: "morph", run, isTried }), about);
    if (typeof value === "function") {
      if (isClass(value))
        throw new DefinitionError("a class cannot make a default; write `() => new Class()`");
      return factory(() => value(), { identity: numberOf(value) }, !untriedFactories.has(value));
    }
    // A `Date` is copied, so that no output can change the next one.
    return (
      asData(value) ??
      factory(() => (value instanceof Date ? new Date(value) : value), { name: nameOf(value) }, true)
    );
  }

  private enumerated(values: readonly unknown[]): string {
    const [data, others]: [string[], string[]] = [[], []];
    for (const value of values) {
      const json = asData(value);
      if (json !== undefined) data.push(json);
      else if (value instanceof Date) others.push(this.definition(value));
      else if (value === undefined || typeof value === "bigint")
        others.push(value === undefined ? '"undefined"' : `"${value}n"`);
      else others.push(this.unit(value));
    }
    return anyOf([`[${['"==="', ...data]}]`, ...others]);
  }

  private unit(value: unknown): string {
    if (typeof value === "number") return `"number.${value < 0 ? "NegativeInfinity" : value}"`;
    const number = this.host({ role: "test", run: (it: unknown) => Object.is(it, value) });
    const words = {
      name: nameOf(value),
      expected: typeof value === "symbol" ? String(value) : foreignName(value),
    };
    if (typeof value === "symbol") return this.embedded("unit", number, words);
    const about = { ...words, identity: numberOf(value as object), lineage: lineageOf(value as object) };
    return this.embedded(typeof value === "object" ? "instance" : "unit", number, about);
  }

  private instances(constructor: unknown): string {
    if (typeof constructor !== "function" || !hasInstances(constructor))
      throw new DefinitionError(`\`instanceof\` takes classes (was ${typeof constructor})`);
    const keyword = keywordOf(constructor.prototype);
    // An older style of error class makes ordinary objects, which the keyword does not take.
    if (keyword && keyword !== "Error") return JSON.stringify(keyword);
    const test = instanceTest(constructor);
    const number = this.host({ role: "test", run: test });
    const name = constructor.name || "the class";
    return this.embedded("instance", number, {
      identity: numberOf(test),
      lineage: lineageOfInstances(constructor),
      name,
      expected: withArticle(`instance of ${name}`),
    });
  }

  private host(host: Callback | Wording, number = ++lastHost): number {
    (this.ownHosts ??= new Map(this.inherited)).set(number, host);
    return number;
  }
}

/** How a definition writes a value that JSON has no form for, or else what it is. */
function nameOf(value: unknown): string {
  if (value instanceof Date) return `d'${value.toJSON()}'`;
  if (typeof value === "bigint") return `${value}n`;
  return Object(value) === value ? `<${foreignName(value)}>` : String(value);
}

/** The JSON of a value that comes back from JSON as it was. */
function asData(value: unknown): string | undefined {
  const isPlain = (part: unknown): boolean => {
    if (typeof part !== "object" || part === null) return typeof part !== "bigint" && part !== undefined;
    return (
      (Array.isArray(part) || Object.getPrototypeOf(part) === Object.prototype) &&
      Object.values(part).every(isPlain)
    );
  };
  try {
    const json = stringify(value);
    return isPlain(value) && !json.includes(JSON.stringify(EMBEDDED)) ? json : undefined;
  } catch (error) {
    if (error instanceof NotJson) return undefined;
    throw error;
  }
}

/** The union of written definitions, as a balanced tree so that many of them do not nest deep. */
function anyOf(branches: readonly string[]): string {
  if (branches.length <= 1) return branches[0] ?? '"never"';
  const half = branches.length >> 1;
  return `[${anyOf(branches.slice(0, half))},"|",${anyOf(branches.slice(half))}]`;
}

/** Recent definitions that are plain JSON. One that is written inside a function is built once, and gets hot. */
const recent = new Recent<Program>();

function build(writer: Writer, json: string, aliases: Aliases | undefined): Program {
  const { hosts, schemas } = writer;
  if (aliases === undefined && schemas === undefined && hosts === NO_HOSTS && Recent.keeps(json)) {
    return recent.get(json, () => {
      const number = new Session(hosts).run(() => bare.buildUnheld(json, bridge));
      return new Program(new UnheldSchema(json, number), hosts);
    });
  }
  const handle = new Session(hosts).run(() => bare.define(json, bridge, schemas, aliases?.handle));
  return new Program(handle, hosts, aliases);
}

export function define(definition: unknown, aliases?: Aliases): Program {
  const writer = new Writer(aliases?.hosts ?? NO_HOSTS, aliases);
  return build(writer, writer.definition(definition), aliases);
}

export function defineUnion(branches: readonly unknown[], aliases?: Aliases): Program {
  const writer = new Writer(aliases?.hosts ?? NO_HOSTS, aliases);
  return build(writer, anyOf(branches.map((branch) => writer.definition(branch))), aliases);
}

/** The schema that the addon's `derive` makes of `program`, with the argument that `write` writes. */
export function derive(program: Program, method: string, write: (writer: Writer) => string): Program {
  const writer = new Writer(program.hosts);
  const json = write(writer);
  const handle = new Session(writer.hosts).run(() =>
    bare.derive(program.handle, method, json, bridge, writer.schemas),
  );
  return new Program(handle, writer.hosts, program.aliases);
}
