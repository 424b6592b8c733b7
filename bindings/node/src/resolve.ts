/** The one place that turns a function's schema argument into a schema. */

import { NO_HOSTS } from "./callback.js";
import { Converters } from "./converters.js";
import { TypeErrors } from "./errors.js";
import { DefinitionError } from "./faults.js";
import { awaitedOutputOf, finisherOf, type Foreign, inputSideOf, isForeign, lossOf } from "./foreign.js";
import type { Inferred } from "./infer/definition.js";
import { stringify } from "./json.js";
import { bare, type Handle, native } from "./native.js";
import { type Program, programOf } from "./program.js";
import { Recent } from "./recent.js";
import { bridge, Session } from "./session.js";
import { missingKeys, unreadKeys } from "./unread-keys.js";
import { isRecord } from "./values.js";
import { admitting, closing, noting, numbering, watching } from "./zod-export.js";
import { hasProtoKey, strippedKeys } from "./zod-stripping.js";
import { isZod, partWithoutJson } from "./zod-tree.js";
import { asZod4 } from "./zod3/tree.js";

/** A callpact schema, another library's with Standard JSON Schema, or JSON Schema, which is plain data. */
export type SchemaLike = Inferred<unknown, unknown> | Foreign | object | boolean;

/** A side of another library's schema. TypeBox's are JSON Schema with a `static` type. */
type ForeignSide<S, Io extends "input" | "output"> = S extends {
  readonly "~standard": { readonly types?: infer Types };
}
  ? NonNullable<Types>[Io & keyof NonNullable<Types>]
  : S extends { readonly static: infer T }
    ? T
    : unknown;

/** The type of what a schema gives. */
export type Output<S> = S extends Inferred<infer Out, unknown> ? Out : ForeignSide<S, "output">;

/** The type of what a schema takes. */
export type Input<S> = S extends Inferred<unknown, infer In> ? In : ForeignSide<S, "input">;

/** A schema argument, in the two stages in which a model's output goes through it. */
export interface Resolved {
  /** The JSON that it takes. The core repairs, encodes and compares with this, which needs no JavaScript. */
  readonly handle: Handle;
  /** What then runs on the repaired value, and gives the output or `TypeErrors`. */
  readonly finish?: (value: unknown) => unknown;
  /** What takes the place of `finish` where the caller can wait, if the schema may be asynchronous. */
  readonly finishAsync?: (value: unknown) => Promise<unknown>;
  /** For a callpact schema, the program behind `finish`, which can also run on numbers that are still exact. */
  readonly program?: Program;
  /** The part of `finish` that refuses keys which the schema would drop with no report. */
  readonly loss?: (value: unknown) => TypeErrors | undefined;
  /** The functions that `handle` calls, which it cannot keep alive itself. */
  readonly converters?: Converters;
}

/**
 * What a model should write, what then makes the output, and what a contract stores. `stripping` is `finishing` in
 * which objects drop undeclared keys.
 */
export type Use = "shown" | "finishing" | "stripping" | "stored";

/** Which of the user's own steps a schema in Zod's style has, as opposed to those that it is built with. */
export interface Traits {
  hasSteps: boolean;
  transforms: boolean;
  preprocesses: boolean;
}

/** The key under which a schema that guesses or strips when it is called keeps its form for each use. */
export const FOR_MODELS: unique symbol = Symbol("callpact schema for models");

type WithForms = { [FOR_MODELS]?: { built(use: Use): unknown; traits(): Traits } };

export function programFor(schema: unknown, use: Use): Program | undefined {
  if (typeof schema !== "function") return undefined;
  return programOf((schema as WithForms)[FOR_MODELS]?.built(use) ?? schema);
}

export function traitsOf(schema: unknown): Traits | undefined {
  return (schema as WithForms)[FOR_MODELS]?.traits();
}

const cache = new WeakMap<object, Resolved>();

/** JSON Schema is read when its object is first seen, so that changing the object afterwards changes nothing. */
export function resolve(schema: SchemaLike): Resolved {
  if (typeof schema === "boolean") return ofJsonSchema(schema);
  let resolved = cache.get(schema);
  if (resolved === undefined) cache.set(schema, (resolved = resolveAnew(schema)));
  return resolved;
}

function resolveAnew(schema: unknown): Resolved {
  const [shown, finishing] = [programFor(schema, "shown"), programFor(schema, "finishing")];
  if (shown && finishing) {
    if (shown === finishing) return ofProgram(shown);
    const { program = finishing } = ofProgram(finishing);
    // It must not convert, since `finishing` does.
    const handle = native.jsonSides(shown.handle)?.[0] ?? native.jsonWithFactories(shown.handle);
    return withPreprocess(schema, handle, program);
  }
  if (isForeign(schema)) return ofForeign(asZod4(schema));
  if (isRecord(schema)) return ofJsonSchema(schema);
  throw new DefinitionError(
    "expected a callpact schema, a Standard Schema or JSON Schema; build a definition with `type` first",
  );
}

/** The two stages of a schema in Zod's style. If it has a `preprocess`, it is asked before any repair. */
function withPreprocess(schema: unknown, handle: Handle, program: Program): Resolved {
  const finish = (value: unknown) => program.run(value);
  if (!traitsOf(schema)?.preprocesses) return { handle, finish, program };
  const converters = new Converters();
  const attempt = (value: unknown) => {
    const data = finish(value);
    return data instanceof TypeErrors ? { faults: Array.from(data, (error) => error.path) } : { data };
  };
  const findFaults = (value: unknown) => {
    const output = finish(structuredClone(value));
    if (output instanceof TypeErrors) return Array.from(output, (error) => error.path);
    return unreadKeys(attempt, value, missingKeys(value, output));
  };
  return { handle: converters.attach(handle, findFaults), finish, program, converters };
}

function ofProgram(source: Program): Resolved {
  const sides = native.jsonSides(source.handle);
  if (sides === null) return { handle: source.handle };
  const program = source.with(sides[1]);
  return { handle: sides[0], finish: (value) => program.run(value), program };
}

// WebAssembly cannot free a handle during a synchronous loop, so equal texts share one.
const [recentForeign, recentPlain] = [new Recent<Handle>(), new Recent<Handle>()];

/** Libraries differ on what a format allows, so that is left to the schema's own check. */
export function imported(json: object): Handle {
  const text = stringify(json);
  return recentForeign.get(text, () => native.importJsonSchema(text, '{"formats":false}', false));
}

function ofForeign(schema: Foreign): Resolved {
  const finish = finisherOf(schema);
  const finishAsync = (value: unknown) => awaitedOutputOf(schema, value);
  if (!isZod(schema)) return { handle: imported(inputSideOf(schema)), finish, finishAsync };
  const part = partWithoutJson(schema);
  if (part) {
    const place = part.path.length > 0 ? `${part.path.join(".")}: ` : "";
    throw new DefinitionError(
      `${place}no JSON satisfies \`z.${part.type}()\`; use \`z.coerce.${part.type}()\``,
      part.path,
    );
  }
  const risks = new Set<string>();
  const converters = new Converters();
  const closed = inputSideOf(schema, admitting, closing, noting(risks), converters.marking);
  // The sides of an intersection must take each other's keys.
  const json = risks.has("intersection") ? inputSideOf(schema, admitting, converters.marking) : closed;
  const handle = converters.attach(imported(json));
  if (risks.size === 0) return { handle, finish, finishAsync, converters };
  const isAtRisk = risks.size === 1 && risks.has("__proto__") ? hasProtoKey : () => true;
  const loss = (value: unknown) => (isAtRisk(value) ? lossOf(strippedKeys(schema, value)) : undefined);
  return {
    handle,
    loss,
    finish: (value) => loss(value) ?? finish(value),
    finishAsync: async (value) => loss(value) ?? finishAsync(value),
    converters,
  };
}

function ofJsonSchema(schema: unknown): Resolved {
  const text = stringify(schema);
  return { handle: recentPlain.get(text, () => native.importJsonSchema(text, undefined, true)) };
}

/** A version's schema. A contract keeps JSON, so the core must fill its defaults. */
export interface Stored extends Resolved {
  /** Runs the function that makes a default. */
  readonly make?: (factory: number) => unknown;
  /** Whether `finish` is known to give values that the schema would not take. */
  readonly transforms?: boolean;
}

export function resolveStored(given: SchemaLike): Stored {
  const schema = asZod4(given);
  const program = programFor(schema, "stored");
  if (program) {
    const make = (factory: number) => (program.hosts.get(factory) as { run(): unknown }).run();
    const resolved = ofProgram(program);
    if (!resolved.finish) return resolved;
    const [handle, traits] = [native.jsonWithFactories(program.handle), traitsOf(schema)];
    const transforms = traits?.transforms ?? native.transforms(program.handle);
    if (!traits?.preprocesses) return { ...resolved, handle, make, transforms };
    const stripping = programFor(schema, "stripping") as Program;
    return { ...withPreprocess(schema, handle, ofProgram(stripping).program ?? stripping), make, transforms };
  }
  const resolved = resolve(schema);
  if (!isForeign(schema)) return resolved;
  const factories: (() => unknown)[] = [];
  const [converters, found] = [new Converters(), { transforms: false }];
  const json = inputSideOf(schema, admitting, numbering(factories), converters.marking, watching(found));
  if (!isZod(schema) && stringify(json) !== stringify(inputSideOf(schema)))
    throw new DefinitionError(
      "a contract cannot fill this library's default that changes; make the key required",
    );
  return {
    ...found,
    converters,
    handle: converters.attach(native.filling(imported(json))),
    finish: finisherOf(schema),
    make: (factory) => factories[factory]?.(),
  };
}

/**
 * The output or the `TypeErrors` for JSON text that the core has accepted. No integer is rounded.
 *
 * @param sentAsValue For input that came as a value, the JSON of its inexact numbers and of the repairs.
 */
export function settle(
  { handle, finish, program }: Partial<Resolved>,
  json: string,
  bigint = false,
  sentAsValue?: string,
): unknown {
  const session = new Session(program?.hosts ?? NO_HOSTS);
  const answer = session.run(() => bare.settle(json, bigint, bridge, handle, program?.handle, sentAsValue));
  const value: unknown = answer === null ? JSON.parse(json) : session.result(answer);
  const isFinished = answer !== null && (program !== undefined || value instanceof TypeErrors);
  return finish && !isFinished ? finish(value) : value;
}
