export * from "./zod.js";
