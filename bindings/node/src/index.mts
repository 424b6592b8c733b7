// ES modules get the CommonJS build, so that a program which uses both has one copy of every class.
export * from "./index.js";
