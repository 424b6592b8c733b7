/** What the tests share. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";

import { type Type, type, type TypeErrors } from "callpact";

export const ROOT = join(__dirname, "../../../..");

/** Whether the tests run on the WebAssembly build. */
export const IS_WASM = process.env["CALLPACT_WASM"] === "1";

export function lines(file: string): string[] {
  return readFileSync(join(ROOT, file), "utf8").split("\n").filter(Boolean);
}

/** The schema after its third call, from which generated code serves. */
export function heated<T extends Type>(schema: T): T {
  for (let call = 0; call < 3; call++) schema(Symbol("no value"));
  return schema;
}

/** A copy that has never run. Equal definitions share one program, and so one count of calls. */
export function unused<T extends Type>(schema: T): T {
  return schema.withLimits({}) as T;
}

/** How often `run` reads the names of an object's keys, which only the interpreter does. */
export function interpreted(run: () => void): number {
  const { getOwnPropertyNames } = Object;
  let reads = 0;
  Object.getOwnPropertyNames = (it: unknown) => (reads++, getOwnPropertyNames(it));
  try {
    run();
  } finally {
    Object.getOwnPropertyNames = getOwnPropertyNames;
  }
  return reads;
}

/** A result as data to compare. The text of an output has the order of its keys. */
export function plainly(result: unknown): object {
  if (result instanceof type.errors) return { errors: result.map((it) => ({ ...it })) };
  return { output: result, text: inspect(result, { depth: 8 }) };
}

/** Runs `test` on a schema's first call, and on its hot tier. */
export function inBothTiers<T extends Type>(build: () => T, test: (schema: T) => void): void {
  test(unused(build()));
  test(heated(build()));
}

export function errorsOf(result: unknown): TypeErrors {
  assert.ok(result instanceof type.errors, "the value was accepted");
  return result;
}

/** The faults as `code@path`. */
export function faults(errors: unknown): string[] {
  return errorsOf(errors).map(({ code, path }) => `${code}@${path.join(".")}`);
}

export function accepted<T extends { ok: boolean }>(outcome: T): Extract<T, { ok: true }> {
  assert.ok(outcome.ok, String((outcome as { errors?: unknown }).errors));
  return outcome as Extract<T, { ok: true }>;
}

export function refused<T extends { ok: boolean }>(outcome: T): Extract<T, { ok: false }> {
  assert.ok(!outcome.ok, "the output was accepted");
  return outcome as Extract<T, { ok: false }>;
}

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `exactly<T>()(value)` compiles only if the value's static type is `T`. */
export function exactly<Expected>() {
  return <Actual>(
    _value: Actual,
    ..._mismatch: Same<Actual, Expected> extends true ? [] : [never]
  ): void => {};
}
