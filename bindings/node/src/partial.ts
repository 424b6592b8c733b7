/** The part of a value that has arrived, put together from the changes that the core reports. */

import type { Path } from "./errors.js";
import { concealedPartial } from "./inspect.js";
import type { Json } from "./json.js";
import { read } from "./tape.js";
import { put } from "./values.js";

/** `T` while it arrives: any member may be missing, and any string may be the start of a longer one. */
export type DeepPartial<T> = T extends string
  ? string
  : T extends readonly (infer Item)[]
    ? readonly DeepPartial<Item>[]
    : T extends Date
      ? string
      : T extends object
        ? { readonly [Key in keyof T]?: DeepPartial<T[Key]> }
        : T;

/** The part of an answer that has arrived. It is for display: it is unchecked, and may yet be refused. */
export interface Unchecked<T> {
  readonly unchecked: DeepPartial<T>;
}

/** The part of a value that has arrived. It is for display: it is unchecked, and may yet be refused. */
export interface PartialValue<T = unknown> {
  readonly partial: unknown extends T ? Json : DeepPartial<T>;
}

/** A call that has started. It is for display. */
export type PartialCall = { id: string | null; name: string; partial?: Json };

export type PartialChange =
  | { readonly restart: true }
  | { readonly path: Path; readonly set: unknown }
  | { readonly path: Path; readonly append: string };

type Container = Record<string | number, unknown>;

/**
 * `previous` after `changes`. It stays as it is, and shares each part that did not change, so a program can keep every
 * value and compare parts by identity. Only the containers on the way to a change are copied, each once.
 */
export function changed(previous: unknown, changes: readonly PartialChange[]): unknown {
  const top: Container = { root: previous };
  // A value grows only at its end, so no change comes back to a container that an earlier one has left.
  const copies: unknown[] = [];
  for (const change of changes) {
    if ("restart" in change) {
      top["root"] = undefined;
      continue;
    }
    let parent = top;
    let key: string | number = "root";
    for (let depth = 0; depth < change.path.length; depth++) {
      const child = parent[key];
      if (child !== copies[depth]) {
        copies[depth] = Array.isArray(child) ? child.slice() : copyOf(child as Container);
        set(parent, key, copies[depth]);
      }
      parent = copies[depth] as Container;
      key = change.path[depth] as string | number;
    }
    set(parent, key, "append" in change ? (parent[key] as string) + change.append : change.set);
  }
  return top["root"];
}

/** From this many members on, V8 spreads an object several times as slowly as it fills one that has no prototype. */
const WIDE = 24;

function copyOf(object: Container): Container {
  const keys = Object.keys(object);
  if (keys.length < WIDE) return { ...object };
  // With no prototype, `__proto__` is a key like any other.
  const copy = Object.create(null) as Container;
  for (const key of keys) copy[key] = object[key];
  return Object.setPrototypeOf(copy, Object.prototype) as Container;
}

function set(parent: Container, key: string | number, value: unknown): void {
  if (typeof key === "number") parent[key] = value;
  else put(parent, key, value);
}

/** `previous` after the changes on `tape`. With none, it is the very same object. */
export function nextValue<T>(
  previous: PartialValue<T> | undefined,
  tape: string | null,
  hasSecrets: boolean,
): PartialValue<T> | undefined {
  if (tape === null) return previous;
  const partial = changed(previous?.partial, read(tape));
  return partial === undefined ? undefined : concealedPartial({ partial } as PartialValue<T>, hasSecrets);
}

interface CallChanges {
  readonly count: number;
  readonly changed: readonly (PartialCall & { position: number; changes: PartialChange[] })[];
}

/** Brings `calls` up to date with `tape`. A call that has not changed stays the very same object. */
export function updateCalls(calls: PartialCall[], tape: string, hasSecrets: boolean): void {
  const news = read<CallChanges>(tape);
  for (const { position, id, name, changes } of news.changed) {
    const partial = (changed(calls[position]?.partial, changes) ?? null) as Json;
    calls[position] = concealedPartial({ id, name, partial }, hasSecrets);
  }
  calls.length = news.count;
}
