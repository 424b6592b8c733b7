/** The case files that every front end runs. */

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  DefinitionError,
  fromJsonSchema,
  type JsonObject,
  parse,
  type ParseOptions,
  scope,
  type Target,
  toolset,
  type Type,
  type,
  wire,
} from "callpact";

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
  /** In snake case. `for` names a wire target. */
  options?: Record<string, unknown>;
  clean?: boolean;
  expect: { value?: unknown; codes?: string[] };
}

function inCamelCase(options: object): ParseOptions {
  const camel = (key: string) => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(options).map(([key, it]) => [camel(key), it]));
}

for (const file of ["parsing.jsonl", "parsing-rules.jsonl", "parsing-text.jsonl", "guesses.jsonl"]) {
  test(`the cases of ${file} pass on the first call and once the schema is compiled`, () => {
    const cases = lines(`cases/${file}`).map((line) => exact<ParsingCase>(line));
    assert.ok(cases.length > 50);
    for (const { id, schema, input, options: { for: target, ...rest } = {}, clean, expect } of cases) {
      const options = { ...inCamelCase(rest), bigint: true };
      for (const form of [fromJsonSchema(schema), heated(fromJsonSchema(schema))]) {
        const sent = target ? wire(form, target as Target) : undefined;
        for (let call = 0; call < 4; call++) {
          const outcome = sent ? sent.parse(input, options) : parse(form, input, options);
          assert.deepEqual(outcome.ok ? [outcome.value] : [], "value" in expect ? [expect.value] : [], id);
          const codes = [
            ...new Set(
              Array.from<{ code: string }>(outcome.ok ? outcome.repairs : outcome.errors).map(
                (it) => it.code,
              ),
            ),
          ];
          assert.deepEqual(codes, clean ? [] : (expect.codes ?? codes), id);
        }
      }
    }
  });
}

interface TextCallCase {
  id: string;
  tools: JsonObject[];
  text: string;
  options?: { for: Target };
  expect: { calls?: unknown[] };
}

test("calls written as text are recovered on request, and else refuse the reply", () => {
  for (const line of ["text-calls", "text-calls-rules"].flatMap((name) => lines(`cases/${name}.jsonl`))) {
    const { id, tools: listed, text, options, expect } = JSON.parse(line) as TextCallCase;
    const tools = toolset(listed, options && { target: options.for });
    const response = { choices: [{ message: { content: text }, finish_reason: "stop" }] };
    const reply = tools.read(response, { textCalls: true });
    const calls = reply.ok
      ? reply.calls.map((call) => ({ name: call.name, arguments: call.ok && call.value }))
      : undefined;
    assert.deepEqual(calls, expect.calls, id);
    const code = tools.read(response).refusal?.errors[0]?.code;
    assert.equal(code, expect.calls?.length === 0 ? undefined : "lost_call", id);
  }
});
