/** Writing a definition for the addon: JSON, in which each part that is not JSON is named by a number. */

import { type Callback, COMPUTED, type Hosts, NO_HOSTS, type Wording } from "./callback.js";
import { DefinitionError } from "./faults.js";
import { NotJson, stringify } from "./json.js";
import { bare, type Handle } from "./native.js";
import { type Aliases, UnheldSchema, Program, programOf } from "./program.js";
import { bridge, Session } from "./session.js";
import { foreignName, isRecord, withArticle } from "./values.js";

/** The only key of an object that stands for a part which is not JSON. */
const EMBEDDED = bare.embeddedKey();
/** Just past the core's own limit, whose error gives the place. */
const DEEPEST = 300;
const LONGEST = 16 << 20;

let lastHost = 0;

export class Writer {
  schemas: Handle[] | undefined = undefined;
  private ownHosts: Map<number, Callback | Wording> | undefined = undefined;
  private written: Map<unknown, string> | undefined = undefined;

  constructor(private readonly inherited: Hosts) {}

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
    return this.embedded(role, this.host({ role, run: run as Callback["run"] }));
  }

  /** The operand of `@`. */
  notes(notes: unknown): string {
    if (!isRecord(notes) || !Object.values(notes).some((it) => typeof it === "function"))
      return stringify(notes);
    const { expected, actual, problem, message, ...rest } = notes;
    const number = this.host({ expected, actual, problem, message } as Wording);
    return stringify({ ...rest, message: COMPUTED + number });
  }

  private compound(part: unknown, depth: number): string {
    const program = programOf(part);
    if (program) {
      for (const [number, host] of program.hosts) if (!this.hosts.has(number)) this.host(host, number);
      return this.embedded("schema", (this.schemas ??= []).push(program.handle) - 1);
    }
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

  private object(shape: Record<string, unknown>, depth: number): string {
    if (EMBEDDED in shape || Object.getOwnPropertySymbols(shape).length > 0) {
      throw new DefinitionError("the keys of a definition must be ordinary strings");
    }
    let isFlat = !("toJSON" in shape);
    for (const key in shape) isFlat &&= typeof shape[key] === "string";
    if (isFlat) return JSON.stringify(shape);
    return `{${Object.keys(shape).map((key) => `${JSON.stringify(key)}:${this.definition(shape[key], depth + 1)}`)}}`;
  }

  private array(items: readonly unknown[], depth: number): string {
    const [first, operator, operand] = items;
    if (first === "===") return this.enumerated(items.slice(1));
    if (first === "instanceof") return anyOf(items.slice(1).map((it) => this.instances(it)));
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
    if (typeof value === "function") return this.callback("morph", () => value());
    // A `Date` is copied, so that no output can change the next one.
    return asData(value) ?? this.callback("morph", () => (value instanceof Date ? new Date(value) : value));
  }

  private enumerated(values: readonly unknown[]): string {
    const [data, others]: [string[], string[]] = [[], []];
    for (const value of values) {
      const json = asData(value);
      if (json !== undefined) data.push(json);
      else if (value instanceof Date) others.push(this.definition(value));
      else if (value === undefined || typeof value === "bigint")
        others.push(value === undefined ? '"undefined"' : `"${value}n"`);
      else {
        const number = this.host({ role: "test", run: (it: unknown) => Object.is(it, value) });
        others.push(
          this.embedded(
            typeof value === "object" ? "instance" : "unit",
            number,
            typeof value === "symbol" ? String(value) : foreignName(value),
          ),
        );
      }
    }
    return anyOf([`[${['"==="', ...data]}]`, ...others]);
  }

  private instances(constructor: unknown): string {
    if (typeof constructor !== "function")
      throw new DefinitionError(`\`instanceof\` takes classes (was ${typeof constructor})`);
    const number = this.host({ role: "test", run: (value: unknown) => value instanceof constructor });
    return this.embedded("instance", number, withArticle(`instance of ${constructor.name || "the class"}`));
  }

  private host(host: Callback | Wording, number = ++lastHost): number {
    (this.ownHosts ??= new Map(this.inherited)).set(number, host);
    return number;
  }

  private embedded(kind: string, number: number, expected = ""): string {
    this.schemas ??= [];
    return JSON.stringify({ [EMBEDDED]: [kind, number, expected.toWellFormed()] });
  }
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
const recent = new Map<string, Program>();
const MOST_RECENT = 256;
const LONGEST_RECENT = 4096;

function build(writer: Writer, json: string, aliases: Aliases | undefined): Program {
  const isKept =
    aliases === undefined &&
    writer.schemas === undefined &&
    writer.hosts === NO_HOSTS &&
    json.length <= LONGEST_RECENT;
  const known = isKept ? recent.get(json) : undefined;
  if (known) return known;
  const session = new Session(writer.hosts);
  if (!isKept) {
    const handle = session.run(() => bare.define(json, bridge, writer.schemas, aliases?.handle));
    return new Program(handle, writer.hosts, aliases);
  }
  const program = new Program(
    new UnheldSchema(
      json,
      session.run(() => bare.buildUnheld(json, bridge)),
    ),
    NO_HOSTS,
  );
  if (recent.size === MOST_RECENT) recent.clear();
  recent.set(json, program);
  return program;
}

export function define(definition: unknown, aliases?: Aliases): Program {
  const writer = new Writer(aliases?.hosts ?? NO_HOSTS);
  return build(writer, writer.definition(definition), aliases);
}

export function defineUnion(branches: readonly unknown[]): Program {
  const writer = new Writer(NO_HOSTS);
  return build(writer, anyOf(branches.map((branch) => writer.definition(branch))), undefined);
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
