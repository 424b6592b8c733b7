/** The parts of ArkType's API beyond single schemas: matching, scopes, generics, inspection, symbols and cycles. */

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  DefinitionError,
  fromJsonSchema,
  Hkt,
  match,
  OmpError,
  OmpErrors,
  OmpTypeError,
  parse,
  scope,
  TraversalError,
  type,
  type TypeErrors,
} from "callpact";
import { Generic, Type } from "callpact/ark";
import { z } from "callpact/zod";

import { accepted, errorsOf, exactly, faults, inBothTiers, refused } from "./support.js";

/** Often enough to reach the hot tier. */
function repeatedly(check: () => void): void {
  for (let round = 0; round < 4; round++) check();
}

test("a matcher runs the handler of the first case that fits", () => {
  const label = match({
    "0 < number < 10": (small) => small.toFixed(1),
    "string.integer.parse": (integer) => integer + 1,
    number: () => null,
  })
    .case({ tags: "string[]" }, (it) => it.tags)
    .default("assert");
  repeatedly(() => {
    assert.deepEqual([label(2), label(20), label("4"), label({ tags: ["a"] })], ["2.0", null, 5, ["a"]]);
    assert.throws(() => label(true), TraversalError);
  });
  exactly<string | null>()(label(2));
  assert.deepEqual(type({ x: label }).assert({ x: "1" }), { x: 2 });
  assert.deepEqual(accepted(parse(type({ x: label }), '{"x": 3}')).value, { x: "3.0" });

  const lenient = match({ string: (it) => it.length, default: "reject" });
  exactly<number | TypeErrors>()(lenient("a"));
  assert.deepEqual(faults(lenient(1)), ["domain@"]);
  for (const cases of [{ default: "assert", string: () => 1 }, { string: 1 }, { default: "skip" }])
    assert.throws(() => match(cases as never), DefinitionError);
});

test("a handler runs once, and a value that it refuses reaches no later case", () => {
  const calls: string[] = [];
  const checked = match({
    string: (text, context) => (calls.push("string"), text === "ok" ? text : context.error("ok")),
    default: () => calls.push("default"),
  });
  repeatedly(() => {
    calls.length = 0;
    errorsOf(checked("no"));
    assert.deepEqual(calls, ["string"]);
  });
});

test("a matcher reads its key from an error, an array or a getter, and hands on the value itself", () => {
  class Missing {
    get code() {
      return "ENOENT";
    }
  }
  const cases = { "'ENOENT'": (it: unknown) => it, default: (it: unknown) => ({ other: it }) };
  const [error, denied] = ["ENOENT", "EACCES"].map((code) => Object.assign(new Error(code), { code }));
  const [byCode, ofError] = [match.at("code", cases), match.in("Error").at("code", cases)];
  const byLength = match.at("length", { "0": () => "empty", default: "reject" });
  repeatedly(() => {
    for (const value of [error, new Missing(), { code: "ENOENT" }]) assert.equal(byCode(value), value);
    assert.equal((byCode(denied) as { other: unknown }).other, denied);
    assert.equal(ofError(error as Error), error);
    assert.equal(byLength([] as unknown), "empty");
    assert.deepEqual(faults(byLength([1] as unknown)), ["unit@length"]);
  });
  assert.equal(match.at("constructor", { Function: () => 1, default: () => 2 })({} as unknown), 2);
  assert.deepEqual(byLength.toJsonSchema(), type({ length: "0", "+": "ignore" }).toJsonSchema());
});

test("a matcher can look at one key, and check its input", () => {
  type Shape = { kind: "square"; side: number } | { kind: "a | b"; radius: number };
  const cases = match.in<Shape>().at("kind");
  const size = cases.strings({ square: (it) => it.side, "a | b": (it) => it.radius, default: "never" });
  assert.deepEqual([size({ kind: "square", side: 2 }), size({ kind: "a | b", radius: 3 })], [2, 3]);
  assert.throws(() => cases.default("assert")({ kind: "square", side: 2 }), TraversalError);
  assert.throws(() => cases.at("side"), DefinitionError);

  const named = match.in({ name: "string" }).at("name", { "''": () => 0, default: (it) => it.name.length });
  assert.deepEqual([named({ name: "" }), named({ name: "ab" })], [0, 2]);
  assert.deepEqual(faults(named({ name: 1 as never })), ["domain@name"]);
});

test("a scope has every builder", () => {
  const $ = scope({ Id: { id: "number" }, Named: { name: "string" } });
  exactly<{ id: number } | null>()($.type.or("Id", "null").assert(null));
  assert.ok($.type.and("Id", "Named").equals({ id: "number", name: "string" }));
  exactly<{ id: string; name: string }>()(
    $.type.merge("Id", "Named", { id: "string" }).assert({ id: "", name: "" }),
  );
  assert.equal($.type.fn("Id")((it) => it.id)({ id: 2 }), 2);
  assert.equal($.match({ Named: (it) => it.name, default: "assert" })({ name: "a" }), "a");
  assert.equal($.generic("t")(["t", "Id"])("Named").expression, "[{ name: string }, { id: number }]");

  const late = scope({
    First: (): unknown => late.type.raw("Second[]"),
    Second: (): unknown => late.type.raw("1"),
  });
  assert.equal(late.type.raw("First").expression, "1[]");
});

test("a scope's options hold for its schemas, and one that it lacks is refused", () => {
  const { Closed } = type.module({ Closed: { a: {} } }, { onUndeclaredKey: "reject" });
  assert.deepEqual(faults(Closed({ a: { x: 1 }, y: 1 })), ["undeclared@a.x", "undeclared@y"]);
  assert.throws(() => scope({}, { onFail: () => 1 } as never), DefinitionError);

  const Form = { inner: { name: "string.trim", "+": "delete" }, list: ["number = 1"] } as const;
  repeatedly(() => {
    const input = { inner: { name: " a ", x: 1 }, list: [] };
    const { inner } = input;
    assert.equal(type.module({ Form }, { clone: false }).Form(input), input);
    assert.deepEqual([input, input.inner === inner], [{ inner: { name: "a" }, list: [1] }, true]);
  });
  const marked = type.module({ Form }, { clone: (it) => ({ ...structuredClone(it), isCopy: true }) });
  const input = { inner: { name: " a " }, list: [2] };
  assert.deepEqual(marked.Form(input), { inner: { name: "a" }, list: [2], isCopy: true });
  assert.equal(input.inner.name, " a ");
});

test("a generic keeps its own scope's names wherever it is used", () => {
  const home = scope({ Id: "number", "Row<t extends string>": { id: "Id", value: "t" } });
  const { Row } = home.export();
  exactly<{ id: number; value: "a" }>()(Row("'a'").assert({ id: 1, value: "a" }));
  assert.throws(() => Row("Id"), DefinitionError);

  const user = type.module({
    ...home.import("Row"),
    all: home.export(),
    Id: "'x'",
    A: "Row<Id>",
    B: "all.Row<'b'>",
  });
  exactly<{ id: number; value: "x" }>()(user.A.assert({ id: 1, value: "x" }));
  assert.equal(user.B.expression, '{ id: number, value: "b" }');
  const Short = home.generic(["s", "string"])(["s < 3", "Id"]);
  assert.equal(scope({ Short }).type.raw("Short<string>").expression, "[string <= 2, number]");
  assert.throws(() => type("<t extends strng>", "t"), DefinitionError);
  exactly<{ a: 1 }>()(type.keywords.Pick({ a: "1", b: "2" }, "'a'").assert({ a: 1 }));
  assert.ok(Row instanceof Generic && user.A instanceof Type && !(Row instanceof Type));

  abstract class Pair extends Hkt {
    declare body: [this[0], this[0]];
  }
  const Twice = type.generic(["t", "string"])(({ t }) => [t, t.atLeastLength(1)], Pair);
  exactly<[string, string]>()(Twice("string").assert(["", "a"]));
  errorsOf(Twice("string")(["", ""]));
  assert.throws(() => Twice("number"), DefinitionError);
});

test("a default is checked while building, unless its factory cannot answer yet", () => {
  class Pending {
    since = 0;
  }
  const schema = type({ big: "bigint = -2n", day: "Date = d'2030-01-02'", none: "unknown = undefined" });
  inBothTiers(
    () => schema,
    (it) => assert.deepEqual(it({}), { big: -2n, day: new Date("2030-01-02"), none: undefined }),
  );
  for (const a of ["string = 1n", "string = undefined", ["Date", "=", () => 1n], ["unknown", "=", Pending]])
    assert.throws(() => type.raw({ a }), DefinitionError);
  assert.throws(() => type.string.default(1 as never), DefinitionError);

  let request: { user?: string } | undefined;
  const late = type({
    a: type.string.default(() => request?.user as string),
    b: type.string.default(() => (request as { user: string }).user),
  });
  request = {};
  assert.deepEqual(faults(late({ b: "" })), ["domain@a"]);
  request = { user: "u" };
  assert.deepEqual(late({}), { a: "u", b: "u" });

  let made = 0;
  assert.deepEqual(z.object({ id: z.number().default(() => ++made) }).parse({}), { id: 1 });
});

interface Person {
  name: unknown;
  friends: Person[];
}

/** People who are each a friend of all. */
function circle(size: number): Person[] {
  const people: Person[] = [];
  for (let at = 0; at < size; at++) people.push({ name: "a", friends: people });
  return people.map((it) => Object.assign(it, { friends: [...people] }));
}

test("a value may hold itself, and each of its faults is found", () => {
  const person = () => type({ name: "string", friends: "this[]" });
  const people = circle(12);
  inBothTiers(person, (schema) => assert.ok(schema(people[0]) === people[0] && schema.allows(people[0])));
  const [first, second] = circle(2) as [Person, Person];
  second.name = 1;
  inBothTiers(person, (schema) => assert.deepEqual(faults(schema(first)), ["domain@friends.1.name"]));
});

test("a pass that rested on a failed cycle is not remembered", () => {
  const build = () =>
    scope({ Filler: { n: "1" }, A: { next: "B", ok: "true" }, B: { back: "A" } }).type({
      filler: "Filler[]",
      either: ["A", "|", { ok: "false" }],
      inner: "B",
    });
  const either = { next: {}, ok: false };
  either.next = { back: either };
  const untagged = () =>
    scope({ Filler: { n: "1" }, A: { next: "B", ok: "string" }, B: { back: "A" } }).type({
      filler: "Filler[]",
      either: ["A", "|", { next: "object" }],
      inner: "B",
    });
  // Results are remembered only in a value of some size.
  const value = { filler: Array.from({ length: 600 }, () => ({ n: 1 })), either, inner: either.next };
  inBothTiers(build, (schema) => assert.deepEqual(faults(schema(value)), ["unit@inner.back.ok"]));
  inBothTiers(untagged, (schema) => assert.deepEqual(faults(schema(value)), ["domain@inner.back.ok"]));
});

test("a cycle that cannot be judged is refused, and never hangs", () => {
  const [alone] = circle(1);
  const codes = (result: unknown) => errorsOf(result).map((it) => it.code);
  for (const build of [
    () => type.raw({ name: "string.upper", friends: "this[]" }),
    () => fromJsonSchema({ properties: { friends: { items: { not: { $ref: "#" } } } } }),
  ])
    inBothTiers(build, (schema) => assert.deepEqual(codes(schema(alone)), ["limit"]));
  const piped = type.raw({ friends: ["Array", "|>", "this[]"] });
  assert.deepEqual(codes(piped(circle(14)[0])), ["limit"]);
});

test("symbols are keys where a schema speaks of them", () => {
  const [id, other] = [Symbol("id"), Symbol("id")];
  const build = () => type({ [id]: "string.trim", "[string]": "number" });
  inBothTiers(build, (schema) => {
    assert.deepEqual(schema({ [id]: " a ", n: 1 }), { [id]: "a", n: 1 });
    assert.deepEqual(faults(schema({ [other]: "a" })), ["required@Symbol(id)"]);
  });
  assert.deepEqual(
    build().props.map((it) => it.key),
    [id],
  );
  assert.deepEqual(build().omit(id).expression, "{ [string]: number }");
  refused(parse(type({ [id]: "string" }), "{}"));
  assert.deepEqual(accepted(parse(type({ [id]: "number = 1" }), "{}")).value, { [id]: 1 });
  assert.deepEqual(faults(type({ "[symbol]": "1" })({ a: 2, [other]: 2 })), ["unit@Symbol(id)"]);
  for (let number = 0; number < 50; number++)
    errorsOf(type({ [id]: "1" })({ [`\0symbol${number}:Symbol(id)`]: 1 }));
});

test("a schema can be taken apart", () => {
  const Order = type({ id: "string > 0", "count?": "0 < number.integer <= 9", state: "'new' | 2n | null" });
  assert.equal(
    Order.expression,
    '{ id: string >= 1, count?: 0 < number.integer <= 9, state: "new" | null | 2n }',
  );
  assert.deepEqual(
    Order.select("unit").map((it) => it.unit),
    ["new", null, 2n],
  );
  assert.equal(Order.select({ kind: "max", method: "assertFind" }).rule, 9);
  assert.equal(
    Order.select({ kind: "optional", method: "find" })?.value.expression,
    "0 < number.integer <= 9",
  );
  assert.deepEqual(
    Order.select({ kind: "domain", boundary: "self" }).map((it) => it.domain),
    ["object"],
  );
  assert.throws(() => Order.select({ kind: "morph", method: "assertFilter" }), DefinitionError);
  assert.throws(() => Order.select("units" as never), DefinitionError);

  const worded = Order.configure(
    { message: "no" },
    { kind: "domain", where: (it) => it.domain === "number" },
  );
  assert.deepEqual(
    errorsOf(worded({ id: "", count: 0, state: null })).map((it) => it.message === "no"),
    [false, true],
  );
  const state = Order.get("state");
  assert.deepEqual(
    state.distribute((it) => it.ifExtends("string | null")?.expression),
    ['"new"', "null", undefined],
  );
  assert.equal(
    state.distribute(
      (it) => it.array(),
      (all) => type.raw(type.union(all)),
    ).expression,
    '"new"[] | null[] | 2n[]',
  );
  assert.equal(
    type.fn("string", "Date > 0?", ":", "1")(() => 1).expression,
    "(string, Date > d'1970-01-01T00:00:00.000Z'?) => 1",
  );
});

test("classes and functions are told apart by what they are", () => {
  class Cat {
    lives = 9;
  }
  class Kitten extends Cat {}
  class Dog {
    tricks = 0;
  }
  assert.throws(() => type.raw(["instanceof", () => 1]), DefinitionError);
  const bark = () => "woof";
  assert.ok(type.instanceOf(Dog).pipe(bark).equals(type.instanceOf(Dog).pipe(bark)));
  assert.ok(
    !type
      .instanceOf(Dog)
      .pipe(bark)
      .equals(type.instanceOf(Dog).pipe(() => "")),
  );
  assert.equal(type.or(type.instanceOf(Cat), type.instanceOf(Dog).pipe(bark))(new Dog()), "woof");
  assert.throws(() => type.or(type.instanceOf(Cat), type.instanceOf(Kitten).pipe(bark)), DefinitionError);
  assert.ok(type.instanceOf(Error).allows(Object.create(Error.prototype)));

  for (const errors of [type.Error, type.instanceOf(Error)]) {
    const Coded = errors.and({ code: "string", message: "string" });
    assert.ok(Coded.allows(Object.assign(new TypeError(), { code: "E" })));
    assert.deepEqual(
      errorsOf(Coded(new Error())).map((it) => it.path),
      [["code"]],
    );
    errorsOf(Coded({ code: "E", message: "" }));
  }
  assert.throws(() => type.string.and({ length: "1" }), DefinitionError);
});

test("the edges of JavaScript's own values", () => {
  inBothTiers(
    () => type("string.integer.parse"),
    (schema) => assert.deepEqual(faults(schema(String(2 ** 53))), ["predicate@"]),
  );
  assert.ok(type.object.json.allows([{ a: null }]));
  for (const value of [{ a: [1n] }, { a: new Date() }, circle(1)]) errorsOf(type.object.json(value));
  assert.throws(() => type("Date | null").atOrAfter(0), DefinitionError);
  assert.throws(() => type.raw("01n"), OmpTypeError);
  const errors = type.number(null);
  assert.ok(errors instanceof OmpErrors && errors[0] instanceof OmpError);
  assert.deepEqual(errors.toTraversalError().errors.flatProblemsByPath[""], ["must be a number (was null)"]);
});
