/** Static types. The compiler runs these checks; at run time, the same definitions must build. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { contract, DefinitionError, parse, scope, toolset, type, type TypeErrors, wire } from "callpact";

import { accepted, exactly } from "./support.js";

test("expressions", () => {
  exactly<string>()(type("1 <= string.email <= 100").infer);
  exactly<number>()(type("0 < number.integer % 2 < 10").infer);
  exactly<"a" | "b | c" | "it's" | 1 | -1.5 | 10n | true | null>()(
    type("'a' | \"b | c\" | 'it\\'s' | 1 | -1.5 | 10n | true | null").infer,
  );
  exactly<string | number[]>()(type("string | number[]").infer);
  exactly<(string | number)[][]>()(type("(string | number)[][] > 1").infer);
  exactly<string[]>()(type("string > 1[]").infer);
  exactly<string | undefined>()(type("/a|b\\/c/ & string.alpha#name | undefined").infer);
  exactly<string[]>()(type("/^[a-z/]+$/[]").infer);
  exactly<Date>()(type("d'2020-01-01' < Date < d'2021-01-01'").infer);
  exactly<Record<string, number[]>>()(type("Record<string, number[]>").infer);
  exactly<1>()(type("Exclude<1 | 2, 2>").infer);
  const piped = type("string.trim |> string.numeric.parse |> number > 0");
  exactly<number>()(piped.infer);
  exactly<string>()(piped.inferIn);
  exactly<number>()(type("string.integer.parse & /^1/").infer);
  exactly<number | TypeErrors>()(piped("1"));
});

test("objects and tuples", () => {
  const shape = type({
    a: "string",
    "b?": "number",
    c: "boolean?",
    d: "number = 1",
    e: ["string.date.parse", "=", "2020"],
    "f\\?": { g: "null" },
    "+": "reject",
  });
  exactly<{ a: string; b?: number; c?: boolean; d: number; e: Date; "f?": { g: null } }>()(shape.infer);
  exactly<{ a: string; b?: number; c?: boolean; d?: number; e?: string; "f?": { g: null } }>()(shape.inferIn);
  exactly<{ a: number; b?: number }>()(type({ "...": shape.pick("a", "b"), a: "number" }).infer);
  exactly<{ [key: string]: number }>()(type({ "[string]": "number" }).infer);
  exactly<[string, number, boolean?]>()(type(["string", "number = 1", "boolean?"]).infer);
  exactly<[string, ...number[], null]>()(type(["string", "...", "number[]", "null"]).infer);
  exactly<{ a: 1 }[] | "x">()(type([[{ a: "1" }, "[]"], "|", ["===", "x"]]).infer);
  exactly<number>()(type("string", "=>", (text: string) => text.length).infer);
  exactly<URL>()(type.instanceOf(URL).infer);
  exactly<"a" | 2>()(type.enumerated("a", 2).infer);
  const list = type({ value: "number", "next?": "this" });
  exactly<number | undefined>()(list.assert({ value: 1 }).next?.next?.value);
});

test("methods", () => {
  const length = type.string.pipe((text, ctx) => (text ? text.length : ctx.error("some text")));
  exactly<number>()(length.infer);
  exactly<{ n?: string | null; m?: string }>()(
    type({ n: length.or("null").optional(), m: length.default("a") }).inferIn,
  );
  exactly<{ n?: number | null; m: number }>()(
    type({ n: length.or("null").optional(), m: length.default("a") }).infer,
  );
  exactly<"a">()(type.string.narrow((it): it is "a" => it === "a").infer);
  exactly<{ a?: string; b: 1 }>()(type({ a: "string", b: "2" }).partial().merge({ b: "1" }).infer);
  exactly<Date[]>()(type.string.date.iso.parse.array().infer);
  const add = type.fn("string.integer.parse", "number = 1")((a, b) => a + b);
  exactly<number>()(add("1"));
});

test("scopes and generics", () => {
  const built = scope({
    "#Id": "number",
    Task: { id: "Id", subtasks: "Task[]" },
    "Page<t>": { items: "t[]" },
    Nested: "number | Nested[]",
  });
  exactly<number | undefined>()(
    built.export().Task.assert({ id: 1, subtasks: [] }).subtasks[0]?.subtasks[0]?.id,
  );
  exactly<{ items: { items: 5[] }[] }>()(built.type("Page<Page<5>>").infer);
  // @ts-expect-error a string is no number, at any depth
  assert.throws(() => built.resolve("Nested").from([1, [[""]]]));
  exactly<{ id: number }>()(scope({ ids: type.module({ short: "number" }) }).type({ id: "ids.short" }).infer);
  exactly<{ box: string[] }>()(type("<t>", { box: "t[]" })("string").infer);
});

test("results keep the schema's type", () => {
  const schema = type({ at: "string.date.parse" });
  const text = '{"at": "2020-01-01"}';
  exactly<{ at: Date }>()(accepted(parse(schema, text)).value);
  exactly<unknown>()(accepted(parse({ type: "object" }, text)).value);
  exactly<string>()(wire(schema, "prompt").schema);
  exactly<{ at: Date }>()(accepted(toolset({ when: { schema } }).parse("when", text)).value);
  const versions = contract({
    contract: "c",
    write: 1,
    versions: { 1: { schema: type({ a: "1" }) }, 2: { schema: type({ a: "number" }) } },
  });
  exactly<{ a: number }>()(accepted(versions.migrate({ a: 1 }, { from: 1 })).value);
  exactly<{ a: 1 }>()(accepted(versions.migrate({ a: 1 }, { from: 2, to: 1 })).value);
});

test("the compiler finds what the core would", () => {
  // @ts-expect-error 'strng' is not a keyword or an alias
  assert.throws(() => type({ a: ["strng", "[]"] }), DefinitionError);
  // @ts-expect-error expected a type
  assert.throws(() => type("string |"), DefinitionError);
  // @ts-expect-error a `(` is never closed
  assert.throws(() => type("(string"), DefinitionError);
  // @ts-expect-error a bare number is not a definition
  assert.throws(() => type({ a: 5 }), DefinitionError);
  // @ts-expect-error the object has no such key
  assert.throws(() => type({ a: "1" }).get("b"), DefinitionError);
});
