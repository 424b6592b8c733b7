// Checking values that are already JavaScript's, with schemas that have been used before.

import { readFileSync } from "node:fs";

import * as omptype from "@oh-my-pi/omptype";
import * as arktype from "arktype";
import { Validator } from "ata-validator";
import * as callpact from "callpact";
import { Type } from "callpact/typebox";
import * as ownZod from "callpact/zod";
import { Compile } from "typebox/compile";
import * as z from "zod";

import { WORKLOADS, workloadText } from "../race.mjs";
import { defined, zod } from "../schemas.mjs";
import { DEFAULTS, FORMATS, INVALID, OTHERS, STRIPPING } from "../shapes.mjs";
import { accepting, ajvFor, FASTEST, refusing } from "../validators.mjs";

/** Eight values, as `JSON.parse` makes them. */
const inputsOf = (value) => Array.from({ length: 8 }, (_, n) => JSON.parse(JSON.stringify(value(n))));

function workload(name, file) {
  return {
    schema: JSON.parse(workloadText(name, "schema")),
    value: () => JSON.parse(workloadText(name, file)),
  };
}

function* valid() {
  const workloads = Object.fromEntries(WORKLOADS.map((name) => [name, workload(name, "valid")]));
  const target = { most: 1.25, of: FASTEST };
  const groups = [
    ["workloads", workloads, false],
    ["defaults", DEFAULTS, true, target],
    ["stripping", STRIPPING, true, target],
    ["formats", FORMATS, false, target],
    ["others", OTHERS, false],
  ];
  for (const [group, shapes, changes, target] of groups) {
    for (const [name, { schema, value }] of Object.entries(shapes))
      yield { group, name, target, inputs: inputsOf(value), entrants: () => accepting(schema, changes) };
  }
}

function* invalid() {
  const shapes = {
    ...Object.fromEntries(WORKLOADS.map((name) => [name, workload(name, "invalid")])),
    ...INVALID,
  };
  const groups = [
    ["invalid, unread", false, { most: 2, of: ["omptype"] }],
    ["invalid, with the message", true, { most: 1, of: ["omptype", "zod"] }],
  ];
  for (const [group, reads, target] of groups) {
    for (const [name, { schema, value }] of Object.entries(shapes))
      yield { group, name, target, inputs: inputsOf(value), entrants: () => refusing(schema, reads) };
  }
}

function* morphs() {
  const length = (text) => text.length;
  const isEven = (number) => number % 2 === 0;
  const kinds = {
    "trim and lower case": [
      ({ type }) => type({ name: "string.trim", code: "string.lower" }),
      (z) => z.object({ name: z.string().trim(), code: z.string().toLowerCase() }),
    ],
    "a numeric string": [
      ({ type }) => type({ name: "string", count: "string.numeric.parse" }),
      (z) => z.object({ name: z.string(), count: z.coerce.number() }),
    ],
    "a function that converts": [
      ({ type }) => type({ name: type("string").pipe(length), code: "string" }),
      (z) => z.object({ name: z.string().transform(length), code: z.string() }),
    ],
    "a function that checks": [
      ({ type }) => type({ name: "string", size: type("number").narrow(isEven) }),
      (z) => z.object({ name: z.string(), size: z.number().refine(isEven) }),
    ],
  };
  for (const [name, [typed, zodded]] of Object.entries(kinds)) {
    const keys = Object.keys(zodded(z).shape);
    const whole = (n) => ({ name: ` Item ${n} `, code: `EN-${n}`, count: `${n}.5`, size: 2 * n });
    const giving = (subject, call) => ({ subject, call, result: call });
    const entrants = () => ({
      callpact: giving(typed(callpact), "S(v)"),
      "callpact/zod": giving(zodded(ownZod), "S.safeParse(v).data"),
      arktype: giving(typed(arktype), "S(v)"),
      zod: giving(zodded(z), "S.safeParse(v).data"),
      "zod compiled": giving(z.compile(zodded(z)), "S.safeParse(v).data"),
      omptype: giving(typed(omptype), "S(v)"),
    });
    const inputs = inputsOf((n) => Object.fromEntries(keys.map((key) => [key, whole(n)[key]])));
    yield { group: "morphs", name, inputs, entrants };
  }
}

/** One of 200 rows fails a function, or a rule that has a message of its own. */
function* ownRules() {
  const rules = {
    "a function": (z) => z.number().refine((it) => it >= 0),
    "a message of its own": (z) => z.number().min(0, "no debts"),
  };
  const inputs = inputsOf((n) =>
    Array.from({ length: 200 }, (_, id) => ({ id, sum: id === n * 25 ? -1 : id })),
  );
  const call = "S.safeParse(v).error.issues[0].message";
  for (const [name, rule] of Object.entries(rules)) {
    const entrant = (z) => ({
      subject: z.array(z.object({ id: z.int(), sum: rule(z) })),
      call,
      result: "S.safeParse(v).error.issues[0].path",
    });
    const entrants = () => ({ "callpact/zod": entrant(ownZod), zod: entrant(z) });
    yield { group: "invalid, with the message", name: `one row in 200 and ${name}`, inputs, entrants };
  }
}

/** The other ways to call a schema, on one small object. */
function* interfaces() {
  const { schema, value } = workload("flat-small", "valid");
  const [inputs, refused] = [inputsOf(value), inputsOf(workload("flat-small", "invalid").value)];
  const typed = (call) =>
    Object.fromEntries(
      Object.entries({ callpact, arktype, omptype }).map(([name, it]) => [
        name,
        { subject: defined(schema, it), call, result: call },
      ]),
    );
  const group = "interfaces";
  yield { group, name: "assert", inputs, entrants: () => typed("S.assert(v)") };
  yield { group, name: "allows", inputs, entrants: () => typed("S.allows(v)") };
  yield { group, name: "allows, refused", inputs: refused, entrants: () => typed("!S.allows(v)") };
  const call = 'S["~standard"].validate(v).value';
  const standard = () => ({ ...typed(call), zod: { subject: zod(schema), call, result: call } });
  yield { group, name: "Standard Schema", inputs, entrants: standard };
  const built = () =>
    Type.Object(
      {
        city: Type.String({ minLength: 1, maxLength: 100 }),
        days: Type.Integer({ minimum: 1, maximum: 14 }),
        units: Type.Union([Type.Literal("metric"), Type.Literal("imperial")]),
        include_hourly: Type.Optional(Type.Boolean()),
      },
      { additionalProperties: false },
    );
  const builders = () => ({
    callpact: { subject: built(), call: "S(v) === v" },
    typebox: { subject: Compile(built().toJSON()), call: "S.Check(v)" },
  });
  yield { group, name: "callpact/typebox", inputs, entrants: builders };
}

/** Real schemas, each with its valid calls. One call site serves them all, as in a server. */
function* real() {
  if (!process.env.CALLPACT_DATA) return;
  const lines = readFileSync(`${process.env.CALLPACT_DATA}/real/calls/calls.jsonl`, "utf8")
    .trim()
    .split("\n");
  const libraries = {
    callpact: [callpact.fromJsonSchema, "S[v[0]](v[1]) === v[1]"],
    "zod compiled": [(it) => z.compile(z.fromJSONSchema(it)), "S[v[0]].safeParse(v[1]).success"],
    arktype: [(it) => defined(it, arktype), "S[v[0]](v[1]) === v[1]"],
    omptype: [(it) => defined(it, omptype), "S[v[0]](v[1]) === v[1]"],
    typebox: [Compile, "S[v[0]].Check(v[1])"],
    ata: [(it) => new Validator(it), "S[v[0]].isValidObject(v[1])"],
    ajv: [(it) => ajvFor(it, { validateSchema: false, meta: false }), "S[v[0]](v[1])"],
  };
  // Only some of the libraries would fill in defaults.
  const read = (line) => JSON.parse(line, (key, it) => (key === "default" ? undefined : it));
  for (const source of ["bfcl", "livemcp", "baml"]) {
    const entrants = () => {
      const made = Object.entries(libraries).map(([name, [, call]]) => [
        name,
        { subject: [], call, inputs: [] },
      ]);
      for (const { schema, tests } of lines
        .filter((it) => it.startsWith(`{"id":"${source}`))
        .slice(0, 40)
        .map(read)) {
        const calls = tests.filter((it) => it.valid).map((it) => it.data);
        const validators = validatorsFor(schema, calls, Object.values(libraries));
        for (const [at, validator] of validators.entries()) {
          const { subject, inputs } = made[at][1];
          inputs.push(...calls.map((it) => [subject.length, it]));
          subject.push(validator);
        }
      }
      return Object.fromEntries(made);
    };
    yield { group: "real calls", name: source, inputs: [], entrants };
  }
}

/** Each library's validator, or none if any of them cannot read the schema or refuses one of its valid calls. */
function validatorsFor(schema, calls, libraries) {
  try {
    const validators = libraries.map(([build]) => build(schema));
    const accepts = ([, call], at) =>
      calls.every((it) => new Function("S", "v", `return ${call}`)([validators[at]], [0, it]));
    return libraries.every(accepts) ? validators : [];
  } catch {
    return [];
  }
}

export default function* cases() {
  for (const group of [valid, morphs, interfaces, invalid, ownRules, real]) yield* group();
}
