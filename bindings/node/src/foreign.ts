/** Other libraries' schemas, through Standard Schema and Standard JSON Schema. */

import { platform } from "#platform";

import { type Complaint, type Path, problemFor, TypeErrors } from "./errors.js";
import { AsynchronousError, DefinitionError } from "./faults.js";
import { messageOf } from "./values.js";
import { completed, type Override } from "./zod-export.js";
import { isZod, type ZodSchema } from "./zod-tree.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  readonly code?: unknown;
  /** ArkType's message without the path. */
  readonly problem?: unknown;
}

interface Result {
  readonly value?: unknown;
  readonly issues?: readonly Issue[] | undefined;
}

/** A schema of Zod, ArkType or any library with Standard JSON Schema. */
export interface Foreign {
  readonly "~standard": {
    readonly vendor: string;
    validate(value: unknown): Result | Promise<Result>;
    readonly jsonSchema?: {
      input(options: { target: string; libraryOptions?: Record<string, unknown> | undefined }): object;
    };
  };
}

export function isForeign(schema: unknown): schema is Foreign {
  return Object(schema) === schema && "~standard" in (schema as object);
}

/** A part that JSON Schema cannot say is left open, since the schema's own check follows. */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown> | undefined> = {
  zod: { unrepresentable: "any" },
  arktype: { fallback: (part: { base: object }) => part.base },
  valibot: { errorMode: "ignore" },
};

function exported(schema: Foreign, target: string, overrides: readonly Override[], more?: object): object {
  const { vendor, jsonSchema } = schema["~standard"];
  const override = (part: { zodSchema: ZodSchema; jsonSchema: object; path: unknown[] }) => {
    for (const change of [completed, ...overrides]) change(part.zodSchema, part.jsonSchema, part.path);
  };
  const libraryOptions = isZod(schema)
    ? { ...LIBRARY_OPTIONS["zod"], ...more, override }
    : LIBRARY_OPTIONS[vendor];
  if (jsonSchema) return jsonSchema.input({ target, libraryOptions });
  if (!isZod(schema)) throw new Error("it has no `~standard.jsonSchema`");
  // Zod Mini leaves the converter out of its schemas.
  const core = platform.zodCore() as { toJSONSchema(schema: object, options: object): object };
  return core.toJSONSchema(schema, { ...libraryOptions, io: "input" });
}

/** The JSON Schema of what `schema` takes. A library need only write one of the two drafts. */
export function inputSideOf(schema: Foreign, ...overrides: Override[]): object {
  try {
    return exported(schema, "draft-2020-12", overrides);
  } catch (first) {
    try {
      return {
        $schema: "http://json-schema.org/draft-07/schema#",
        ...exported(schema, "draft-07", overrides),
      };
    } catch {
      const { vendor } = schema["~standard"];
      throw new DefinitionError(`this ${vendor} schema gives no JSON Schema: ${messageOf(first)}`);
    }
  }
}

/** The JSON Schema of the rules that Zod runs, with nothing that `.meta()` writes over them. */
export function inputSideWithoutMeta(schema: ZodSchema & Foreign, ...overrides: Override[]): object {
  return exported(schema, "draft-2020-12", overrides, { metadata: new Map() });
}

/** Zod's and ArkType's codes that callpact spells differently. One that it does not know becomes `predicate`. */
const CODES = new Map([
  ["invalid_type", "domain"],
  ["proto", "domain"],
  ["invalid_value", "unit"],
  ["invalid_literal", "unit"],
  ["invalid_enum_value", "unit"],
  ["too_small", "min"],
  ["minLength", "min"],
  ["too_big", "max"],
  ["maxLength", "max"],
  ["not_multiple_of", "divisor"],
  ["invalid_format", "format"],
  ["invalid_string", "format"],
  ["invalid_union", "union"],
  ["invalid_key", "key"],
  ["unrecognized_keys", "undeclared"],
]);

function complaintOf({ code, path, message, problem }: Issue): Complaint {
  const keys = Array.from(path ?? [], (step) => (typeof step === "object" ? step.key : step));
  return {
    code: CODES.get(String(code)) ?? String(code),
    path: keys.map((key) => (typeof key === "number" ? key : String(key))),
    problem: problemFor(typeof problem === "string" ? problem : message),
  };
}

function validated(schema: Foreign, value: unknown): Result {
  const result = schema["~standard"].validate(value);
  if (!(result instanceof Promise)) return result;
  result.catch(() => {});
  throw new AsynchronousError(
    "a schema must be synchronous; run asynchronous checks on the value that `parse` gives",
  );
}

/** The function that runs the schema's own defaults, refinements and transforms, and gives the output or `TypeErrors`. */
export function finisherOf(schema: Foreign): (value: unknown) => unknown {
  if (!isZod(schema)) return (value) => outputIn(validated(schema, value), value);
  // Zod's `validate` turns a callback's exception into a promise, after running the callback again.
  return (value) => {
    const { data, error } = schema.safeParse(value);
    return error ? outputIn({ issues: error.issues }, value) : data;
  };
}

/** What {@link finisherOf} gives, for a caller that can wait for asynchronous refinements and transforms. */
export async function awaitedOutputOf(schema: Foreign, value: unknown): Promise<unknown> {
  if (!isZod(schema)) return outputIn(await schema["~standard"].validate(value), value);
  // Zod's `validate` would run each callback twice: once to find that it is asynchronous, and once to wait for it.
  const { data, error } = await schema.safeParseAsync(value);
  return outputIn({ value: data, issues: error?.issues }, value);
}

function outputIn(result: Result, value: unknown): unknown {
  if (!result.issues) return result.value;
  const complaints = Array.from(result.issues, complaintOf);
  return TypeErrors.fromComplaints(complaints.length > 0 ? complaints : [{}], value);
}

/** The refusal of keys that a schema would drop with no report. */
export function lossOf(paths: readonly Path[]): TypeErrors | undefined {
  if (paths.length === 0) return undefined;
  const expected = "removed, and only if the call is still meant without it";
  const actual = "undeclared in the part of the schema that reads it";
  return TypeErrors.fromComplaints(
    paths.slice(0, 10).map((path) => ({ code: "undeclared", path, expected, actual })),
  );
}
