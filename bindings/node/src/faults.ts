/** The exceptions for mistakes of the calling program. Bad values are never thrown, unless `assert` is asked. */

import type { ErrorData, Path } from "./errors.js";

/** A mistake in a definition, a JSON Schema or a contract. It is raised while building, never while checking. */
export class DefinitionError extends Error {
  override readonly name = "DefinitionError";

  /** @param path Where the mistake is in the definition. */
  constructor(
    message: string,
    readonly path: Path = [],
  ) {
    super(message);
  }
}

/** A function of the program gave a promise, which callpact cannot wait for. */
export class AsynchronousError extends TypeError {}

/** Why a ledger could not do what was asked. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";

  /** @param code Such as `conflict`, `not_found` or `connection`. */
  constructor(
    message: string,
    readonly code: string,
    readonly errors: readonly ErrorData[],
  ) {
    super(message);
  }
}

interface Fault {
  class: string;
  message: string;
  details: { path: Path; code: string; errors: ErrorData[] };
}

/** The error that an exception of the addon stands for. */
export function translated(error: unknown): unknown {
  const { message: text } = error as { message?: unknown };
  if (typeof text !== "string" || !text.startsWith('{"class":')) return error;
  const { class: name, message, details } = JSON.parse(text) as Fault;
  if (name === "DefinitionError") return new DefinitionError(message, details.path);
  return name === "LedgerError"
    ? new LedgerError(message, details.code, details.errors)
    : new TypeError(message);
}
