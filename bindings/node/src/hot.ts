/** The hot tier: the code that `callpact-host/src/js/hot` generates, and the helpers that it calls. */

import { functionOf } from "#generated";

import { callbackIn, type CallbackResult, Context, type Hosts, replyOf } from "./callback.js";
import { type Shown, TypeErrors } from "./errors.js";
import { Finding, type Generated, MISSING, Reporter, UNDECLARED } from "./findings.js";
import { type Call, Trail } from "./journal.js";
import { stringify } from "./json.js";
import { bare, type Handle } from "./native.js";
import { bridge, Session } from "./session.js";
import { bail, count, hasSurrogate, isRecord, put, StandIns } from "./values.js";

/** What generated code gives for a value that fails. */
export const FAILED: unique symbol = Symbol("failed");

/** Gives the output, the errors, or {@link FAILED} if errors were not asked for. */
export type Run = (value: unknown) => unknown;

/** Whether it has an own key that is not enumerable. */
function hidesKeys(record: object): boolean {
  return Object.getOwnPropertyNames(record).length !== Object.keys(record).length;
}

/** A copy whose prototype is `Object.prototype`. */
function flatten(record: object): object {
  return hidesKeys(record) ? bail() : plain({ ...record });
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

/** Keeps the reply of a user's function for the interpreter, and gives the output or {@link FAILED}. */
function called(key: number | string, value: unknown, trail: Trail, reply: CallbackResult): unknown {
  const { root } = trail;
  root.lastCall = { key, trail, value, reply, previous: root.lastCall };
  if (typeof reply === "string") return value;
  if ("output" in reply) return reply.output;
  return "thrown" in reply ? bail() : FAILED;
}

const SHARED = {
  F: FAILED,
  MARK: Symbol("on no object"),
  MISSING,
  UNDECLARED,
  Finding,
  Trail,
  Context,
  replyOf,
  called,
  bail,
  count,
  distinct,
  flatten,
  hasSurrogate,
  hidesKeys,
  isRecord,
  own,
  plain,
  put,
  recall,
};

/** A page reports each attempt that its security policy forbids, so only one is made. */
let mayGenerate = true;

/**
 * The hot tier of a schema, unless the core has none for it or the runtime forbids generated code.
 *
 * @param interpret Serves the values that the code is not sure of. `lastCall` leads to the callbacks that have run.
 * @param shown How a value's errors print. Without it, the code makes none.
 */
export function compile(
  handle: Handle,
  hosts: Hosts,
  interpret: (value: unknown, lastCall?: Call) => unknown,
  shown?: Shown,
): Run | undefined {
  if (!mayGenerate) return undefined;
  const code = bare.generate(handle, shown !== undefined);
  const helpers = {
    interpret: (value: unknown, trail?: Trail) => interpret(value, trail?.lastCall),
    callback: (key: number | string) => callbackIn(hosts, key),
    reporter: (code: Generated) => shown && new Reporter({ handle, hosts, shown }, code),
    allowsText: (node: number, rule: number, text: string) =>
      bare.allowsText(handle, node, rule, text.isWellFormed() ? text : new StandIns().mask(text)) ?? bail(),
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
    ...SHARED,
  };
  try {
    return code === null ? undefined : (functionOf("helpers", code)(helpers) as Run);
  } catch (error) {
    if (error instanceof EvalError) mayGenerate = false;
    if (error instanceof EvalError || error instanceof RangeError) return undefined;
    throw error;
  }
}
