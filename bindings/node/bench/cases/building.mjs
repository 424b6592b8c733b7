// Building a four-field schema, and calling it once.

import * as omptype from "@oh-my-pi/omptype";
import * as arktype from "arktype";
import * as callpact from "callpact";
import * as ownZod from "callpact/zod";
import * as z from "zod";

// omptype keeps the expressions that it has read, and callpact whole definitions, so that it matters how much is new.
const FRESH = "(globalThis.serial = (globalThis.serial ?? 100) + 1)";
const NOVELTY = {
  "three new expressions": [FRESH, FRESH, FRESH],
  "one new expression": [FRESH, 14, 0],
  "the same definition": [100, 14, 0],
};

export default function* cases() {
  for (const [name, parts] of Object.entries(NOVELTY)) {
    const [city, days, unit] = parts.map((it) => (it === FRESH ? `" + ${it} + "` : it));
    const shape = `{ city: "1 <= string <= ${city}", days: "1 <= number.integer <= ${days}", units: "'metric' | 'unit ${unit}'", include_hourly: "boolean" }`;
    const zodShape = `{ city: S.string().min(1).max(${parts[0]}), days: S.int().min(1).max(${parts[1]}), units: S.enum(["metric", "unit ${unit}"]), include_hourly: S.boolean() }`;
    const [call, zodCall] = [`S(${shape})(v) === v`, `S.object(${zodShape}).safeParse(v).success`];
    yield {
      group: "build and call once",
      name,
      inputs: [{ city: "San Francisco, CA", days: 7, units: "metric", include_hourly: true }],
      entrants: {
        callpact: { subject: callpact.type, call },
        "callpact/zod": { subject: ownZod, call: zodCall },
        omptype: { subject: omptype.type, call },
        zod: { subject: z, call: zodCall },
        arktype: { subject: arktype.type, call },
      },
    };
  }
}
