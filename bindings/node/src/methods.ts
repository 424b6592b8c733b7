/** Schemas as functions, and their methods. `surface.ts` has their static types. */

import { type Callback, callbackIn, type Context } from "./callback.js";
import { define, derive } from "./definition.js";
import { TypeErrors } from "./errors.js";
import { exportJsonSchema, type ExportOptions } from "./export.js";
import { DefinitionError } from "./faults.js";
import { isErrorClass, withKeys } from "./instance-keys.js";
import { optionsJson, stringify } from "./json.js";
import { bare, native } from "./native.js";
import { isOutput, PROGRAM, type Program, programOf } from "./program.js";
import { configured, select, type Selector } from "./select.js";
import { bridge, Session } from "./session.js";
import { standard } from "./standard.js";
import type { Property, Type } from "./surface.js";
import { declaredSymbols, keyText } from "./symbols.js";
import { read } from "./tape.js";
import { messageOf, put } from "./values.js";

interface Holder {
  [PROGRAM]: Program;
}

/** A schema, without its static types. */
export type Built = Type & Holder;

/** The function that stands for `program`. Calling it runs `call`, if that is given. */
export function schemaOf(program: Program, call?: (value: unknown) => unknown): Built {
  const schema = (call ? (value: unknown) => call(value) : (value: unknown) => program.run(value)) as Built;
  Object.setPrototypeOf(schema, Methods.prototype);
  schema[PROGRAM] = program;
  return schema;
}

function withData(schema: Holder, method: string, argument: unknown = null): Built {
  return schemaOf(derive(schema[PROGRAM], method, () => stringify(argument)));
}

/** Another definition, read in the scope of `schema`. */
function operand(schema: Holder, definition: unknown): Program {
  return programOf(definition) ?? define(definition, schema[PROGRAM].aliases);
}

function withOperand(schema: Holder, method: string, definition: unknown): Built {
  const other = schemaOf(operand(schema, definition));
  return schemaOf(derive(schema[PROGRAM], method, (writer) => writer.definition(other)));
}

function withCallback(schema: Holder, role: "narrow" | "morph", run: unknown): Built {
  return schemaOf(
    derive(schema[PROGRAM], role === "narrow" ? ":" : "=>", (writer) => writer.callback(role, run)),
  );
}

const NOT_DATES = "string | number | boolean | null | object | Array | undefined | bigint";

function withDate(schema: Holder, comparator: string, limit: Date | string | number): Built {
  const date = new Date(limit);
  if (Number.isNaN(date.getTime())) throw new DefinitionError("a limit must be a valid date");
  if (relate(schema, "overlaps", schemaOf(define(NOT_DATES))))
    throw new DefinitionError("this bound applies only to dates");
  return withOperand(schema, "&", schemaOf(define(`Date ${comparator} d'${date.toISOString()}'`)));
}

function piped(schema: Holder, stages: readonly unknown[], guard: (run: Callback["run"]) => unknown): Built {
  const step = (last: Holder, stage: unknown) =>
    programOf(stage)
      ? withOperand(last, "|>", stage)
      : withCallback(last, "morph", guard(stage as Callback["run"]));
  return stages.reduce<Holder>(step, schema) as Built;
}

function catching(run: Callback["run"]): Callback["run"] {
  return (value, context: Context) => {
    try {
      return run(value, context);
    } catch (thrown) {
      return context.error({
        problem: `must be convertible, but the conversion threw: ${messageOf(thrown)}`,
      });
    }
  };
}

function relate(schema: Holder, relation: "extends" | "overlaps", definition: unknown): boolean {
  const [own, other] = [schema[PROGRAM], operand(schema, definition)];
  return new Session(new Map([...own.hosts, ...other.hosts])).run(() =>
    bare.relate(own.handle, relation, other.handle, bridge),
  );
}

/** Keeps what a getter made, so that the getter runs once. */
function kept<T>(schema: object, key: string, value: T): T {
  Reflect.defineProperty(schema, key, { value });
  return value;
}

/** Escapes what a definition would read as an operator in a key. */
export function literalKey(key: string): string {
  return key === "+" || key === "..." || /^\[.*\]$/s.test(key) ? `\\${key}` : key.replace(/\?$/, "\\?");
}

class Methods {
  declare readonly [PROGRAM]: Program;

  // These three are bound, because they are often handed on, as in `items.filter(schema.allows)`.
  get assert(): (value: unknown) => unknown {
    const program = this[PROGRAM];
    return kept(this, "assert", (value: unknown) => {
      const output = program.run(value);
      return output instanceof TypeErrors ? output.throw() : output;
    });
  }

  get from(): (value: unknown) => unknown {
    return this.assert;
  }

  get allows(): (value: unknown) => boolean {
    const { input } = this[PROGRAM];
    return kept(this, "allows", (value: unknown) => isOutput(input.attempt(value), value));
  }

  get "~standard"(): unknown {
    return kept(this, "~standard", standard(this[PROGRAM], this));
  }

  or(other: unknown): Built {
    return withOperand(this, "|", other);
  }

  and(other: unknown): Built {
    const [own, second] = [this as Holder as Built, schemaOf(operand(this, other))];
    const keyed = () => withKeys(own, second) ?? withKeys(second, own);
    try {
      return ((isErrorClass(own) || isErrorClass(second)) && keyed()) || withOperand(own, "&", second);
    } catch (error) {
      const instances = error instanceof DefinitionError && keyed();
      if (!instances) throw error;
      return instances;
    }
  }

  array(): Built {
    return withData(this, "[]");
  }

  optional(): unknown {
    return [this, "?"];
  }

  default(value: unknown): unknown {
    const member = [this, "=", value];
    // Building it as an element finds a default that the type refuses.
    define([member]);
    return member;
  }

  describe(description: string): Built {
    return this.configure(description);
  }

  configure(notes: unknown, selector?: Selector): Built {
    return schemaOf(configured(this[PROGRAM], notes, selector));
  }

  withLimits(limits: object): Built {
    return schemaOf(derive(this[PROGRAM], "withLimits", () => optionsJson(limits) ?? "{}"));
  }

  positive(): Built {
    return withData(this, "moreThan", 0);
  }

  negative(): Built {
    return withData(this, "lessThan", 0);
  }

  nonNegative(): Built {
    return withData(this, "atLeast", 0);
  }

  nonPositive(): Built {
    return withData(this, "atMost", 0);
  }

  matching(pattern: RegExp | string): Built {
    if (typeof pattern === "string") return withData(this, "matching", pattern);
    return withOperand(this, "&", pattern);
  }

  atOrAfter(limit: Date | string | number): Built {
    return withDate(this, ">=", limit);
  }

  atOrBefore(limit: Date | string | number): Built {
    return withDate(this, "<=", limit);
  }

  laterThan(limit: Date | string | number): Built {
    return withDate(this, ">", limit);
  }

  earlierThan(limit: Date | string | number): Built {
    return withDate(this, "<", limit);
  }

  get pipe(): unknown {
    const pipe = (...stages: unknown[]) => piped(this, stages, (run) => run);
    return Object.assign(pipe, { try: (...stages: unknown[]) => piped(this, stages, catching) });
  }

  to(next: unknown): Built {
    return withOperand(this, "|>", next);
  }

  narrow(predicate: unknown): Built {
    return withCallback(this, "narrow", predicate);
  }

  filter(predicate: unknown): Built {
    const { input } = this[PROGRAM];
    return input === this[PROGRAM]
      ? this.narrow(predicate)
      : withOperand(withCallback(schemaOf(input), "narrow", predicate), "|>", this);
  }

  pick(...keys: PropertyKey[]): Built {
    return withData(this, "pick", keys.map(keyText));
  }

  omit(...keys: PropertyKey[]): Built {
    return withData(this, "omit", keys.map(keyText));
  }

  get(...path: unknown[]): Built {
    const step = (last: Holder, key: unknown) =>
      programOf(key)
        ? withOperand(last, "getEach", key)
        : withData(last, "get", [typeof key === "symbol" ? keyText(key) : key]);
    return path.reduce<Holder>(step, this) as Built;
  }

  merge(other: unknown): Built {
    return withOperand(this, "merge", other);
  }

  get props(): Property[] {
    const program = this[PROGRAM];
    return native.parts(program.handle, "properties").map(([tape, handle]) => {
      const { key, required, factory, ...rest } = read<{
        key: string;
        required: boolean;
        factory?: number | string;
      }>(tape);
      const made = factory === undefined ? {} : { default: callbackIn(program.hosts, factory).run };
      return {
        kind: required ? "required" : "optional",
        value: schemaOf(program.with(handle)),
        key: declaredSymbols.keyOf(key) as string,
        ...rest,
        ...made,
      };
    });
  }

  map(change: (property: Property) => Partial<Property> | readonly Partial<Property>[]): Built {
    const { props } = this;
    const shape = {};
    for (const property of props.flatMap(change)) {
      const { key, value, kind = props.find((it) => it.key === key)?.kind } = property;
      const definition =
        "default" in property ? [value, "=", property.default] : kind === "optional" ? [value, "?"] : value;
      put(shape, typeof key === "symbol" ? key : literalKey(String(key)), definition);
    }
    // Laid over what is left of this object, it keeps the index signatures and the policy.
    return withOperand(this.omit(...props.map((it) => it.key)), "merge", shape);
  }

  extends(other: unknown): boolean {
    return relate(this, "extends", other);
  }

  overlaps(other: unknown): boolean {
    return relate(this, "overlaps", other);
  }

  equals(other: unknown): boolean {
    const built = schemaOf(operand(this, other));
    return this.extends(built) && relate(built, "extends", this);
  }

  ifExtends(other: unknown): unknown {
    return this.extends(other) ? this : undefined;
  }

  ifEquals(other: unknown): unknown {
    return this.equals(other) ? this : undefined;
  }

  distribute(
    change: (branch: Built, index: number, branches: Built[]) => unknown,
    join?: (changed: unknown[]) => unknown,
  ): unknown {
    const program = this[PROGRAM];
    const branches = native
      .parts(program.handle, "branches")
      .map(([, handle]) => schemaOf(program.with(handle)));
    const changed = branches.map(change);
    return join ? join(changed) : changed;
  }

  select(selector: Selector): unknown {
    return select(this[PROGRAM], selector);
  }

  extract(other: unknown): Built {
    return withOperand(this, "extract", other);
  }

  exclude(other: unknown): Built {
    return withOperand(this, "exclude", other);
  }

  get in(): Built {
    return kept(this, "in", schemaOf(this[PROGRAM].input));
  }

  get out(): Built {
    return kept(this, "out", withData(this, "out"));
  }

  get description(): string {
    return read(native.about(this[PROGRAM].handle, "description"));
  }

  get expression(): string {
    return read(native.about(this[PROGRAM].handle, "expression"));
  }

  get json(): unknown {
    return this.toJsonSchema();
  }

  toJsonSchema(options?: ExportOptions): unknown {
    return exportJsonSchema(this[PROGRAM], options);
  }
}

const PLAIN = [
  "atLeast",
  "atMost",
  "moreThan",
  "lessThan",
  "divisibleBy",
  "atLeastLength",
  "atMostLength",
  "moreThanLength",
  "lessThanLength",
  "exactlyLength",
  "partial",
  "required",
  "keyof",
  "onUndeclaredKey",
  "onDeepUndeclaredKey",
];

function addMethod(name: string, value: (this: Methods, argument: unknown) => unknown): void {
  Object.defineProperty(Methods.prototype, name, { value, writable: true, configurable: true });
}

for (const name of PLAIN) {
  addMethod(name, function (argument) {
    return withData(this, name, argument);
  });
}
for (const name of ["brand", "as", "readonly"]) {
  addMethod(name, function () {
    return this;
  });
}
Object.setPrototypeOf(Methods.prototype, Function.prototype);
