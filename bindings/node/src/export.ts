/** Writing JSON Schema. */

import { type JsonObject, optionsJson, stringify } from "./json.js";
import { bare } from "./native.js";
import type { Program } from "./program.js";
import { bridge, Session } from "./session.js";
import { read } from "./tape.js";

/** How JSON Schema is written. */
export interface ExportOptions {
  /** The draft, which `$schema` then names. Without it, the keywords are those of 2020-12. */
  readonly target?: "draft-2020-12" | "draft-07";
  /** What `$schema` says; `null` leaves it out. */
  readonly dialect?: string | null;
  /** The description of the root. */
  readonly description?: string;
  /** What the schema takes, as by default, or what it gives. */
  readonly io?: "input" | "output";
  /** How a part that is used in several places is written. */
  readonly reused?: "named" | "inline" | "ref";
  /** Whether recursion is written with `$ref`, or is an error. */
  readonly cycles?: "ref" | "throw";
  /** Asked about each part that JSON Schema cannot say. `base` is what is written without it. */
  readonly fallback?: (part: { base: JsonObject }) => object | boolean;
}

export function exportJsonSchema(program: Program, options: ExportOptions = {}): JsonObject {
  const { dialect, description, fallback, ...rest } = options;
  const json = optionsJson({ ...rest, fallback: fallback !== undefined });
  const session = new Session(program.hosts);
  session.serve = ([, base]) => stringify(fallback?.({ base: base as JsonObject }) ?? null);
  const written = read<JsonObject | boolean>(
    session.run(() => bare.toJsonSchema(program.handle, json, bridge)),
  );
  const { $schema: named, ...schema } =
    typeof written === "boolean" ? ((written ? {} : { not: {} }) as JsonObject) : written;
  const $schema = dialect === undefined ? named : dialect;
  return {
    ...($schema ? { $schema } : {}),
    ...schema,
    ...(description === undefined ? {} : { description }),
  };
}
