/** The operations of `../../../operations/diff.rs`. */

import { compile } from "#code/diff";

import type { Handle, Held, Options } from "../native.js";
import { operationsOf, translating } from "./load.js";

interface Operations {
  diff(before: Handle, after: Handle, options: Options, server: Held<"server">, served: number): string;
  diffTools(before: string, after: string, options: Options): string;
  snapshot(list: string): string;
}

export const native = translating(operationsOf<Operations>("diff", compile));
