/** The choice between the addon and the WebAssembly build, which is made once. */

import { compile as compileFirst } from "#code/schemas";
import { platform } from "#platform";

import { translated } from "../faults.js";
import { type Code, instantiate } from "../wasm/engine.js";

type Table = Record<string, unknown>;
type Operation = (...args: unknown[]) => unknown;

const found = platform.addon();
/** The addon, if this is Node and there is one for the platform. */
export const addon = typeof found === "string" ? undefined : found;

/** An object that has `valueOf` make each of its members when that is first read. */
function lazily<T>(valueOf: (name: string) => unknown): T {
  const get = (_: object, name: string) => Object.defineProperty(table, name, { value: valueOf(name) })[name];
  const table = Object.create(new Proxy({}, { get })) as Table;
  return table as T;
}

/** The operations of `schemas`, whose WebAssembly the other parts build on. */
export const first: object = addon ?? instantiate(compileFirst("schemas"));

/** The operations of another part. Its WebAssembly is compiled when the first of them is needed. */
export function operationsOf<T>(part: string, compile: (part: string) => Code): T {
  if (addon) return addon as T;
  let operations: Table | undefined;
  return lazily((name) => (operations ??= instantiate(compile(part)))[name]);
}

/** `operations`, whose exceptions are errors of the package's own classes. */
export function translating<T>(operations: T): T {
  return lazily((name) => {
    const call = (operations as Table)[name] as Operation;
    return (...args: unknown[]) => {
      try {
        return call(...args);
      } catch (error) {
        throw translated(error);
      }
    };
  });
}

/** Operations that the WebAssembly build lacks. `feature` names what they are for, in the error for their use. */
export function onlyInAddon<T>(feature: string): T {
  if (addon) return translating(addon as T);
  return lazily(() => () => {
    const message = `${feature} needs Node and callpact's native addon, but ${String(found)}`;
    throw Object.assign(new Error(message), { code: "needs_addon" });
  });
}
