/** The user's functions inside a schema. */

import { type Complaint, type ErrorData, type Path, refusalOf, TypeErrors, TypeFault } from "./errors.js";
import { AsynchronousError } from "./faults.js";
import { Trail } from "./journal.js";
import { callbackFor } from "./js-keywords.js";

/** What a callback may say of a fault. `path` counts from the root, and `relativePath` from its value. */
export type Objection = string | (Omit<Complaint, "code"> & { readonly relativePath?: Path });

/** The second argument of `narrow`, `filter` and `pipe`. */
export class Context {
  /** @internal */
  readonly complaints: Complaint[] = [];

  #place: Path | Trail;

  constructor(place: Path | Trail) {
    this.#place = place;
  }

  /** Where the value is. */
  get path(): Path {
    return this.#place instanceof Trail ? (this.#place = this.#place.path()) : this.#place;
  }

  /** Refuses the value, which must be `expected`. */
  mustBe(expected: string): false {
    return this.reject(expected);
  }

  /** Refuses the value. */
  reject(objection: Objection): false {
    const {
      relativePath,
      path = [],
      ...words
    } = typeof objection === "string" ? { expected: objection } : objection;
    const isInside = this.path.every((key, at) => path[at] === key);
    this.complaints.push({
      ...words,
      path: relativePath ?? (isInside ? path.slice(this.path.length) : path),
    });
    return false;
  }

  /** Refuses the value. A conversion returns this in place of an output. */
  error(objection: Objection): TypeFault {
    this.reject(objection);
    const [fault] = TypeErrors.fromComplaints(this.complaints.slice(-1));
    return fault as TypeFault;
  }
}

export interface Callback {
  readonly role: "test" | "narrow" | "morph";
  readonly run: (value: never, context: Context) => unknown;
  /** What a value that fails must be, where its node does not say. */
  readonly expected?: string;
  /** Whether it makes a default, and is called while building to find one that its type refuses. */
  readonly isTried?: boolean;
}

/** A fault's words, as a function of `configure` gets them. */
export type FaultInfo = ErrorData & { readonly data: unknown };

/** Other words for a value's own faults. */
export interface Wording {
  readonly expected?: string | ((fault: FaultInfo) => string);
  readonly actual?: string | ((data: unknown) => string);
  readonly problem?: string | ((fault: FaultInfo) => string);
  readonly message?: string | ((fault: FaultInfo) => string);
}

/** The JavaScript that a schema's nodes name by number. Each schema keeps its own alive. */
export type Hosts = ReadonlyMap<number, Callback | Wording>;
export const NO_HOSTS: Hosts = new Map();

export function callbackIn(hosts: Hosts, key: number | string): Callback {
  return typeof key === "string" ? callbackFor(key) : (hosts.get(key) as Callback);
}

export type CallbackResult =
  { output: unknown } | { complaints: readonly Complaint[] } | { thrown: unknown } | "pass";

export function invoke(callback: Callback, value: unknown, context: Context): CallbackResult {
  const { role, run } = callback;
  let result: unknown;
  try {
    result = run(value as never, context);
  } catch (thrown) {
    return role === "test" ? { complaints: [] } : { thrown };
  }
  return replyOf(callback, result, context);
}

/** What it means that `callback` has returned `result`. The usual cases come first, so that they can be inlined. */
export function replyOf(callback: Callback, result: unknown, context: Context): CallbackResult {
  if (context.complaints.length === 0) {
    if (callback.role !== "morph" && result === true) return "pass";
    if (callback.role === "morph" && !(result instanceof TypeErrors)) return { output: result };
  }
  return unusualReply(callback, result, context);
}

function unusualReply({ role, run, expected }: Callback, result: unknown, context: Context): CallbackResult {
  if (context.complaints.length > 0) return { complaints: context.complaints };
  if (result instanceof TypeErrors) {
    return {
      complaints: result.map(({ path, expected, actual, problem }) => ({ path, expected, actual, problem })),
    };
  }
  if (result instanceof Promise) {
    return {
      thrown: new AsynchronousError("a predicate must be synchronous: its promise would pass every value"),
    };
  }
  if (result) return "pass";
  if (expected) return { complaints: [{ expected }] };
  return {
    complaints: role === "narrow" && run.name ? [{ expected: `valid according to ${run.name}` }] : [],
  };
}

/**
 * The core keeps a node's wording as text. Where that has functions, its message is only this mark and the number of
 * the {@link Wording}, and is replaced after the check. The mark is NUL so that no real message starts with it.
 */
export const COMPUTED = "\0";

/** Runs the functions that `configure` gave for this fault, if it has any. */
export function reworded(error: ErrorData, hosts: Hosts, root: unknown): ErrorData {
  const wording =
    error.message.startsWith(COMPUTED) && (hosts.get(Number(error.message.slice(1))) as Wording | undefined);
  if (!wording) return error;
  const { data } = new TypeFault(error, root);
  const { code, path } = error;
  let words: Complaint = { code, path, expected: error.expected, actual: error.actual };
  const completed = () => refusalOf([words]).errors[0] as ErrorData;
  for (const part of ["expected", "actual", "problem", "message"] as const) {
    const given = wording[part];
    if (given === undefined) continue;
    const argument = () => (part === "actual" ? data : { ...completed(), data }) as FaultInfo;
    words = { ...words, [part]: typeof given === "string" ? given : given(argument()) };
  }
  return completed();
}
