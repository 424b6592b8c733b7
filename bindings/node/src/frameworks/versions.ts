/** Bringing a tool's stored arguments and results to the newest version of their contracts. */

import type { Migrated } from "../contract.js";

interface Migrating {
  migrate(value: unknown, route?: { readonly from?: number }): Migrated<unknown>;
}

/** A contract, or one with the version of the values that do not say it themselves. */
export type Versioned = Migrating | { readonly contract: Migrating; readonly from: number };

export function migrated(versioned: Versioned, value: unknown): Migrated<unknown> {
  if (!("contract" in versioned)) return versioned.migrate(value);
  return versioned.contract.migrate(value, { from: versioned.from });
}

/** The entry for a tool, whose name may be any text. */
export function entryFor<T>(entries: Readonly<Record<string, T>> | undefined, name: unknown): T | undefined {
  return entries && typeof name === "string" && Object.hasOwn(entries, name) ? entries[name] : undefined;
}
