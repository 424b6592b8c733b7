/** Telling a contract from a schema with no import of `contract.ts`, which brings the code for contracts into a bundle. */

import type { Contract } from "./contract.js";

/** What a guard and the ledger need of a contract. */
export const INNER: unique symbol = Symbol("callpact contract");

export function isContract(value: unknown): value is Contract {
  return typeof value === "object" && value !== null && INNER in value;
}
