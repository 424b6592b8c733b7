/** The operations of `../../../operations/printing.rs`. */

import { compile } from "#code/printing";

import type { Held } from "../native.js";
import { operationsOf, translating } from "./load.js";

interface Operations {
  masked(mask: Held<"mask">, outcome: string, version?: number): string;
}

export const native = translating(operationsOf<Operations>("printing", compile));
