/** The part of an answer that has arrived, put together from the changes that the core reports. */

import type { Path } from "../errors.js";
import { put } from "../values.js";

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
  const copies = new Set<unknown>();
  for (const change of changes) {
    if ("restart" in change) {
      top["root"] = undefined;
      continue;
    }
    let [parent, key]: [Container, string | number] = [top, "root"];
    for (const step of change.path) {
      const child = parent[key];
      if (!copies.has(child)) {
        put(parent, String(key), Array.isArray(child) ? child.slice() : { ...(child as object) });
        copies.add(parent[key]);
      }
      [parent, key] = [parent[key] as Container, step];
    }
    put(parent, String(key), "append" in change ? `${parent[key] as string}${change.append}` : change.set);
  }
  return top["root"];
}
