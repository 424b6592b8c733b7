export * from "./ark.js";
