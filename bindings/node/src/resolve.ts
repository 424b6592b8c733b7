/** The one place that turns a function's schema argument into a schema. */

import { NO_HOSTS } from "./callback.js";
import { TypeErrors } from "./errors.js";
import { DefinitionError } from "./faults.js";
import { type Foreign, inputSideOf, isForeign, outputOf } from "./foreign.js";
import type { Inferred } from "./infer/definition.js";
import { stringify } from "./json.js";
import { bare, type Handle, native } from "./native.js";
import { type Program, programOf } from "./program.js";
import { bridge, Session } from "./session.js";
import { isRecord } from "./values.js";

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
  /** For a callpact schema, the program behind `finish`, which can also run on numbers that are still exact. */
  readonly program?: Program;
}

/** The key under which a schema that takes anything in some place keeps what a model should write there. */
export const FOR_MODELS: unique symbol = Symbol("callpact schema for models");

const cache = new WeakMap<object, Resolved>();

/** JSON Schema is read when its object is first seen, so that changing the object afterwards changes nothing. */
export function resolve(schema: SchemaLike): Resolved {
  if (typeof schema === "boolean") return ofJsonSchema(schema);
  let resolved = cache.get(schema);
  if (resolved === undefined) cache.set(schema, (resolved = resolveAnew(schema)));
  return resolved;
}

function resolveAnew(schema: unknown): Resolved {
  const program = programOf(schema);
  if (program) {
    const narrower = (schema as { [FOR_MODELS]?: SchemaLike })[FOR_MODELS];
    return narrower ? { ...ofProgram(program), handle: resolve(narrower).handle } : ofProgram(program);
  }
  if (isForeign(schema)) return ofForeign(schema);
  if (isRecord(schema)) return ofJsonSchema(schema);
  throw new DefinitionError(
    "expected a callpact schema, a Standard Schema or JSON Schema; build a definition with `type` first",
  );
}

function ofProgram(source: Program): Resolved {
  const sides = native.jsonSides(source.handle);
  if (sides === null) return { handle: source.handle };
  const program = source.with(sides[1]);
  return { handle: sides[0], finish: (value) => program.run(value), program };
}

/** Libraries differ on what a format allows, so that is left to the schema's own check. */
function ofForeign(schema: Foreign): Resolved {
  const handle = native.importJsonSchema(stringify(inputSideOf(schema)), '{"formats":false}', false);
  return { handle, finish: (value) => outputOf(schema, value) };
}

function ofJsonSchema(schema: unknown): Resolved {
  return { handle: native.importJsonSchema(stringify(schema), undefined, true) };
}

/** The output or the `TypeErrors` for JSON text that the core has accepted. No number is rounded. */
export function settle({ finish, program }: Partial<Resolved>, json: string, bigint = false): unknown {
  const session = new Session(program?.hosts ?? NO_HOSTS);
  const answer = session.run(() => bare.settle(json, bigint, program?.handle, bridge));
  const value: unknown = answer === null ? JSON.parse(json) : session.result(answer);
  const isFinished = answer !== null && (program !== undefined || value instanceof TypeErrors);
  return finish && !isFinished ? finish(value) : value;
}
