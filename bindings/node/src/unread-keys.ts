/**
 * Finding the keys that a `preprocess` loses.
 *
 * A key that is missing from the result may have been read, as an old name is, or ignored, as a misspelt one is. No
 * schema tells which, so the function is run again without the key, and with another value in it. The key has been
 * read if either changes the result. That says nothing of the same key in another item of an array, so each item needs
 * its own evidence.
 */

import { isDeepEqual } from "./deep-equal.js";
import type { Path } from "./errors.js";
import { isRecord, put } from "./values.js";

/** A schema's output for a value, or the places of the `faults` for which it refuses the value. */
interface Attempted {
  readonly data?: unknown;
  readonly faults?: readonly Path[];
}

/** Runs a schema on a value that it may change. */
export type Attempt = (value: unknown) => Attempted;

/** How many keys are tried, alone or in all items at once. Any further ones count as unread, which loses nothing. */
const MOST_TRIED_KEYS = 128;
/** callpact's own schemas list only their first 100 faults, so items that showed nothing are tried again in batches. */
const BATCH_ITEMS = 64;
/** Nothing has limited the depth of JSON text in a string. A part that lies deeper is tried as a whole. */
const MOST_LEVELS = 128;
const ABSENT = Symbol("absent");

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return Array.isArray(value) || isRecord(value);
}

/** The object or array that `value` holds as JSON text, which a function may decode for itself. */
function decoded(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return undefined;
  try {
    return JSON.parse(value);
  } catch {
    return undefined;
  }
}

/** The keys of `sent`, at any depth and also in JSON text, that `output` lacks. */
export function missingKeys(sent: unknown, output: unknown, depth = 0): Path[] {
  const input = output === undefined || isContainer(output) ? (decoded(sent) ?? sent) : sent;
  if (!isContainer(input)) return [];
  if (depth > MOST_LEVELS) return [[]];
  return Object.entries(input).flatMap(([key, member]) => {
    const isKept = isContainer(output) && Object.hasOwn(output, key);
    const step = Array.isArray(input) ? Number(key) : key;
    const kept = isKept ? output[key] : undefined;
    const below = missingKeys(member, kept, depth + 1).map((path) => [step, ...path]);
    return isKept || Array.isArray(input) ? below : [[step], ...below];
  });
}

function grouped<Name>(paths: readonly Path[], nameOf: (path: Path) => Name): Map<Name, Path[]> {
  const groups = new Map<Name, Path[]>();
  for (const path of paths) {
    const name = nameOf(path);
    const group = groups.get(name) ?? [];
    group.push(path);
    groups.set(name, group);
  }
  return groups;
}

type Change = (member: unknown) => unknown;

/** A copy of `value` in which `change` has replaced the member at each of `paths`, if there is one. */
function changed(value: unknown, paths: readonly Path[], change: Change, depth = 0): unknown {
  if (paths.some((path) => path.length === depth)) return change(value);
  const inner = decoded(value);
  if (inner !== undefined) return JSON.stringify(changed(inner, paths, change, depth));
  if (!isContainer(value)) return value;
  const copy = Array.isArray(value) ? [...value] : { ...value };
  for (const [key, below] of grouped(paths, (path) => String(path[depth]))) {
    if (!Object.hasOwn(value, key)) continue;
    const member = changed(value[key], below, change, depth + 1);
    if (member === ABSENT) Reflect.deleteProperty(copy, key);
    else put(copy, key, member);
  }
  return copy;
}

function absent(): unknown {
  return ABSENT;
}

/** It keeps the type where it can, since a function may treat all members alike, as by trimming them. */
function another(member: unknown): unknown {
  if (typeof member === "boolean") return !member;
  if (typeof member === "number") return member + 1;
  return typeof member === "string" ? `${member}1` : "1";
}

/** Whether `tried` differs in a part that is the same `before` and `after` it, which a clock's time is not. */
function differs(before: unknown, tried: unknown, after: unknown): boolean {
  if (isDeepEqual(before, after)) return !isDeepEqual(before, tried);
  if (!isContainer(before) || !isContainer(tried) || !isContainer(after)) return false;
  return Object.keys({ ...before, ...tried }).some((key) => differs(before[key], tried[key], after[key]));
}

/** The smallest parts of `tried` that are not as they were `before`, each with the name of its place. */
function differences(before: unknown, tried: unknown, place = ""): [string, unknown][] {
  if (isDeepEqual(before, tried)) return [];
  const below =
    isContainer(before) && isContainer(tried)
      ? Object.keys({ ...before, ...tried }).flatMap((key) =>
          differences(before[key], tried[key], place + JSON.stringify(key)),
        )
      : [];
  return below.length > 0 ? below : [[place, tried]];
}

/**
 * Those of `paths`, which are one key in many items, that each have an effect of their own when `probe` changes them.
 *
 * For each bit of an item's number, the items that have the bit are changed in one run and the others in a second. A
 * place in the result that depends on one item reacts in just one run of each pair, and always in the same way, so its
 * reactions spell that item's number, wherever the function has moved the item. A place that follows several items, or
 * a clock, reacts in both runs of some pair or in neither, and is evidence for no item.
 */
function tracedKeys(
  paths: readonly Path[],
  before: unknown,
  probe: (paths: readonly Path[]) => Attempted | undefined,
): Path[] {
  let traces: Map<string, { item: number; effect: unknown }> | undefined;
  // No item has the first bit, so a key that all items ignore costs one pair of runs.
  for (let bit = 2 ** Math.ceil(Math.log2(paths.length)); bit >= 1; bit /= 2) {
    const clear = probe(paths.filter((_, item) => (item & bit) === 0));
    const set = probe(paths.filter((_, item) => (item & bit) !== 0));
    if (!clear || !set) return [];
    // A refusal hides the output, so the two runs can then be compared only by their faults.
    const effectsOf = ({ data, faults = [] }: Attempted) =>
      new Map<string, unknown>(
        clear.faults || set.faults
          ? faults.map((path) => [JSON.stringify(path.map(String)), "refused"])
          : differences(before, data),
      );
    const [ofClear, ofSet] = [effectsOf(clear), effectsOf(set)];
    traces ??= new Map(Array.from(ofClear, ([place, effect]) => [place, { item: 0, effect }]));
    for (const [place, trace] of traces) {
      const isSet = ofSet.has(place);
      const effect = (isSet ? ofSet : ofClear).get(place);
      if (isSet === ofClear.has(place) || !isDeepEqual(effect, trace.effect)) traces.delete(place);
      else if (isSet) trace.item += bit;
    }
    if (traces.size === 0) return [];
  }
  const items = new Set(Array.from(traces?.values() ?? [], (trace) => trace.item));
  return paths.filter((_, item) => items.has(item));
}

/** Those of the `keys` of `value` that are not shown to have an effect on what `attempt` makes of it. */
export function unreadKeys(attempt: Attempt, value: unknown, keys: readonly Path[]): readonly Path[] {
  const run = (input: unknown) => {
    try {
      return attempt(structuredClone(input));
    } catch {
      return undefined;
    }
  };
  const before = keys.length > 0 ? run(value) : undefined;
  if (!before || before.faults) return keys;
  const probe = (paths: readonly Path[], change: Change) => run(changed(value, paths, change));
  const isRead = (path: Path) => {
    const [without, altered, after] = [probe([path], absent), probe([path], another), run(value)];
    if (!without || without.faults || altered?.faults) return true;
    if (!after || after.faults) return false;
    return [without, altered].some((tried) => tried && differs(before.data, tried.data, after.data));
  };
  const read = new Set<Path>();
  const unread = (paths: readonly Path[]) => paths.filter((path) => !read.has(path));
  const patternOf = (path: Path) => JSON.stringify(path.map((step) => (typeof step === "number" ? 0 : step)));
  let tries = MOST_TRIED_KEYS;
  const tracesAll = (items: readonly Path[]) => {
    if (tries === 0) return false;
    tries -= 1;
    for (const change of [another, absent]) {
      for (const path of tracedKeys(items, before.data, (paths) => probe(paths, change))) read.add(path);
      if (unread(items).length === 0) return true;
    }
    return false;
  };
  for (const group of grouped(keys, patternOf).values()) {
    try {
      if (keys.length > MOST_TRIED_KEYS && group.length > 1 && !tracesAll(group)) {
        const left = unread(group);
        for (let at = 0; at + 1 < left.length; at += BATCH_ITEMS)
          if (!tracesAll(left.slice(at, at + BATCH_ITEMS))) break;
      }
      const rest = unread(group);
      if (rest.length > tries) continue;
      tries -= rest.length;
      for (const path of rest.filter(isRead)) read.add(path);
    } catch {
      // JSON text that is too deep to write again leaves its keys unread.
    }
  }
  return unread(keys);
}
