/**
 * Running the WebAssembly build: the other half of `bindings/wasm`, whose `imports.rs` describes each of `host`.
 *
 * The build is one program in several modules. The first has the memory, the table of functions and the stack pointer.
 * Each further one adds its functions and data to those, so that a handle is good in all of them.
 */

import { platform } from "#platform";

import { messageOf } from "../values.js";
import { Memory } from "./memory.js";

/** A compiled module. */
export type Code = object;

type Operation = (...args: unknown[]) => unknown;
/** It takes the slot of the first argument, and says whether the last slot has its answer or an exception's message. */
type Exported = (first: number) => number;

/** What the first module exports beside its operations. */
interface Shared {
  readonly $memory: { readonly buffer: ArrayBuffer };
  readonly $table: { get(index: number): unknown };
  readonly $stack: { value: number };
  readonly $start: () => void;
  readonly $recover: () => void;
  readonly $free: (address: number) => void;
}

declare const WebAssembly: {
  Instance: new (code: Code, imports: object) => { readonly exports: object };
};

/** The slot of the function that `keep_server` keeps. */
const SERVER = 0;
/** So many arguments take 128 KiB of the engine's stack, which is what `has_room` promises. */
const STACK_PROBE = 16 << 10;
/** A call from within this many callbacks may be part of a runaway recursion, and so first looks for room. */
const FEW_CALLBACKS = 4;

class Handle {
  constructor(readonly address: number) {}
}

const slots: unknown[] = [undefined];
/** The first slot that is not in use. */
let top = 1;
let shared: Shared;
let memory: Memory;
let handles: FinalizationRegistry<number>;
let padding: undefined[] | undefined;
/** How many callbacks are under way, and the stack pointer from which a call starts now. */
let callbacks = 0;
let stackAtEntry = 0;
/** Whether a call has been cut short since `recover` last ran. */
let wasCutShort = false;

function push(value: unknown): number {
  slots[top] = value;
  return top++;
}

/** The engine checks that the arguments of a call fit on its stack. */
function hasRoom(): boolean {
  try {
    Reflect.apply(Boolean, undefined, (padding ??= Array.from({ length: STACK_PROBE })));
    return true;
  } catch {
    return false;
  }
}

function tooDeep(): never {
  const message = "the schema or the value nests deeper than the call stack of WebAssembly allows";
  throw Object.assign(new RangeError(message), { code: "limit" });
}

function outOfMemory(): never {
  const message =
    "the memory of WebAssembly is full. Dead schemas and streams are freed only between turns of the event loop";
  throw Object.assign(new RangeError(message), { code: "limit" });
}

/** It is put off until the module next runs, because the stack may be full when a call is cut short. */
function recover(): void {
  shared.$stack.value = stackAtEntry;
  shared.$recover();
  wasCutShort = false;
}

function callBack(slot: number): number {
  const [at, outerStack] = [top - 1, stackAtEntry];
  stackAtEntry = shared.$stack.value;
  callbacks++;
  try {
    try {
      slots[at] = (slots[slot] as Operation)(slots[at]);
    } catch {
      slots[at] = undefined;
    }
    if (wasCutShort) recover();
  } finally {
    callbacks--;
    stackAtEntry = outerStack;
  }
  return at;
}

const host = {
  is_absent: (slot: number) => slots[slot] === undefined || slots[slot] === null,
  number(slot: number): number {
    const value = slots[slot];
    return typeof value === "number" || typeof value === "boolean" ? Number(value) : NaN;
  },
  address(slot: number): number {
    const value = slots[slot];
    return value instanceof Handle ? value.address : 0;
  },
  length: (slot: number) => (slots[slot] as { length?: number } | null | undefined)?.length ?? -1,
  item: (slot: number, index: number) => push((slots[slot] as unknown[])[index]),
  copy: (slot: number, address: number, room: number, isLossy: number) =>
    memory.write(slots[slot], address, room >>> 0, isLossy !== 0),

  push_undefined: () => push(undefined),
  push_null: () => push(null),
  push_boolean: (value: number) => push(value !== 0),
  push_number: push,
  push_text: (address: number, length: number) => push(memory.text(address, length)),
  push_bytes: (address: number, length: number) => push(memory.part(address, length).slice()),
  push_handle(address: number): void {
    const handle = new Handle(address);
    handles.register(handle, address);
    push(handle);
  },
  push_array(count: number): void {
    const items = slots.slice(top - count, top);
    slots.fill(undefined, top - count, top);
    top -= count;
    push(items);
  },
  pop: () => void (slots[--top] = undefined),

  call: callBack,
  keep_server(slot: number): number {
    slots[SERVER] = slots[slot];
    return SERVER;
  },
  variable(): number {
    // Edge runtimes have `process.env` too, and nothing else of `process`.
    slots[top - 1] = (globalThis as Partial<typeof globalThis>).process?.env?.[slots[top - 1] as string];
    return top - 1;
  },
  read_file(): number {
    try {
      slots[top - 1] = platform.readFile(slots[top - 1] as string);
    } catch (error) {
      slots[top - 1] = [messageOf(error)];
    }
    return top - 1;
  },

  has_room: hasRoom,
  too_deep: tooDeep,
  out_of_memory: outOfMemory,
  panicked(): never {
    throw new Error(`callpact failed on an internal fault: ${String(slots[top - 1])}`);
  },
};

function operationOf(exported: Exported): Operation {
  return (a, b, c, d, e, f, g) => {
    if (callbacks >= FEW_CALLBACKS && !hasRoom()) tooDeep();
    if (wasCutShort) recover();
    const first = top;
    slots[first] = a;
    slots[first + 1] = b;
    slots[first + 2] = c;
    slots[first + 3] = d;
    slots[first + 4] = e;
    slots[first + 5] = f;
    slots[first + 6] = g;
    top = first + 7;
    let isAnswer: number;
    let result: unknown;
    try {
      isAnswer = exported(first);
      result = slots[top - 1];
    } catch (error) {
      wasCutShort = true;
      throw error;
    } finally {
      while (top > first) slots[--top] = undefined;
    }
    if (isAnswer) return result;
    throw new Error(result as string);
  };
}

function start(code: Code): object {
  if (typeof FinalizationRegistry === "undefined") {
    throw new Error(
      "callpact needs FinalizationRegistry to free memory; in a Cloudflare Worker, set a compatibility date " +
        "of 2025-05-05 or later, or the flag `enable_weak_ref`",
    );
  }
  shared = new WebAssembly.Instance(code, { host }).exports as Shared;
  memory = new Memory(shared.$memory);
  stackAtEntry = shared.$stack.value;
  handles = new FinalizationRegistry((address) => {
    if (wasCutShort) recover();
    shared.$free(address);
  });
  shared.$start();
  return shared;
}

/** A further module names each function of the first that it calls by its place in the table. */
function extend(code: Code): object {
  const functions = new Proxy({}, { get: (_, index) => shared.$table.get(Number(index)) });
  return new WebAssembly.Instance(code, { host, shared, functions }).exports;
}

/** The operations of a module. The first to be given must be that of `schemas`. */
export function instantiate(code: Code): Record<string, Operation> {
  const exports = Object.entries(shared === undefined ? start(code) : extend(code));
  const operations = exports.filter(([name]) => !name.startsWith("$"));
  return Object.fromEntries(operations.map(([name, it]) => [name, operationOf(it as Exported)]));
}
