/** What the Zod and TypeBox styles share: schemas that are built at their first use, and `safeParse`. */

import { messageIn, type Path, printable, TraversalError, TypeErrors } from "../errors.js";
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
    printAs(this.issues, () => issuesOf(printable(errors)));
  }
}

function issuesOf(errors: TypeErrors): Issue[] {
  return errors.map(({ code, path, problem }) => ({
    code,
    path,
    message: messageIn(problem),
  }));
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

/** An error costs more than a check does, above all for its stack. So it is made when it is read, and has no stack. */
function failure(errors: TypeErrors): SafeParsed<never> {
  let error: IssuesError | undefined;
  return {
    success: false,
    get error() {
      if (error !== undefined) return error;
      const { stackTraceLimit } = Error;
      Reflect.set(Error, "stackTraceLimit", 0);
      try {
        return (error = new IssuesError(errors));
      } finally {
        Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
      }
    },
  };
}

/** An ordinary schema that `build` makes when it is first needed, so that it may refer to later ones. */
export function deferred(prototype: object, build: () => object): object {
  const schema = (value: unknown) => later.run(value);
  const later: DeferredProgram = new DeferredProgram(build, schema);
  const safeParse = (value: unknown): SafeParsed<unknown> => {
    const data = later.run(value);
    return data instanceof TypeErrors ? failure(data) : { success: true, data };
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
