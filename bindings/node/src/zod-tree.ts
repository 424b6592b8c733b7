/** What callpact reads of a Zod 4 schema's own tree, where its JSON Schema says too little. */

import type { Path } from "./errors.js";
import type { Attempt } from "./unread-keys.js";

export interface ZodSchema {
  readonly _zod: {
    readonly def: ZodDefinition;
    readonly optin?: string;
    readonly values?: ReadonlySet<unknown>;
    /** What `lazy` stands for. */
    readonly innerType?: ZodSchema;
  };
  safeParse(value: unknown): { data?: unknown; error?: { issues: ZodIssue[] } };
  safeParseAsync(value: unknown): Promise<ReturnType<ZodSchema["safeParse"]>>;
}

interface ZodIssue {
  readonly message: string;
  readonly path: Path;
  /** The keys that a strict object does not declare. */
  readonly keys?: readonly string[];
}

export interface ZodCheck {
  readonly _zod: {
    readonly def: {
      readonly check: string;
      readonly format?: string;
      readonly pattern?: RegExp;
      /** The function of `refine`. */
      readonly fn?: object;
      /** The function of `overwrite`, `trim` and the like. */
      readonly tx?: object;
      /** Set on a length of Zod 3 that counts otherwise than JSON Schema does. */
      readonly units?: string;
    };
  };
}

interface ZodDefinition {
  readonly type: string;
  readonly coerce?: boolean;
  /** Set in the view of a Zod 3 schema. */
  readonly isOfZod3?: true;
  /** Set where the schema is itself a check, as a format is. */
  readonly check?: string;
  readonly checks?: readonly ZodCheck[];
  /** The function of a transform or a codec. */
  readonly transform?: object;
  readonly defaultValue?: unknown;
  readonly catchValue?: () => unknown;
  readonly shape?: Readonly<Record<string, ZodSchema>>;
  readonly options?: readonly ZodSchema[];
  readonly items?: readonly ZodSchema[];
  readonly rest?: ZodSchema | null;
  readonly catchall?: ZodSchema;
  readonly element?: ZodSchema;
  readonly valueType?: ZodSchema;
  readonly innerType?: ZodSchema;
  readonly in?: ZodSchema;
  readonly out?: ZodSchema;
  readonly left?: ZodSchema;
  readonly right?: ZodSchema;
}

export function isZod(schema: unknown): schema is ZodSchema {
  return Object(schema) === schema && "_zod" in (schema as object) && "safeParse" in (schema as object);
}

export function definitionOf(schema: ZodSchema): ZodDefinition {
  return schema["_zod"].def;
}

/** What `.meta()` and `.describe()` have given it. Zod Mini has no method that reads this. */
export function metaOf(schema: ZodSchema): Readonly<Record<string, unknown>> {
  type Meta = Record<string, unknown> | undefined;
  const registry = Reflect.get(globalThis, "__zod_globalRegistry") as Map<object, Meta> | undefined;
  return registry?.get(schema) ?? (schema as { meta?: () => Meta }).meta?.() ?? {};
}

/** The words that the function of a `stringbool` takes, each with its meaning. Only a refusal lists them. */
export function wordsOfStringbool(transform: object): string | undefined {
  if (!/expected: ?["'`]stringbool["'`]/.test(String(transform))) return undefined;
  const run = (value: string) => {
    const issues: { values?: string[] }[] = [];
    const meaning = (transform as (value: string, payload: object) => unknown)(value, { value, issues });
    return { meaning, words: issues[0]?.values ?? [] };
  };
  // The capitals show whether case counts.
  const spellings = new Set(run("\0").words.flatMap((word) => [word, word.toUpperCase()]));
  return JSON.stringify([...spellings].toSorted().map((word) => [word, run(word).meaning]));
}

/** The schema that a wrapper or a pipe first gives its input to. */
export function innerOf(schema: ZodSchema): ZodSchema | undefined {
  const { type, innerType, in: first } = definitionOf(schema);
  return type === "lazy" ? schema["_zod"].innerType : (innerType ?? first);
}

/** The places at fault, with each undeclared key as a place of its own. */
export function issuePaths(issues: readonly ZodIssue[]): Path[] {
  return issues.flatMap(({ path, keys }) => keys?.map((key) => [...path, key]) ?? [path]);
}

export function isPreprocess(schema: ZodSchema): boolean {
  const { in: first } = definitionOf(schema);
  return first !== undefined && definitionOf(first).type === "transform";
}

/** Whether its length counts an emoji twice, so that it takes some strings that are too short for its JSON Schema. */
export function countsUnits(schema: ZodSchema): boolean {
  return definitionOf(schema).checks?.some((check) => check["_zod"].def.units) ?? false;
}

/** Whether it ends in a transform, or in a coercion to another type of JSON. */
export function transformsInput(schema: ZodSchema): boolean {
  const { transform, out } = definitionOf(schema);
  if (transform) return !isPreprocess(schema);
  if (out === undefined) return false;
  const { type, coerce = false } = definitionOf(out);
  const changesType = coerce && !isPreprocess(schema) && (type === "number" || type === "boolean");
  return changesType || transformsInput(out);
}

/** The function that makes what an absent key is given, if there is one. */
export function defaultOf(schema: ZodSchema): (() => unknown) | undefined {
  const definition = definitionOf(schema);
  if (["default", "prefault"].includes(definition.type)) return () => definition.defaultValue;
  const inner = innerOf(schema) ?? definition.options?.find((option) => option["_zod"].optin);
  return inner && defaultOf(inner);
}

/** A part that takes only a `Date` or a `bigint`, which no JSON is. */
export function partWithoutJson(
  schema: ZodSchema,
  path: Path = [],
  seen = new Map<ZodSchema, Unwritable | undefined>(),
): Unwritable | undefined {
  if (seen.has(schema)) return seen.get(schema);
  seen.set(schema, undefined);
  const { type, coerce, shape = {}, options, items = [], ...more } = definitionOf(schema);
  const inOptions = options?.map((option) => partWithoutJson(option, path, seen));
  const others = [innerOf(schema), more.element, more.valueType, more.rest, more.left, more.right, ...items];
  const found =
    (type === "date" || type === "bigint") && !coerce
      ? { type, path }
      : [
          inOptions?.every(Boolean) ? inOptions[0] : undefined,
          ...Object.entries(shape).map(([key, part]) => partWithoutJson(part, [...path, key], seen)),
          ...others.map((part) => (part ? partWithoutJson(part, path, seen) : undefined)),
        ].find(Boolean);
  seen.set(schema, found);
  return found;
}

interface Unwritable {
  readonly type: string;
  readonly path: Path;
}

/** Whether a pipe that starts with this hands on the undeclared keys of its input. */
export function passesKeysOn(schema: ZodSchema): boolean {
  const { type, catchall } = definitionOf(schema);
  if (["unknown", "any", "custom", "record"].includes(type) || catchall) return true;
  const inner = type === "pipe" ? undefined : (innerOf(schema) ?? definitionOf(schema).element);
  return inner !== undefined && type !== "lazy" && passesKeysOn(inner);
}

/** What a schema of Zod 3 or 4 makes of a value. */
export function attemptOf(schema: Pick<ZodSchema, "safeParse">): Attempt {
  return (value) => {
    const { data, error } = schema.safeParse(value);
    return error ? { faults: issuePaths(error.issues) } : { data };
  };
}
