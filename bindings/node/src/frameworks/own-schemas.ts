/**
 * The schema that a framework runs after callpact. It tells more than its JSON Schema does: what a `preprocess`
 * takes, and which keys it would strip.
 */

import { Converters } from "../converters.js";
import { TypeErrors } from "../errors.js";
import { imported, resolve, type Resolved, type SchemaLike, traitsOf } from "../resolve.js";
import { exportedBy } from "../standard.js";
import { missingKeys, unreadKeys } from "../unread-keys.js";
import { isRecord } from "../values.js";
import { attemptOf, issuePaths, isZod, type ZodSchema } from "../zod-tree.js";
import { hasPart, isZod3, type Zod3Schema } from "../zod3/tree.js";

/** `resolved` for a framework, which takes JSON. `check` gives `TypeErrors` for a value that it refuses. */
function checkingOnly({ handle, converters }: Resolved, check: Resolved["finish"]): Resolved {
  const finish = (value: unknown) => {
    const found = check?.(structuredClone(value));
    return found instanceof TypeErrors ? found : value;
  };
  return { handle, ...(converters && { converters }), ...(check && { finish }) };
}

/** A schema that the program gave for a tool. The framework may not know it, so all of its checks run. */
export function givenSchema(schema: SchemaLike): Resolved {
  const resolved = resolve(schema);
  return checkingOnly(resolved, resolved.finish);
}

/** The framework's own schema, if that is of Zod 4. Its refinements are left to the framework. */
export function ownZod(own: unknown): Resolved | undefined {
  if (!isZod(own)) return undefined;
  try {
    const resolved = resolve(own);
    return checkingOnly(resolved, resolved.loss);
  } catch {
    // The listed schema serves, or is reported as unreadable.
    return undefined;
  }
}

/** The framework's own schema, or the one that it exported, if `callpact/zod` built that with a `preprocess`. */
function preprocessingBuilder(own: unknown): object | undefined {
  const schema = isRecord(own) ? exportedBy.get(own) : own;
  return typeof schema === "function" && traitsOf(schema)?.preprocesses ? schema : undefined;
}

export function ownBuilder(own: unknown): Resolved | undefined {
  const schema = preprocessingBuilder(own);
  return schema && givenSchema(schema);
}

interface ZodExport {
  readonly $schema?: string;
  readonly "~standard"?: {
    readonly vendor?: string;
    readonly validate?: object;
    readonly jsonSchema?: { input(options: object): object };
  };
}

/** What is the same in every export of one schema, and differs between schemas. */
export function markOfExport(json: unknown): object | undefined {
  return isRecord(json) ? (preprocessingBuilder(json) ?? markOfSchema(json)) : undefined;
}

/** JSON Schema as text, without what the AI SDK adds to an export. */
function unclosed(json: object): string {
  return JSON.stringify(json, (key, it: unknown) =>
    key === "additionalProperties" && typeof it === "boolean" ? undefined : it,
  );
}

/**
 * The Zod schema from which the AI SDK made `json`, and which it will run on each call.
 *
 * Zod puts the schema's Standard Schema interface on each export. Exporting again through that shows every part to
 * a callback, and the whole is the part with the same `validate`. An export that the program made or changed itself
 * may not be validated by Zod at all, so only one that is exactly the SDK's counts.
 */
export function zodBehind(json: unknown): ZodSchema | undefined {
  const standard = isRecord(json) ? (json as ZodExport)["~standard"] : undefined;
  if (!isRecord(json) || standard?.vendor !== "zod" || !standard.jsonSchema) return undefined;
  if (json["type"] === "object" && !("additionalProperties" in json)) return undefined;
  let whole: ZodSchema | undefined;
  const override = ({ zodSchema }: { zodSchema: ZodSchema }) => {
    if (markOfSchema(zodSchema) === standard.validate) whole = zodSchema;
  };
  const isExport = (reused: string) => {
    const again = standard.jsonSchema?.input({ target: "draft-07", libraryOptions: { reused, override } });
    return again !== undefined && unclosed(again) === unclosed(json);
  };
  try {
    return ["inline", "ref"].some(isExport) ? whole : undefined;
  } catch {
    return undefined;
  }
}

function markOfSchema(schema: object): object | undefined {
  return (schema as ZodExport)["~standard"]?.validate;
}

function hasPreprocess(whole: Zod3Schema): boolean {
  return hasPart(whole, ({ effect }) => isRecord(effect) && effect["type"] === "preprocess");
}

/**
 * A Zod 3 schema with a `preprocess`, whose `listed` JSON Schema shows only what that must give. The whole schema is
 * asked about the value as it was sent, before any repair.
 */
export function ownZod3(own: unknown, listed: unknown): Resolved | undefined {
  if (!isZod3(own) || !isRecord(listed) || !hasPreprocess(own)) return undefined;
  const findFaults = (value: unknown) => {
    try {
      const { data, error } = own.safeParse(structuredClone(value));
      return error ? issuePaths(error.issues) : unreadKeys(attemptOf(own), value, missingKeys(value, data));
    } catch (thrown) {
      // Zod 3 throws a plain `Error` for a promise, so after one of those the value must not be repaired.
      if (thrown instanceof Error && thrown.constructor === Error) return null;
      throw thrown;
    }
  };
  try {
    const converters = new Converters();
    return { handle: converters.attach(imported(listed), findFaults), converters };
  } catch {
    // The listed schema is reported as unreadable.
    return undefined;
  }
}
