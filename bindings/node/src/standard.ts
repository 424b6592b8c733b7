/** Standard Schema V1 and Standard JSON Schema. */

import { type Path, TypeErrors } from "./errors.js";
import { exportJsonSchema, type ExportOptions } from "./export.js";
import type { Program } from "./program.js";

type Converter = (options: {
  readonly target: string;
  readonly libraryOptions?: Record<string, unknown> | undefined;
}) => Record<string, unknown>;

/** The `~standard` member of a schema. */
export interface Standard<In, Out> {
  readonly version: 1;
  readonly vendor: string;
  readonly validate: (
    value: unknown,
  ) =>
    | { readonly value: Out; readonly issues?: undefined }
    | { readonly issues: readonly { readonly message: string; readonly path: Path }[] };
  /** Each call gives a fresh copy. The target is `draft-2020-12` or `draft-07`. */
  readonly jsonSchema: { readonly input: Converter; readonly output: Converter };
  readonly types?: { readonly input: In; readonly output: Out } | undefined;
}

/** The schema whose input each export describes. A framework may hand on only the export. */
export const exportedBy = new WeakMap<object, object>();

export function standard(program: Program, schema: object): Standard<unknown, unknown> {
  const side =
    (io: "input" | "output"): Converter =>
    ({ target, libraryOptions }) => {
      const json = exportJsonSchema(program, {
        ...libraryOptions,
        target: target as ExportOptions["target"],
        io,
      });
      if (io === "input") exportedBy.set(json, schema);
      return json;
    };
  return {
    version: 1,
    vendor: "callpact",
    validate(value) {
      const output = program.run(value);
      return output instanceof TypeErrors ? { issues: output } : { value: output };
    },
    jsonSchema: { input: side("input"), output: side("output") },
  };
}
