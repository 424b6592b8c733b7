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
    if (!isMasked(errors)) return;
    unlist<IssuesError>(this, "issues");
    printAs(this.issues, () => issuesOf(printable(errors)));
  }
}

/**
 * The error that `safeParse` gives. It has no stack frames, which take many times as long as a check. It must still be
 * a native error: Node reports no other object as a rejection, and keeps no other's message across threads.
 */
function withoutFrames(errors: TypeErrors): IssuesError {
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  try {
    return new IssuesError(errors);
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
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
      ? { success: false, error: withoutFrames(data) }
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
