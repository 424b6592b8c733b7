/** The operations of `../../../operations/compared.rs`. */

import { compile } from "#code/compared";

import type { Handle } from "../native.js";
import { operationsOf, translating } from "./load.js";

interface Operations {
  comparedSide(schema: Handle, functions: string): Handle;
}

export const native = translating(operationsOf<Operations>("compared", compile));
