/** What the generated code settles about strings by itself is what the core says. */

import assert from "node:assert/strict";
import { mock, test } from "node:test";

import { fromJsonSchema, type Type, type } from "callpact";
import fc from "fast-check";

import { faults, heated, plainly, unused } from "./support.js";

const EDITS = Number(process.env["CALLPACT_RUNS"] ?? 600);

const DATES = ["2024-02-28", "2023-02-29", "2024-02-29", "1900-04-30", "2030-12-31", "0000-01-01"];
const TIMES = ["09:30:00Z", "23:59:59.123+05:30", "23:59:60Z", "19:09:50-23:59"];
const INSTANTS = DATES.flatMap((date) => TIMES.map((time) => `${date}T${time}`));
const HOSTS = ["example.com", "a-b.c0.org", "xn--a.com", "a.1", "1a.2.b", "a.0x1", `${"a".repeat(59)}.com`];
const EMAILS = HOSTS.flatMap((host) => [`a@${host}`, `first.o'b+c%_@${host}`]);
const IPV4 = ["192.0.2.1", "255.249.199.0", "10.09.25.250"];
const IPV6 = ["1:2:3:4:5:6:7:8", "2001:db8::1", "::", "a:b:c:d::1:2:ffff", "fe80::1%en0"];
const URLS = HOSTS.flatMap((host) => [`https://${host}`, `http://${host}:8080/a/%20b;c?d=e&f#g/?`]);
const UUIDS = ["6f1c2a9e-3b4d-4e5f-8a6b-7c8d9e0f1a2b", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF"];
const NUMBERS = ["0", "-0", "-0.0", "12", "-1.50", ".5", "1e400", "999999999999999", "9007199254740993"];
const WORDS = ["abc", "aB1", " İß ſŉ ", "\ufeffΣΑΣ\u0085", "dG9vbA==", "dG9v-A%3D", "true", "false"];

const FORMATS = {
  date: DATES,
  time: TIMES,
  "date-time": INSTANTS,
  duration: ["P1D", "P1DT12H", "PT1H2M3S", "PT1M2S", "P1W"],
  email: EMAILS,
  hostname: HOSTS,
  ipv4: IPV4,
  ipv6: IPV6,
  uri: URLS,
  uuid: UUIDS,
};
const KEYWORDS: [string[], string[]][] = [
  [
    ["date", "date.iso"],
    [...DATES, ...INSTANTS, "2024-05-17T09:30"],
  ],
  [["email"], EMAILS],
  [["url"], URLS],
  [
    ["ip", "ip.v4", "ip.v6"],
    [...IPV4, ...IPV6],
  ],
  [["uuid", "uuid.v4"], UUIDS],
  [["semver"], ["1.2.3", "1.0.0-a.1+b"]],
  [["integer", "numeric", "digits", "hex", "integer.parse", "numeric.parse"], NUMBERS],
  [["alpha", "alphanumeric", "base64", "base64.url", "trim", "lower", "upper"], WORDS],
];

/** Compares the tiers on `samples`, and on seeded edits of them. */
function agree(name: string, schema: Type, samples: string[]): void {
  const hot = heated(schema);
  const inserted = fc.constantFrom("", ...'01234569-.:@%/?#+_[]"\\ \nafgxTZé😀\ud800', "--", "00");
  const edit = fc.tuple(fc.nat(80), fc.nat(1), inserted);
  const edited = fc.tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 2 }));
  const texts = fc.sample(edited, { seed: 8, numRuns: EDITS }).map(([sample, edits]) =>
    edits.reduce((text, [at, removed, more]) => {
      const cut = at % (text.length + 1);
      return text.slice(0, cut) + more + text.slice(cut + removed);
    }, sample),
  );
  let accepted = 0;
  for (const text of [...samples, ...texts]) {
    const expected = unused(schema)(text);
    assert.deepEqual(plainly(hot(text)), plainly(expected), `${name} on ${JSON.stringify(text)}`);
    // A failure goes to the interpreter for its words, which would hide a wrong one.
    assert.equal(hot.allows(text), unused(schema).allows(text), `${name} on ${JSON.stringify(text)}`);
    if (!(expected instanceof type.errors)) accepted++;
  }
  assert.ok(accepted > 0, name);
}

test("formats", () => {
  for (const [format, samples] of Object.entries(FORMATS))
    agree(format, fromJsonSchema({ type: "string", format }), samples);
});

test("keywords and conversions", () => {
  for (const [names, samples] of KEYWORDS)
    for (const name of names) agree(name, type.raw(`string.${name}`), samples);
  agree("parse.boolean", type.raw("parse.boolean"), WORDS);
});

test("every day of a year", () => {
  for (const schema of [fromJsonSchema({ format: "date" }), type("string.date.iso")]) {
    const hot = heated(schema);
    for (let day = 0; day < 14 * 33; day++) {
      const text = `2023-${String(Math.floor(day / 33)).padStart(2, "0")}-${String(day % 33).padStart(2, "0")}`;
      assert.equal(hot.allows(text), unused(schema).allows(text), text);
    }
  }
});

test("the case of every character that JavaScript converts", () => {
  const span = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
  const text = String.fromCharCode(...span(0, 0x17f), ...span(0x400, 0x45f), ...span(0x3040, 0x30ff));
  for (const schema of [type("string.lower"), type("string.upper")])
    assert.equal(heated(schema)(text), unused(schema)(text));
});

test("patterns", () => {
  const patterns = [
    "^[a-z]+(-[a-z\\d]+)*$",
    "^\\S+@\\S+\\.\\S+$",
    "^(?=.*\\d)(?!a).{3,}$",
    "\\d+\\b",
    "^(a|ab|.)+$",
  ];
  const counted = [
    "^[a-c\\]]{2}-\\w{2}$",
    "^\\w{2}?\\W[\\\\c]{1}",
    "\\[{0}[^]{5}$",
    "[[b]{1}\\\\d{0}|\\d{1}",
  ];
  for (const pattern of [...patterns, ...counted])
    agree(pattern, fromJsonSchema({ pattern }), ["ab-c1", "b@c.d1", "x".repeat(300) + "1"]);
});

test("no pattern matches between the halves of a surrogate pair", () => {
  for (const pattern of ["\\B", "(?!.)(?!$)", "^x|\\B"])
    assert.deepEqual(faults(heated(fromJsonSchema({ pattern }))("a😀a")), ["pattern@"], pattern);
});

test("a pattern that JavaScript would take very long on stays with the core", () => {
  const { test: matches } = RegExp.prototype;
  for (const pattern of [
    "^(a+)+$",
    "^(a|a)*$",
    "^(a*)*$",
    "^(?:a?){40}$",
    "^(\\w+\\s?)+$",
    "a*a*a*a*a*b",
    "^(?=(a+)+$)",
  ]) {
    const hot = heated(fromJsonSchema({ pattern }));
    const tried: number[] = [];
    const spy = mock.method(RegExp.prototype, "test", function (this: RegExp, text: string) {
      if (this.source !== pattern) return matches.call(this, text);
      tried.push(text.length);
      return false;
    });
    for (const length of [30, 60, 200]) hot.allows(`${"a".repeat(length)}!`);
    spy.mock.restore();
    assert.deepEqual(tried, [], pattern);
  }
});
