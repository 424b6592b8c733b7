/** What callpact reads of a Zod 4 schema's own tree, where its JSON Schema says too little. */

import type { Path } from "./errors.js";
import { type Attempt, unreadKeys } from "./unread-keys.js";
import { isRecord } from "./values.js";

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
function innerOf(schema: ZodSchema): ZodSchema | undefined {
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

/** False where an object's tags or required keys rule the value out, which needs no callback to tell. */
function mayTake(schema: ZodSchema, value: object): boolean {
  const { shape } = definitionOf(schema);
  if (!shape) return !["string", "number", "boolean", "null", "enum"].includes(definitionOf(schema).type);
  return Object.entries(shape).every(([key, part]) => {
    const { optin, values, def } = part["_zod"];
    if (def.type === "catch") return true;
    if (Object.hasOwn(value, key))
      return !values || !["literal", "enum"].includes(def.type) || values.has(Reflect.get(value, key));
    return (
      optin !== undefined ||
      def.coerce ||
      !["string", "number", "boolean", "object", "array"].includes(def.type)
    );
  });
}

function takes(schema: ZodSchema, value: unknown): boolean {
  try {
    return !schema.safeParse(value).error;
  } catch {
    // It is asynchronous, and may well pass.
    return true;
  }
}

const startsWith = (path: Path, start: Path) => start.every((key, at) => path[at] === key);

/** Whether any object in JSON data has the key `__proto__`. This is far quicker than {@link strippedKeys}. */
export function hasProtoKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.hasOwn(value, "__proto__") || Object.values(value).some(hasProtoKey);
}

/** What a schema of Zod 3 or 4 makes of a value. */
export function attemptOf(schema: Pick<ZodSchema, "safeParse">): Attempt {
  return (value) => {
    const { data, error } = schema.safeParse(value);
    return error ? { faults: issuePaths(error.issues) } : { data };
  };
}

/** The keys of `root` that Zod would strip. A union's callbacks run here only if its choice decides that. */
export function strippedKeys(whole: ZodSchema, root: unknown): readonly Path[] {
  const known = new Map<ZodSchema, Map<object, readonly Path[]>>();

  function within(schema: ZodSchema | null | undefined, value: unknown): readonly Path[] {
    if (schema && isPreprocess(schema)) {
      const { in: first, out } = definitionOf(schema);
      // The function may change its argument, and may make an object of a string.
      const stripped = within(out, first?.safeParse(structuredClone(value)).data);
      return unreadKeys(attemptOf(schema), value, stripped);
    }
    if (!schema || typeof value !== "object" || value === null) return [];
    const found = known.get(schema) ?? new Map<object, readonly Path[]>();
    known.set(schema, found);
    if (!found.has(value)) found.set(value, anew(schema, value));
    return found.get(value) ?? [];
  }

  function below(key: string | number, schema: ZodSchema | null | undefined, value: unknown): Path[] {
    return within(schema, value).map((path) => [key, ...path]);
  }

  function anew(schema: ZodSchema, value: object): readonly Path[] {
    const { shape, options, left, right, in: first, out, ...more } = definitionOf(schema);
    if (options) {
      const rivals = options.filter((option) => mayTake(option, value));
      if (rivals.every((option) => within(option, value).length === 0)) return [];
      return within(rivals.length === 1 ? rivals[0] : rivals.find((option) => takes(option, value)), value);
    }
    if (left && right) {
      const [a, b] = [within(left, value), within(right, value)];
      const isIn = (others: readonly Path[]) => (path: Path) => others.some((it) => startsWith(path, it));
      return [...a.filter(isIn(b)), ...b.filter(isIn(a))];
    }
    if (first && passesKeysOn(first)) return [...within(first, value), ...within(out, value)];
    const inner = innerOf(schema);
    if (inner) return within(inner, value);
    if (Array.isArray(value))
      return value.flatMap((item, at) => below(at, more.element ?? more.items?.[at] ?? more.rest, item));
    if (!isRecord(value) || !(shape ?? more.valueType)) return [];
    return Object.entries(value).flatMap(([key, member]) => {
      const part = shape && Object.hasOwn(shape, key) ? shape[key] : (more.catchall ?? more.valueType);
      // Zod leaves this key out of a record, and out of an object that keeps other keys.
      return part && key !== "__proto__" ? below(key, part, member) : [[key]];
    });
  }

  return within(whole, root);
}
