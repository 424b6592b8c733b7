/** callpact under the names that ArkType exports, so that only the import changes. */

import { generics } from "./aliases.js";
import type { Generic as GenericSchema } from "./generic.js";
import type { NoAliases } from "./infer/definition.js";
import { programOf } from "./program.js";
import type { Type as Schema } from "./surface.js";
import { type } from "./type.js";

export * from "./index.js";
export { TypeErrors as ArkErrors, TypeFault as ArkError } from "./errors.js";
export { DefinitionError as ParseError } from "./faults.js";
export { Context as Traversal } from "./callback.js";

export const declare: typeof type.declare = type.declare;
export const define: typeof type.define = type.define;
export const fn: typeof type.fn = type.fn;
export const generic: typeof type.generic = type.generic;
export const keywords: typeof type.keywords = type.keywords;

export type Type<O = unknown, I = O, $ = NoAliases> = Schema<O, I, $>;
/** For `value instanceof Type`. */
export const Type = {
  [Symbol.hasInstance]: (value: unknown): value is Schema => programOf(value) !== undefined,
};

export type Generic<Names, Body, $> = GenericSchema<Names, Body, $>;
/** For `value instanceof Generic`. */
export const Generic = {
  [Symbol.hasInstance]: (value: unknown): boolean => generics.has(value as object),
};
