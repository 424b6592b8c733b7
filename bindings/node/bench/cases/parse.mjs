// `parse` of clean text and `parseValue`, beside `JSON.parse` and Zod's `safeParse`.

import { contract, parse, parseValue, toolset } from "callpact";
import * as callpact from "callpact";
import * as ownZod from "callpact/zod";
import * as z from "zod";
import * as zod3 from "zod-3";

import { defined, zod } from "../schemas.mjs";
import { realCalls, received, shapes } from "../texts.mjs";

const TEXT = { most: 1.5 };
const VALUE = { most: 2.5 };

/** Zod 3 under the names that `schemas.mjs` uses. */
const z3 = {
  ...zod3,
  int: () => zod3.number().int(),
  strictObject: (shape) => zod3.object(shape).strict(),
  uuid: () => zod3.string().uuid(),
  email: () => zod3.string().email(),
  iso: { datetime: () => zod3.string().datetime() },
};

const entrant = (subject, outcome, ok, value) => ({
  subject,
  call: `${outcome}.${ok}`,
  result: `${outcome}.${value}`,
});
const ours = (subject, outcome) => entrant(subject, outcome, "ok", "value");
const byHand = (subject, outcome) => entrant(subject, outcome, "success", "data");
const asJsonSchema = (schema) =>
  JSON.parse(JSON.stringify(schema, (key, it) => (key === "strip" ? undefined : it)));
const hasDefaults = (schema) => JSON.stringify(schema).includes('"default"');

/** `run` is `parse` or `parseValue`, which `call` gives the schema `S.schema`. */
function withEachKind(schema, run) {
  const options = hasDefaults(schema) ? ", { defaults: true }" : "";
  const of = (it, more = "") => ours({ run, schema: it }, `S.run(S.schema, v${more})`);
  return {
    "callpact+Zod": of(zod(schema)),
    "callpact type": of(defined(schema, callpact)),
    "callpact/zod": of(zod(schema, ownZod)),
    "callpact+JSON Schema": of(asJsonSchema(schema), options),
  };
}

function* ofShape({ name, schema, values }) {
  const texts = values.map(received);
  const text = (group, entrants) => ({ group, name, inputs: texts, target: TEXT, entrants });
  const parsed = (library) => ({ "by hand": byHand(zod(schema, library), "S.safeParse(JSON.parse(v))") });
  const tools = () => toolset({ run: { schema: zod(schema) } });
  yield text("text", () => ({ ...withEachKind(schema, parse), ...parsed(z) }));
  yield {
    group: "value",
    name,
    inputs: texts.map((it) => JSON.parse(it)),
    target: VALUE,
    entrants: () => ({
      ...withEachKind(schema, parseValue),
      "callpact toolset": ours(tools(), 'S.parseValue("run", v)'),
      "by hand": byHand(zod(schema), "S.safeParse(v)"),
    }),
  };
  if (!/^(flat-small|query|defaults|plain union|Japanese, small)/.test(name)) return;
  yield text("options and toolsets", () => ({
    "callpact stop": ours(
      { parse, schema: zod(schema) },
      'S.parse(S.schema, v, { stop: "tool_calls", tool: "run" })',
    ),
    "callpact toolset": ours(tools(), 'S.parse("run", v)'),
    "callpact toolset stop": ours(tools(), 'S.parse("run", v, { stop: "tool_calls" })'),
    ...parsed(z),
  }));
  yield text("Zod 3", () => ({
    "callpact+Zod 3": ours({ parse, schema: zod(schema, z3) }, "S.parse(S.schema, v)"),
    ...parsed(z3),
  }));
  const versioned = (it) =>
    ours(contract({ contract: "run", versions: { 1: { schema: it } } }), "S.parse(v)");
  yield {
    ...text("contract", () => ({
      "callpact+Zod": versioned(zod(schema)),
      "callpact type": versioned(defined(schema, callpact)),
      ...parsed(z),
    })),
    target: undefined,
  };
}

/** The real calls that Zod can take too, and that need no repair. Each input is `[schema, text or value]`. */
function realInputs() {
  const inputs = [];
  for (const { schema, value } of realCalls()) {
    try {
      const asZod = z.fromJSONSchema(schema);
      const isClean = (it) => parse(it, JSON.stringify(value)).repairs?.length === 0;
      if (isClean(schema) && isClean(asZod)) inputs.push({ schema, asZod, value, text: received(value) });
    } catch {
      // Zod has no form for this schema.
    }
  }
  return inputs;
}

export default function* () {
  for (const shape of shapes()) yield* ofShape(shape);
  if (!process.env.CALLPACT_DATA) return;
  let inputs;
  const real = (name, run, input, manual, target) => ({
    group: "real calls",
    name,
    target,
    get inputs() {
      return (inputs ??= realInputs());
    },
    entrants: {
      "callpact+Zod": ours(run, `S(v.asZod, v.${input})`),
      // Zod fills the defaults that JSON Schema only states, so the results differ.
      "callpact+JSON Schema": { subject: run, call: `S(v.schema, v.${input}).ok` },
      "by hand": byHand(null, `v.asZod.safeParse(${manual})`),
    },
  });
  yield real("text", parse, "text", "JSON.parse(v.text)", TEXT);
  yield real("value", parseValue, "value", "v.value", VALUE);
}
