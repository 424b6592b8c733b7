// Each library's validator for one schema, as entrants. `schemas.mjs` says which schemas are understood.

import * as omptype from "@oh-my-pi/omptype";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import * as arktype from "arktype";
import { Validator } from "ata-validator";
import * as callpact from "callpact";
import * as ownZod from "callpact/zod";
import { Compile } from "typebox/compile";
import { Clone } from "typebox/value";
import * as z from "zod";

import { defined, typebox, zod } from "./schemas.mjs";

/** The peers that the target for valid values names. */
export const FASTEST = ["arktype", "zod compiled", "omptype", "typebox", "ata"];

export function ajvFor(schema, options) {
  return addFormats(new Ajv({ strict: false, ...options })).compile(schema);
}

/** The schema as JSON, with what each factory makes in its place. */
function asJson(schema) {
  const replace = (key, it) => (key === "strip" ? undefined : typeof it === "function" ? it() : it);
  return JSON.parse(JSON.stringify(schema, replace));
}

function hasFactory(part) {
  return typeof part === "function" || (typeof part === "object" && Object.values(part).some(hasFactory));
}

/** Entrants whose outcome is the output of a valid value. `changes` says that it differs from the input. */
export function accepting(schema, changes) {
  const json = asJson(schema);
  const giving = (subject, call) => ({ subject, call, result: call });
  const entrants = {
    callpact: giving(defined(schema, callpact), "S(v)"),
    "callpact/zod": giving(zod(schema, ownZod), "S.safeParse(v).data"),
    arktype: giving(defined(schema, arktype), "S(v)"),
    zod: giving(zod(schema), "S.safeParse(v).data"),
    "zod compiled": giving(z.compile(zod(schema)), "S.safeParse(v).data"),
    omptype: giving(defined(schema, omptype), "S(v)"),
  };
  if (!changes) {
    return {
      ...entrants,
      "callpact JSON Schema": giving(callpact.fromJsonSchema(json), "S(v)"),
      typebox: giving(Compile(json), "S.Check(v) && v"),
      ata: giving(new Validator(json), "S.isValidObject(v) && v"),
      ajv: giving(ajvFor(json), "S(v) && v"),
    };
  }
  // The others leave their input alone, so TypeBox must copy it. ajv can only change it, and does not enter.
  const fill = "S.typebox.Clean(S.typebox.Default(S.Clone(v)))";
  return {
    ...entrants,
    typebox: giving({ typebox: Compile(typebox(schema)), Clone }, `S.typebox.Parse(${fill})`),
    // ata has no factories.
    ...(hasFactory(schema) ? {} : { ata: giving(new Validator(json), "S.parse(v)") }),
  };
}

/** Entrants that refuse a value, and read every error's message if `reads`. */
export function refusing(schema, reads) {
  const typed = (library) => ({
    subject: [defined(schema, library), library.type.errors],
    // The errors are kept, as by a caller that hands them on.
    call: reads ? "S[0](v).summary" : "S[0](v)",
    result: "S[0](v) instanceof S[1]",
  });
  const parsing = (subject) => ({
    subject,
    call: reads ? "S.safeParse(v).error.issues.at(-1).message" : "S.safeParse(v)",
    result: "!S.safeParse(v).success",
  });
  const json = asJson(schema);
  return {
    callpact: typed(callpact),
    "callpact/zod": parsing(zod(schema, ownZod)),
    arktype: typed(arktype),
    zod: parsing(zod(schema)),
    "zod compiled": parsing(z.compile(zod(schema))),
    omptype: typed(omptype),
    ata: {
      subject: new Validator(json, { useDefaults: false }),
      call: reads ? "S.validate(v).errors.at(-1).message" : "S.validate(v)",
      result: "!S.validate(v).valid",
    },
    ajv: { subject: ajvFor(json, { allErrors: true }), call: "S(v) || S.errors", result: "!S(v)" },
  };
}
