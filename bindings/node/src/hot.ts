/** The hot tier: the code that `callpact-host/src/js/hot` generates, and the helpers that it calls. */

import { functionOf } from "#generated";

import { callbackIn, type Hosts, invoke } from "./callback.js";
import { TypeErrors } from "./errors.js";
import { stringify } from "./json.js";
import { bare, type Handle } from "./native.js";
import { bridge, type Entry, Session } from "./session.js";
import { read } from "./tape.js";
import { isRecord, put, StandIns } from "./values.js";

/** What generated code gives for a value that fails. */
export const FAILED: unique symbol = Symbol("failed");
const BAIL = Symbol("ask the interpreter");

/** Gives the output or the errors. If it is `quiet`, it may give {@link FAILED} in place of errors. */
export type Run = (value: unknown, quiet?: boolean) => unknown;

/** The path so far, with the callbacks that have run. */
type Trail = (string | number)[] & { journal: Entry[] };

function bail(): never {
  throw BAIL;
}

/** A copy whose prototype is `Object.prototype`. */
function flatten(record: object): object {
  const copy = plain({ ...record });
  return Object.getOwnPropertyNames(record).length === Object.keys(copy).length ? copy : bail();
}

/** The interpreter's outputs have no symbol keys. */
function plain(copy: object): object {
  for (const key of Object.getOwnPropertySymbols(copy)) Reflect.deleteProperty(copy, key);
  return copy;
}

function own(value: unknown, key: string): unknown {
  return typeof value === "object" && value !== null && Object.hasOwn(value, key)
    ? Reflect.get(value, key)
    : undefined;
}

function count(text: string): number {
  let points = 0;
  for (let at = 0; at < text.length; at += (text.codePointAt(at) as number) > 0xffff ? 2 : 1) points++;
  return points;
}

/** Whether no two items are equal. Only scalars are compared here. */
function distinct(items: readonly unknown[]): boolean {
  const seen = new Set<unknown>();
  for (const item of items) {
    if (item !== null && typeof item !== "string" && typeof item !== "boolean" && !Number.isFinite(item))
      bail();
    seen.add(item);
  }
  return seen.size === items.length;
}

type Check = (value: unknown, depth: number, trail?: Trail) => unknown;
type Memo = WeakMap<object, { check: Check; depth: number; outcome: unknown }[]>;

/** Runs `check` once for each object, however many branches of a union lead to it. */
function recall(memo: Memo, check: Check, value: unknown, depth: number, trail?: Trail): unknown {
  if (typeof value !== "object" || value === null) return check(value, depth, trail);
  const earlier = memo.get(value)?.find((it) => it.check === check && it.depth === depth);
  if (earlier) return earlier.outcome;
  const outcome = check(value, depth, trail);
  memo.set(value, [...(memo.get(value) ?? []), { check, depth, outcome }]);
  return outcome;
}

const SHARED = {
  F: FAILED,
  MARK: Symbol("on no object"),
  begin: (): Trail => Object.assign([], { journal: [] }),
  assemble: read,
  bail,
  count,
  distinct,
  flatten,
  isRecord,
  own,
  plain,
  put,
  recall,
};

/** A page reports each attempt that its security policy forbids, so only one is made. */
let mayGenerate = true;

/** The hot tier of a schema, unless the core has none for it or the runtime forbids generated code. */
export function compile(
  handle: Handle,
  hosts: Hosts,
  interpret: (value: unknown, journal?: readonly Entry[]) => unknown,
): Run | undefined {
  if (!mayGenerate) return undefined;
  const code = bare.generate(handle);
  const helpers = {
    ...SHARED,
    interpret: (value: unknown, trail?: Trail) => interpret(value, trail?.journal),
    test: (key: number | string) => callbackIn(hosts, key).run,
    allowsText: (node: number, text: string) =>
      bare.allowsText(handle, node, text.isWellFormed() ? text : new StandIns().mask(text)) ?? bail(),
    allowsNumber: (node: number, number: number) =>
      bare.allowsNumber(handle, node, stringify(number)) ?? bail(),

    ask(node: number, value: unknown, depth: number, step?: number): unknown {
      const session = new Session(hosts);
      const answer = session.run(() =>
        bare.checkNode(handle, node, depth, session.start(value), bridge, step),
      );
      const output = answer === null ? value : session.result(answer);
      if (answer === null || !(output instanceof TypeErrors)) return output;
      return output[0]?.code === "limit" ? bail() : FAILED;
    },

    call(key: number | string, value: unknown, trail: Trail): unknown {
      const path = [...trail];
      const reply = invoke(callbackIn(hosts, key), value, path);
      trail.journal.push({ key, path, value, reply });
      if (reply === "pass") return value;
      if ("thrown" in reply) bail();
      return "output" in reply ? reply.output : FAILED;
    },
  };
  try {
    return code === null ? undefined : (functionOf("helpers", code)(helpers) as Run);
  } catch (error) {
    if (error instanceof EvalError) mayGenerate = false;
    if (error instanceof EvalError || error instanceof RangeError) return undefined;
    throw error;
  }
}
