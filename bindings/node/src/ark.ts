/** callpact under the names that ArkType exports, so that only the import changes. */

import { type } from "./type.js";

export * from "./index.js";
export { TypeErrors as ArkErrors, TypeFault as ArkError } from "./errors.js";
export { DefinitionError as ParseError } from "./faults.js";
export type { Context as Traversal } from "./callback.js";

export const { declare, define, fn, generic, keywords } = type;
