/** What the Zod and TypeBox styles share: schemas that are built at their first use, and `safeParse`. */

import { messageIn, type Path, printable, TraversalError, TypeErrors } from "../errors.js";
import { printAs } from "../inspect.js";
import type { Built } from "../methods.js";
import { PROGRAM, type Program } from "../program.js";
import { type } from "../type.js";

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

/** An ordinary schema that `build` makes when it is first needed, so that it may refer to later ones. */
export function deferred(prototype: object, build: () => object): object {
  let built: Program | undefined;
  const program = () => (built ??= (build() as Built)[PROGRAM]);
  const schema = (value: unknown) => program().run(value);
  const safeParse = (value: unknown): SafeParsed<unknown> => {
    const data = schema(value);
    return data instanceof TypeErrors
      ? { success: false, error: new IssuesError(data) }
      : { success: true, data };
  };
  const parse = (value: unknown) => {
    const { data, error } = safeParse(value);
    if (error) throw error;
    return data;
  };
  // A function's own `length` would hide the method of that name.
  Reflect.deleteProperty(schema, "length");
  Object.defineProperties(schema, {
    [PROGRAM]: { get: program },
    parse: { value: parse },
    safeParse: { value: safeParse },
  });
  return Object.setPrototypeOf(schema, prototype);
}
