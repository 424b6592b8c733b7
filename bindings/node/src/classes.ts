/** What a definition needs to know of a class, or of one object, in order to tell it from others. */

import { numberOf } from "./values.js";

/** The classes that have a keyword of their own name. */
const BUILT_IN = "Date Function RegExp Error File FormData Map Set WeakMap WeakSet Promise".split(" ");

const prototypeOf = (keyword: string): unknown => Reflect.get(globalThis, keyword)?.prototype;

/** The keyword for the instances of the class that has this prototype, if there is one. */
export function keywordOf(prototype: unknown): string | undefined {
  return BUILT_IN.find((keyword) => prototype !== undefined && prototypeOf(keyword) === prototype);
}

/** `first` and each prototype above it, as `Callback::lineage` in `callpact-host` reads them. */
export function lineageOf(first: object): (string | number)[] {
  const lineage: (string | number)[] = [];
  for (let link: object | null = first; link !== null; link = Object.getPrototypeOf(link))
    lineage.push(keywordOf(link) ?? numberOf(link));
  return lineage;
}

/** The lineage of a class's instances. It is unknown if the class has its own test, or a keyword's class inherits from it. */
export function lineageOfInstances(constructor: object & { prototype?: unknown }): (string | number)[] {
  const { prototype } = constructor;
  const isOrdinary = Reflect.get(constructor, Symbol.hasInstance) === Function.prototype[Symbol.hasInstance];
  if (!isOrdinary || typeof prototype !== "object" || prototype === null) return [];
  const isAboveKeyword = BUILT_IN.some((it) =>
    Object.prototype.isPrototypeOf.call(prototype, prototypeOf(it) as object),
  );
  return isAboveKeyword ? [] : lineageOf(prototype);
}

export function isClass(value: object): boolean {
  return /^class[\s{]/.test(Function.prototype.toString.call(value));
}

const instanceTests = new WeakMap<object, (value: unknown) => boolean>();

/** The one function that tests for instances of a class, so that its uses are known to be the same. */
export function instanceTest(constructor: object): (value: unknown) => boolean {
  const test =
    instanceTests.get(constructor) ?? ((value: unknown) => value instanceof (constructor as typeof Object));
  instanceTests.set(constructor, test);
  return test;
}

/** Whether `instanceof` works with it, as it does not with an arrow function. */
export function hasInstances(constructor: object): boolean {
  if (Reflect.get(constructor, Symbol.hasInstance) !== Function.prototype[Symbol.hasInstance]) return true;
  try {
    instanceTest(constructor)({});
    return true;
  } catch {
    return false;
  }
}
