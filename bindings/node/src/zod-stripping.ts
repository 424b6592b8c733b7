/** Finding the keys of a value that Zod would strip with no report. */

import type { Path } from "./errors.js";
import { unreadKeys } from "./unread-keys.js";
import { isRecord } from "./values.js";
import { attemptOf, definitionOf, innerOf, isPreprocess, passesKeysOn, type ZodSchema } from "./zod-tree.js";

const NONE: readonly Path[] = [];
const SCALARS = ["string", "number", "boolean", "null", "enum"];

/** The keys that an object must have, and the values that it allows under each of its tags. */
interface Signs {
  readonly required: readonly string[];
  readonly tags: readonly (readonly [key: string, values: ReadonlySet<unknown>])[];
}

function signsOf(shape: Readonly<Record<string, ZodSchema>>): Signs {
  const required: string[] = [];
  const tags: [string, ReadonlySet<unknown>][] = [];
  for (const [key, part] of Object.entries(shape)) {
    const { optin, values, def } = part["_zod"];
    const isTag = values !== undefined && ["literal", "enum"].includes(def.type);
    const needsValue = isTag
      ? !values.has(undefined)
      : !def.coerce && ["string", "number", "boolean", "object", "array"].includes(def.type);
    if (isTag) tags.push([key, values]);
    if (needsValue && optin === undefined) required.push(key);
  }
  return { required, tags };
}

/** Whether `rival` is known to leave alone each value that has only the keys which `meant` declares. */
function leavesAlone(rival: ZodSchema, meant: ZodSchema): boolean {
  const [ofRival, ofMeant] = [definitionOf(rival), definitionOf(meant)];
  if (ofRival.type === "array") return ofMeant.type === "object";
  if (ofMeant.type === "array") return ofRival.type === "object";
  const { shape, catchall } = ofMeant;
  if (!ofRival.shape || !shape) return false;
  const [wanted, given] = [signsOf(ofRival.shape), signsOf(shape)];
  const isClosed = catchall === undefined || definitionOf(catchall).type === "never";
  if (isClosed && wanted.required.some((key) => !Object.hasOwn(shape, key))) return true;
  const sent = new Map(given.tags.filter(([key]) => given.required.includes(key)));
  return wanted.tags.some(
    ([key, values]) => sent.has(key) && ![...values].some((it) => sent.get(key)?.has(it)),
  );
}

/** Comparing the options of a union takes time for each pair of them. */
const MOST_COMPARED_OPTIONS = 32;

/** Whether tags or required keys keep Zod from reading a value by another of `options` than the one that it fits. */
export function areExclusive(options: readonly ZodSchema[]): boolean {
  if (options.length > MOST_COMPARED_OPTIONS) return false;
  return options.every((meant) => options.every((rival) => rival === meant || leavesAlone(rival, meant)));
}

/** Whether any object in JSON data has the key `__proto__`. This is far quicker than {@link strippedKeys}. */
export function hasProtoKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasProtoKey);
  const members = value as Record<string, unknown>;
  for (const key in members) {
    if (!Object.prototype.hasOwnProperty.call(members, key)) continue;
    if (key === "__proto__" || hasProtoKey(members[key])) return true;
  }
  return false;
}

/** What has been found where several parts read one value. Without it, nested unions would double the work at each level. */
type Known = Map<Part, Map<object, readonly Path[]>>;
type Search = (value: object, known: Known) => readonly Path[];

/** One part of a Zod schema. Its tree is read once, when the first value reaches it, since it may have no end. */
class Part {
  private readonly preprocesses: boolean;
  private search: Search | undefined = undefined;
  private signs: Signs | boolean | undefined = undefined;

  constructor(private readonly schema: ZodSchema) {
    this.preprocesses = isPreprocess(schema);
  }

  stripped(value: unknown, known: Known): readonly Path[] {
    if (this.preprocesses) return this.strippedAfterFunction(value, known);
    if (typeof value !== "object" || value === null) return NONE;
    return (this.search ??= this.newSearch())(value, known);
  }

  private strippedAfterFunction(value: unknown, known: Known): readonly Path[] {
    const { in: first, out } = definitionOf(this.schema);
    // The function may change its argument, and may make an object of a string.
    const stripped = out ? partOf(out).stripped(first?.safeParse(structuredClone(value)).data, known) : NONE;
    return unreadKeys(attemptOf(this.schema), value, stripped);
  }

  /** False where an object's tags or required keys rule the value out, which needs no callback to tell. */
  mayTake(value: object): boolean {
    if (this.signs === undefined) {
      const { shape, type } = definitionOf(this.schema);
      this.signs = shape ? signsOf(shape) : !SCALARS.includes(type);
    }
    if (typeof this.signs === "boolean") return this.signs;
    for (const [key, values] of this.signs.tags)
      if (Object.hasOwn(value, key) && !values.has((value as Record<string, unknown>)[key])) return false;
    for (const key of this.signs.required) if (!Object.hasOwn(value, key)) return false;
    return true;
  }

  takes(value: unknown): boolean {
    try {
      return !this.schema.safeParse(value).error;
    } catch {
      // It is asynchronous, and may well pass.
      return true;
    }
  }

  private once(value: object, known: Known, search: Search): readonly Path[] {
    const found = known.get(this) ?? new Map<object, readonly Path[]>();
    known.set(this, found);
    if (!found.has(value)) found.set(value, search(value, known));
    return found.get(value) ?? NONE;
  }

  private newSearch(): Search {
    const { options, left, right, in: first, out } = definitionOf(this.schema);
    if (options) return this.unionSearch(options.map(partOf));
    if (left && right) return this.searchOfBoth(left, right, inBoth);
    if (first && out && passesKeysOn(first)) return this.searchOfBoth(first, out, (a, b) => [...a, ...b]);
    const inner = innerOf(this.schema);
    if (!inner) return containerSearch(this.schema);
    const part = partOf(inner);
    return (value, known) => part.stripped(value, known);
  }

  private searchOfBoth(first: ZodSchema, second: ZodSchema, join: typeof inBoth): Search {
    const [a, b] = [partOf(first), partOf(second)];
    const search: Search = (value, known) => join(a.stripped(value, known), b.stripped(value, known));
    return (value, known) => this.once(value, known, search);
  }

  /** The callbacks of the options run only if the choice between them decides what is stripped. */
  private unionSearch(options: readonly Part[]): Search {
    const amongRivals: Search = (value, known) => {
      const rivals = options.filter((option) => option.mayTake(value));
      const stripped = rivals.map((option) => option.stripped(value, known));
      if (stripped.every((paths) => paths.length === 0)) return NONE;
      return stripped[rivals.findIndex((option) => option.takes(value))] ?? NONE;
    };
    return (value, known) => {
      let only: Part | undefined;
      for (const option of options) {
        if (!option.mayTake(value)) continue;
        if (only) return this.once(value, known, amongRivals);
        only = option;
      }
      return only ? only.stripped(value, known) : NONE;
    };
  }
}

const startsWith = (path: Path, start: Path) => start.every((key, at) => path[at] === key);

/** What an intersection strips, of what each of its sides does. */
function inBoth(a: readonly Path[], b: readonly Path[]): readonly Path[] {
  const isIn = (others: readonly Path[]) => (path: Path) => others.some((it) => startsWith(path, it));
  return [...a.filter(isIn(b)), ...b.filter(isIn(a))];
}

/** `found` with the `paths` that were found under `key`. The list is made only when there is something to put in it. */
function withPaths(
  found: Path[] | undefined,
  key: string | number,
  paths: readonly Path[],
): Path[] | undefined {
  if (paths.length === 0) return found;
  const all = found ?? [];
  for (const path of paths) all.push([key, ...path]);
  return all;
}

const WHOLE: readonly Path[] = [[]];

function containerSearch(schema: ZodSchema): Search {
  const { shape, catchall, valueType, element, items = [], rest } = definitionOf(schema);
  const declared = new Map(Object.entries(shape ?? {}).map(([key, part]) => [key, partOf(part)]));
  const [otherMember, otherItem] = [catchall ?? valueType, element ?? rest].map((it) => it && partOf(it));
  const firstItems = items.map(partOf);
  return (value, known) => {
    let found: Path[] | undefined;
    if (Array.isArray(value)) {
      for (let at = 0; at < value.length; at++) {
        const part = at < firstItems.length ? firstItems[at] : otherItem;
        if (part) found = withPaths(found, at, part.stripped(value[at], known));
      }
    } else if ((shape ?? valueType) && isRecord(value)) {
      for (const key in value) {
        if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
        // Zod leaves `__proto__` out of a record, and out of an object that keeps other keys.
        const part = key === "__proto__" ? undefined : (declared.get(key) ?? otherMember);
        found = withPaths(found, key, part ? part.stripped(value[key], known) : WHOLE);
      }
    }
    return found ?? NONE;
  };
}

const parts = new WeakMap<ZodSchema, Part>();

function partOf(schema: ZodSchema): Part {
  let part = parts.get(schema);
  if (part === undefined) parts.set(schema, (part = new Part(schema)));
  return part;
}

/** The keys of `value` that Zod would strip. */
export function strippedKeys(schema: ZodSchema, value: unknown): readonly Path[] {
  return partOf(schema).stripped(value, new Map());
}
