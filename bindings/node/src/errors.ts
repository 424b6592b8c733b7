/** What is wrong with a value. */

import { native } from "./native.js";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** Keys and indexes from the root of a value. */
export type Path = readonly (string | number)[];

/** One fault, as plain data. */
export interface ErrorData {
  /** The kind of fault, such as `required`, `domain` or `truncated`. */
  readonly code: string;
  /** Where it is. A missing key's path ends in that key. */
  readonly path: Path;
  /** What the value must be, such as "a string". */
  readonly expected: string;
  /** What it was. This may quote the input. */
  readonly actual: string;
  /** `must be a string (was a number)`. */
  readonly problem: string;
  /** `a.b[1] must be a string (was a number)`. */
  readonly message: string;
}

/** A refusal as the addon writes it. */
export interface RefusalData {
  readonly errors: readonly ErrorData[];
  readonly feedback: string;
}

/** A fault that is found in JavaScript. The words that are left out are worked out from the others. */
export type Complaint = Partial<ErrorData>;

const BEFORE_OWN_WORDS = "is invalid: ";

/**
 * A message in anyone's words, as what follows the path in an error. One that starts with "must" reads well there as
 * it is. This is only grammar: the error's code does not depend on it.
 */
export function problemFor(message: string): string {
  return message.startsWith("must ") ? message : BEFORE_OWN_WORDS + message;
}

/** The message of which {@link problemFor} made `problem`, or else `problem` itself. */
export function messageIn(problem: string): string {
  return problem.startsWith(BEFORE_OWN_WORDS) ? problem.slice(BEFORE_OWN_WORDS.length) : problem;
}

/** One fault in a value. */
export class TypeFault implements ErrorData {
  declare readonly code: string;
  declare readonly path: Path;
  declare readonly expected: string;
  declare readonly actual: string;
  declare readonly problem: string;
  declare readonly message: string;
  readonly #root: unknown;
  readonly #list: TypeErrors | undefined;

  constructor(error: ErrorData, root?: unknown, list?: TypeErrors) {
    this.code = error.code;
    this.path = error.path;
    this.expected = error.expected;
    this.actual = error.actual;
    this.problem = error.problem;
    this.message = error.message;
    this.#root = root;
    this.#list = list;
  }

  /** What the checked value has at `path`. It is not part of the fault's JSON, so that logs do not get it. */
  get data(): unknown {
    try {
      return this.path.reduce(
        (value, key) => (Object.hasOwn(value as object, key) ? Reflect.get(value as object, key) : undefined),
        this.#root,
      );
    } catch {
      return undefined;
    }
  }

  toString(): string {
    return this.message;
  }

  /** A fault prints as it does in its list, which is masked if its schema has a sensitive place. */
  [INSPECT](): unknown {
    const list = #list in this ? this.#list : undefined;
    return list ? (printable(list)[list.indexOf(this)] ?? { code: this.code }) : this;
  }
}

/** Gives errors as a log may show them. It is asked only then, since most errors are never printed. */
export type Shown = (errors: readonly ErrorData[]) => readonly ErrorData[];

/** The faults of a refused value: one or more. Test for it with `instanceof type.errors`. */
export class TypeErrors extends Array<TypeFault> {
  #shown: Shown | undefined;

  /** @internal An empty list, which prints as `shown` says. */
  static printingAs(shown: Shown | undefined): TypeErrors {
    const list = new TypeErrors();
    list.#shown = shown;
    return list;
  }

  static {
    // As a getter, this would make every `instanceof` of the class six times slower in V8.
    Object.defineProperty(this, Symbol.species, { value: Array });
  }

  /** The list for faults that were found outside the core, as by another library's refinement. */
  static fromComplaints(complaints: readonly Complaint[], root?: unknown): TypeErrors {
    return errorList(refusalOf(complaints).errors, root);
  }

  /** One message a line. Several faults of one value become bullets under one heading. */
  get summary(): string {
    const first = this[0];
    if (this.length === 1 && first !== undefined) return first.message;
    const isAlike = (it: TypeFault) =>
      it.actual === first?.actual &&
      it.problem.startsWith(`must be ${it.expected}`) &&
      it.message.endsWith(it.problem);
    const isOneValue = first?.actual === this[1]?.actual && this.every(isAlike);
    if (first === undefined || !isOneValue || Object.keys(this.byPath).length > 1) {
      // `map` and `join` take longer than the check did.
      let lines = first?.message ?? "";
      for (let at = 1; at < this.length; at++) lines += `\n${this[at]?.message}`;
      return lines;
    }
    const heading = `${first.message.slice(0, -first.problem.length)}${first.actual ? `(${first.actual}) ` : ""}must be...`;
    return [heading, ...this.map((it) => `  ◦ ${it.expected}`)].join("\n");
  }

  /** The first fault at each path, which is joined with dots. */
  get byPath(): Record<string, TypeFault | undefined> {
    const byPath: Record<string, TypeFault> = Object.create(null);
    for (const fault of this) byPath[fault.path.join(".")] ??= fault;
    return byPath;
  }

  /** Every fault at each path, which is joined with dots. */
  get flatByPath(): Record<string, TypeFault[] | undefined> {
    const byPath: Record<string, TypeFault[]> = Object.create(null);
    for (const fault of this) (byPath[fault.path.join(".")] ??= []).push(fault);
    return byPath;
  }

  /** The `problem` of every fault at each path. */
  get flatProblemsByPath(): Record<string, string[] | undefined> {
    const byPath: Record<string, string[]> = Object.create(null);
    for (const fault of this) (byPath[fault.path.join(".")] ??= []).push(fault.problem);
    return byPath;
  }

  toTraversalError(): TraversalError {
    return new TraversalError(this);
  }

  /** Throws these as a {@link TraversalError}. */
  throw(): never {
    throw this.toTraversalError();
  }

  override toString(): string {
    return this.summary;
  }

  [INSPECT](): readonly ErrorData[] {
    return (#shown in this && this.#shown?.(this)) || this;
  }
}

/** Whether `errors` come from a schema that has a sensitive place. */
export function isMasked(errors: TypeErrors): boolean {
  return (errors[INSPECT]?.() ?? errors) !== errors;
}

/** `errors` as a log may show them. */
export function printable(errors: TypeErrors): TypeErrors {
  const shown = errors[INSPECT]?.() ?? errors;
  return shown === errors ? errors : errorList(shown);
}

/** What `assert` throws. Its message is masked, since it ends up in logs, and `errors` has the real ones. */
export class TraversalError extends Error {
  override readonly name = "TraversalError";

  constructor(readonly errors: TypeErrors) {
    super(printable(errors).summary);
    if (isMasked(errors)) unlist(this, "errors");
  }
}

/**
 * Makes a member an accessor that is not enumerable. Loggers print the others with no mask, and so does Node if the
 * error is not caught. Node prints a member named `errors` in any case, unless it is an accessor.
 */
export function unlist<T extends Error>(error: T, key: keyof T): void {
  let value = error[key];
  Object.defineProperty(error, key, {
    get: () => value,
    set(given: T[keyof T]) {
      value = given;
    },
    enumerable: false,
  });
}

export function errorList(errors: readonly ErrorData[], root?: unknown, shown?: Shown): TypeErrors {
  const list = TypeErrors.printingAs(shown);
  // `push` is many times slower on a subclass.
  for (const error of errors) list[list.length] = new TypeFault(error, root, list);
  return list;
}

/** JSON that the addon can read, whatever the text in `data` holds. */
export function wellFormedJson(data: object): string {
  return JSON.stringify(data, (_, it: unknown) => (typeof it === "string" ? it.toWellFormed() : it));
}

/** The core's words and feedback for `complaints`. `options` is the JSON of the options of `parse`. */
export function refusalOf(complaints: readonly Complaint[], options?: string): RefusalData {
  return JSON.parse(native.refusal(wellFormedJson(complaints), options)) as RefusalData;
}
