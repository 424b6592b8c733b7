/** Functions that the addon calls by number, also from a ledger's thread: see `../addon/server.rs`. */

import { type Held, native } from "./native.js";
import { messageOf } from "./values.js";

/** Gives its answer as JSON text. */
export type Served = (argument: never) => string;

/** The addon cannot tell the garbage collector what it holds, so each function lives only as long as its owner. */
const functions = new Map<number, WeakRef<Served>>();
const collected = new FinalizationRegistry<number>((number) => functions.delete(number));
let lastNumber = 0;
let held: Held<"server"> | undefined;

/** The number under which the addon can call `run`, for as long as the caller keeps `run` alive. */
export function serve(run: Served): number {
  functions.set(++lastNumber, new WeakRef(run));
  collected.register(run, lastNumber);
  return lastNumber;
}

function answer(request: string): string {
  try {
    const [number, argument] = JSON.parse(request) as [number, never];
    const run = functions.get(number)?.deref();
    if (run === undefined) throw new Error("its schema or contract is no longer in use");
    return `{"value":${run(argument)}}`;
  } catch (thrown) {
    return JSON.stringify({ error: messageOf(thrown) });
  }
}

export function server(): Held<"server"> {
  return (held ??= native.server(answer, answer));
}
