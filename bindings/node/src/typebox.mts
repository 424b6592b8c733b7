export * from "./typebox.js";
