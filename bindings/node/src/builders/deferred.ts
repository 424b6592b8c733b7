/** What the Zod and TypeBox styles share: schemas that are built at their first use, and `safeParse`. */

import {
  isMasked,
  messageIn,
  type Path,
  printable,
  TraversalError,
  TypeErrors,
  type TypeFault,
  unlist,
} from "../errors.js";
import { printAs } from "../inspect.js";
import type { Built } from "../methods.js";
import { PROGRAM, type Program } from "../program.js";
import { type } from "../type.js";
import { withQuickProperties } from "../values.js";

export interface Issue {
  /** One of callpact's error codes. */
  readonly code: string;
  readonly path: Path;
  readonly message: string;
}

/** What `parse` throws, and `safeParse` gives. */
export class IssuesError extends TraversalError {
  readonly issues: readonly Issue[];

  constructor(errors: TypeErrors) {
    super(errors);
    this.issues = issuesOf(errors);
    conceal(this);
  }
}

/**
 * The {@link IssuesError} that `safeParse` gives. The constructor of `Error` takes many times as long as a check, so
 * this only inherits from that class, and has no frames in its stack.
 */
class StacklessError implements IssuesError {
  declare readonly errors: TypeErrors;
  declare readonly name: "TraversalError";
  declare readonly issues: readonly Issue[];

  constructor(errors: TypeErrors) {
    this.errors = errors;
    this.name = "TraversalError";
    this.issues = issuesOf(errors);
    conceal(this);
  }

  static {
    Object.setPrototypeOf(this.prototype, IssuesError.prototype);
    Object.defineProperty(this.prototype, "constructor", { value: IssuesError });
  }

  get message(): string {
    return printable(this.errors).summary;
  }

  set message(value: string) {
    Object.defineProperty(this, "message", { value, writable: true, configurable: true });
  }

  get stack(): string {
    return `${this.name}: ${this.message}`;
  }

  set stack(value: string) {
    Object.defineProperty(this, "stack", { value, writable: true, configurable: true });
  }
}

/** Keeps sensitive values out of what is printed of `error` and its issues. */
function conceal(error: IssuesError): void {
  if (!isMasked(error.errors)) return;
  unlist(error, "errors", "issues");
  printAs(error.issues, () => issuesOf(printable(error.errors)));
}

function issuesOf(errors: TypeErrors): Issue[] {
  // `map` is several times slower on a subclass of `Array`.
  // oxlint-disable-next-line unicorn/no-new-array
  const issues = new Array<Issue>(errors.length);
  for (let at = 0; at < errors.length; at++) {
    const { code, path, problem } = errors[at] as TypeFault;
    issues[at] = { code, path, message: messageIn(problem) };
  }
  return issues;
}

export type SafeParsed<T> =
  | { readonly success: true; readonly data: T; readonly error?: undefined }
  | { readonly success: false; readonly data?: undefined; readonly error: IssuesError };

export interface Parsing<T> {
  /** Validates exactly, with no repair, and throws if the value is refused. */
  parse(value: unknown): T;
  safeParse(value: unknown): SafeParsed<T>;
}

/** A prototype with `methods` laid over those of every schema. */
export function withMethods<Methods extends object>(methods: Methods): object {
  return Object.create(Object.getPrototypeOf(type.unknown), Object.getOwnPropertyDescriptors(methods));
}

/** A program that is built when it is first needed. */
class DeferredProgram {
  private built: Program | undefined = undefined;

  constructor(
    private readonly build: () => object,
    private readonly schema: object,
  ) {}

  get program(): Program {
    return (this.built ??= (this.build() as Built)[PROGRAM]);
  }

  /** As in `Program`, a property that never changes then hides this, so that the engine can inline the call. */
  run(value: unknown): unknown {
    const { program } = this;
    this.run = (given) => program.run(given);
    withQuickProperties(this.schema);
    return program.run(value);
  }
}

/** An ordinary schema that `build` makes when it is first needed, so that it may refer to later ones. */
export function deferred(prototype: object, build: () => object): object {
  const schema = (value: unknown) => later.run(value);
  const later: DeferredProgram = new DeferredProgram(build, schema);
  const safeParse = (value: unknown): SafeParsed<unknown> => {
    const data = later.run(value);
    return data instanceof TypeErrors
      ? { success: false, error: new StacklessError(data) }
      : { success: true, data };
  };
  const parse = (value: unknown) => {
    const data = later.run(value);
    if (data instanceof TypeErrors) throw new IssuesError(data);
    return data;
  };
  // A function's own `length` would hide the method of that name.
  Reflect.deleteProperty(schema, "length");
  Object.defineProperties(schema, {
    [PROGRAM]: { get: () => later.program },
    parse: { value: parse },
    safeParse: { value: safeParse },
  });
  return Object.setPrototypeOf(schema, prototype);
}
