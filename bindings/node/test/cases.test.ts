/** The case files that every front end runs. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { DefinitionError, fromJsonSchema, parse, type ParseOptions, scope, type Type, type } from "callpact";

import { errorsOf, heated, inBothTiers, lines } from "./support.js";

/** JSON in which an integer past the safe range is a `bigint`. */
function exact<T>(json: string): T {
  const marked = json.replace(/"(?:[^"\\]|\\.)*"|-?[\d.eE+-]+/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `{"$bigint":"${token}"}` : token,
  );
  return JSON.parse(marked, (_, value) => (value?.$bigint ? BigInt(value.$bigint) : value));
}

interface DefinitionCase {
  id: string;
  def: unknown;
  scope?: object;
  input: unknown;
  expect: { ok?: boolean; value?: unknown; path?: unknown[]; definitionError?: unknown };
}

test("the definition cases pass on the first call and on the hot tier", () => {
  const cases = lines("cases/definitions.jsonl").map((line) => JSON.parse(line) as DefinitionCase);
  assert.ok(cases.length > 300);
  for (const { id, def, scope: aliases, input, expect } of cases) {
    const build = (): Type => {
      if (!aliases) return type.raw(def);
      const built = scope(aliases);
      built.export();
      return built.type(def);
    };
    if (expect.definitionError) {
      assert.throws(build, DefinitionError, id);
      continue;
    }
    inBothTiers(build, (schema) => {
      const before = structuredClone(input);
      const result = schema(input);
      assert.deepEqual(input, before, id);
      if (expect.ok) return assert.deepEqual(result, expect.value, id);
      const paths = errorsOf(result).map((error) => JSON.stringify(error.path));
      assert.ok(!expect.path || paths.includes(JSON.stringify(expect.path)), `${id}: ${paths}`);
    });
  }
});

interface ParsingCase {
  id: string;
  schema: object;
  input: string;
  options?: ParseOptions;
  clean?: boolean;
  expect: { value?: unknown; reject?: true };
}

test("the parsing cases pass on the first call and once the schema is compiled", () => {
  const cases = lines("cases/parsing.jsonl").map((line) => exact<ParsingCase>(line));
  assert.ok(cases.length > 170);
  for (const { id, schema, input, options, clean, expect } of cases) {
    for (const form of [schema, heated(fromJsonSchema(schema))]) {
      for (let call = 0; call < 4; call++) {
        const outcome = parse(form, input, { ...options, bigint: true });
        assert.deepEqual(outcome.ok ? { value: outcome.value } : { reject: true }, expect, id);
        if (clean) assert.deepEqual(outcome.ok && outcome.repairs, [], id);
      }
    }
  }
});
