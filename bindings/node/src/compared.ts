/**
 * Schemas for `diff`, which must know of every check, also of those that JSON Schema cannot say.
 *
 * Each such check is named in the keyword `x-host-checks`. Equal names must mean the same check, so a user's
 * function is named by its identity, and never by its name or its source.
 */

import { type Foreign, inputSideOf, inputSideWithoutMeta, isForeign } from "./foreign.js";
import { stringify } from "./json.js";
import { type Handle, native } from "./native.js";
import { native as sides } from "./native/compared.js";
import { programFor, resolve, type SchemaLike, traitsOf } from "./resolve.js";
import { isRecord } from "./values.js";
import type { Override } from "./zod-export.js";
import {
  defaultOf,
  definitionOf,
  isPreprocess,
  isZod,
  metaOf,
  wordsOfStringbool,
  type ZodCheck,
  type ZodSchema,
} from "./zod-tree.js";
import { asZod3Checks } from "./zod3/json-schema.js";
import { asZod4, type ViewDefinition } from "./zod3/tree.js";

const KEYWORD = "x-host-checks";
const CONVERSIONS = "x-host-conversions";

const identities = new WeakMap<object, string>();
let lastIdentity = 0;

function identityOf(thing: object): string {
  if (!identities.has(thing)) identities.set(thing, `#fn:${++lastIdentity}`);
  return identities.get(thing) as string;
}

export function compared(given: SchemaLike): Handle {
  const schema = asZod4(given);
  const program = programFor(schema, "shown");
  if (program && traitsOf(schema)?.hasSteps !== false) {
    const names = [...program.hosts].map(([number, it]) => [number, identityOf("run" in it ? it.run : it)]);
    return sides.comparedSide(program.handle, stringify(Object.fromEntries(names)));
  }
  if (program || !isForeign(schema)) return resolve(schema).handle;
  const json = isZod(schema) ? zodJson(schema) : { ...inputSideOf(schema), ...otherChecks(schema) };
  return native.importJsonSchema(stringify(json), undefined, false);
}

/** `compared` for the gate, which must also know of defaults. `stored` is the JSON that the schema takes, with those. */
export function described(given: SchemaLike, stored: Handle): Handle {
  const schema = asZod4(given);
  if (programFor(schema, "shown")) return traitsOf(schema)?.hasSteps === false ? stored : compared(schema);
  if (!isZod(schema)) return native.filling(compared(schema));
  return native.filling(native.importJsonSchema(stringify(describedZodJson(schema)), undefined, false));
}

function describedZodJson(schema: ZodSchema): object {
  return inputSideOf(
    schema as ZodSchema & Foreign,
    lastingDefaults,
    naming(describedZodJson),
    namingHiddenRules,
  );
}

/** A last `trim` and the value of a `catch` refuse nothing, so they are no checks. They do decide what is stored. */
function nameConversions(schema: ZodSchema, json: Parameters<Override>[1]): void {
  const { type, checks = [], catchValue } = definitionOf(schema);
  const names = checks.filter((it) => it["_zod"].def.tx).flatMap((it) => namesOfCheck(it, type));
  if (catchValue) names.push(`catch ${constantJson(catchValue) ?? ""}`);
  if (names.length > 0) json[CONVERSIONS] = [...new Set([...(json[CONVERSIONS] ?? []), ...names])];
}

/** Writes a default that changes from call to call as a function, so that a lock file does not hold one of its values. */
const lastingDefaults: Override = (schema, json) => {
  const make = defaultOf(schema);
  const constant = make && constantJson(make);
  if (make) json.default = constant === undefined ? { "x-factory": 0 } : JSON.parse(constant);
  else delete json.default;
};

/**
 * The JSON of what `make` gives, if that is always the same. Zod does not say whether a default is a function, and
 * two calls cannot show that one reads the clock, so the clock is watched while they run.
 */
function constantJson(make: () => unknown): string | undefined {
  const RealDate = Date;
  let readsClock = false;
  const watched = new Proxy(RealDate, {
    construct: (target, parts) => ((readsClock ||= parts.length === 0), Reflect.construct(target, parts)),
    get: (target, key) => ((readsClock ||= key === "now"), Reflect.get(target, key)),
  });
  Reflect.set(globalThis, "Date", watched);
  try {
    const [first, second] = [JSON.stringify(make()), JSON.stringify(make())];
    return first === second && !readsClock ? first : undefined;
  } catch {
    return undefined;
  } finally {
    Reflect.set(globalThis, "Date", RealDate);
  }
}

/** The checks of Zod that its JSON Schema says exactly, on the types that have them there. */
const EXPORTED_CHECKS = /^((less|greater)_than|multiple_of|number_format|(min|max)_length|length_equals)$/;
const EXPORTED_TYPES = /^(string|number|array)$/;
/** The formats that Zod checks with nothing but the pattern that it exports. */
const PATTERN_FORMATS = new Set(
  `regex starts_with ends_with includes lowercase uppercase email guid uuid emoji nanoid cuid cuid2 ulid xid ksuid
  datetime date time duration ipv4 cidrv4 mac e164`.split(/\s+/),
);
/** Zod makes a new function for each `trim()`. One with this source reads nothing but its argument. */
const PURE_OVERWRITE = /^\(?(\w+)\)? ?=> ?\1\.(trim|toLowerCase|toUpperCase)\(\)$/;

/** The targets of pipes that are being written. One that holds its own pipe is named by its identity. */
const underWay = new Set<ZodSchema>();

function zodJson(schema: ZodSchema): object {
  return inputSideOf(schema as ZodSchema & Foreign, naming(zodJson), namingHiddenRules);
}

function zodJsonWithoutMeta(schema: ZodSchema): object {
  return inputSideWithoutMeta(schema as ZodSchema & Foreign, lastingDefaults, naming(zodJsonWithoutMeta));
}

const REMARKS = /^(id|title|description|examples?|default|deprecated|readOnly|writeOnly|\$schema)$/;
/** Adding one of these exempts keys or items from the rule for all others. */
const EXEMPTING = /^(properties|patternProperties|prefixItems)$/;

/** Zod still runs a rule that `.meta()` has replaced in the JSON Schema, so the part's own rules become a name. */
const namingHiddenRules: Override = (schema, json) => {
  const written = Object.entries(metaOf(schema)).filter(([key]) => !REMARKS.test(key));
  if (written.length === 0) return;
  const own = zodJsonWithoutMeta(schema) as Record<string, unknown>;
  const hides = ([key, value]: [string, unknown]) =>
    key in own ? JSON.stringify(own[key]) !== JSON.stringify(value) : EXEMPTING.test(key);
  if (written.some(hides))
    json[KEYWORD] = [...new Set([...(json[KEYWORD] ?? []), `hidden ${stringify(own)}`])];
};

type Writer = (schema: ZodSchema) => object;

function nameOfTarget(target: ZodSchema | undefined, write: Writer): string {
  if (target === undefined) return "";
  if (underWay.has(target)) return identityOf(target);
  underWay.add(target);
  try {
    return stringify(write(target));
  } finally {
    underWay.delete(target);
  }
}

function namesOfCheck(check: ZodCheck, type: string): string[] {
  const { check: kind = "", format = "", fn, tx, pattern } = check["_zod"].def;
  if (kind === "describe" || kind === "meta") return [];
  if (kind === "custom") return [identityOf(fn ?? check)];
  if (tx) return [PURE_OVERWRITE.exec(String(tx))?.[2] ?? identityOf(tx)];
  const isExported =
    kind === "string_format" ? PATTERN_FORMATS.has(format) && !fn : EXPORTED_CHECKS.test(kind);
  if (isExported && EXPORTED_TYPES.test(type)) return [];
  // Each setting is a check of its own, so that dropping one is known to take more.
  const settings = Object.entries(check["_zod"].def)
    .filter(([key, it]) => it !== undefined && !/^(type|check|format|checks|error|when|abort)$/.test(key))
    .filter(([key]) => key !== "fn" || !pattern)
    .map(([key, it]) => `${key}=${nameOfSetting(it)}`);
  if (kind !== "string_format") return [`${kind} ${settings}`];
  return [format, ...settings.map((setting) => `${format} ${setting}`)];
}

function nameOfTransform(transform: object): string {
  return identityOf(transform) + (wordsOfStringbool(transform) ?? "");
}

function nameOfSetting(setting: unknown): string {
  if (setting instanceof Date) return String(setting.getTime());
  return Object(setting) === setting && !(setting instanceof RegExp)
    ? identityOf(setting as object)
    : String(setting);
}

/** Names the checks of each part. What a pipe leads to is written into its name by `write`. */
function naming(write: Writer): Override {
  return (schema, json) => {
    nameChecks(schema, json, write);
    nameConversions(schema, json);
  };
}

function nameChecks(schema: ZodSchema, json: Parameters<Override>[1], write: Writer): void {
  const { type, check, checks = [], transform, in: first, out, coerce, isOfZod3 } = definitionOf(schema);
  const all = [...(check ? [schema as unknown as ZodCheck] : []), ...checks];
  while (all.at(-1)?.["_zod"].def.tx) all.pop();
  const names = all.flatMap((it) => namesOfCheck(it, type));
  /** What Zod wrote holds only for a converted value, so it becomes a part of one name. */
  const replace = (name: string, takes: object) => {
    for (const key of Object.keys(json)) Reflect.deleteProperty(json, key);
    Object.assign(json, takes, { [KEYWORD]: [name] });
  };
  if (isPreprocess(schema))
    return replace(`${nameOfTarget(first, write)} ${nameOfTarget(out, write)} ${names}`, {});
  if (all.some((it) => it["_zod"].def.tx)) {
    const rules = all.map((it) => it["_zod"].def).map((def) => Object.entries(def).filter(isPlainSetting));
    return replace(`${json[KEYWORD] ?? ""} ${names} ${rules}`, withoutRules(json));
  }
  if (isOfZod3) asZod3Checks(definitionOf(schema) as ViewDefinition, json as never, KEYWORD);
  if (!coerce && (type === "date" || type === "bigint")) names.unshift(type);
  if (transform ?? out)
    names.unshift(`pipe ${transform ? nameOfTransform(transform) : ""} ${nameOfTarget(out, write)}`);
  // A wrapper starts with the names of what it wraps.
  if (names.length > 0) json[KEYWORD] = [...new Set([...(json[KEYWORD] ?? []), ...names])];
  if (coerce || type === "catch") takesOtherTypes(json, coerce ? `coerce ${type}` : type);
}

const JSON_TYPES = ["null", "boolean", "number", "string", "array", "object"];

/** A coercion or a `catch` also takes some values of other types than its JSON Schema has. Only running it tells which. */
function takesOtherTypes(json: Parameters<Override>[1], name: string): void {
  const own = [json.type === "integer" ? "number" : json.type].flat();
  const others = { type: JSON_TYPES.filter((type) => !own.includes(type)), [KEYWORD]: [name] };
  const { default: _default, description: _description, ...rules } = json as Record<string, unknown>;
  for (const key of Object.keys(rules)) Reflect.deleteProperty(json, key);
  Object.assign(json, { anyOf: [rules, others] });
}

function isPlainSetting([, setting]: [string, unknown]): boolean {
  return Object(setting) !== setting || setting instanceof RegExp;
}

function withoutRules(json: object): object {
  const isRule = /^(pattern|format|allOf|(min|max)(Length|Items|imum)|exclusiveM..imum|multipleOf)$/;
  return Object.fromEntries(Object.entries(json).filter(([key]) => !isRule.test(key)));
}

/** The checks of a library other than Zod, as checks of the whole value. */
function otherChecks(schema: Foreign): object {
  const { vendor, jsonSchema } = schema["~standard"];
  if (vendor === "arktype") return { [KEYWORD]: arkChecks((schema as { json?: unknown }).json, "") };
  try {
    jsonSchema?.input({ target: "draft-07" });
    return {};
  } catch {
    // Unless it is told to leave them out, a library throws for the checks that it cannot write.
    return { [KEYWORD]: [identityOf(schema)] };
  }
}

/** ArkType's own JSON names each function by its identity. */
function arkChecks(node: unknown, place: string): string[] {
  if (Array.isArray(node))
    return node.flatMap((it, at) =>
      arkChecks(it, `${place}/${isRecord(it) && "key" in it ? it["key"] : at}`),
    );
  if (!isRecord(node)) return [];
  return Object.entries(node).flatMap(([key, part]) =>
    /^(morphs|predicate)$/.test(key) ? [`${place} ${JSON.stringify(part)}`] : arkChecks(part, place),
  );
}
