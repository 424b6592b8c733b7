/** Builders in the style of Zod 4, which make ordinary callpact schemas. Zod itself is not loaded. */

export * from "./builders/z.js";
export * as z from "./builders/z.js";
