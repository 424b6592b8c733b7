/** A built schema with its JavaScript, and the two tiers that run it. */

import type { Hosts } from "./callback.js";
import { type ErrorData, type Shown, TypeErrors } from "./errors.js";
import { compile, FAILED, type Run } from "./hot.js";
import { writeBack } from "./in-place.js";
import { type Mask, maskedErrors } from "./inspect.js";
import { type Call, Journal } from "./journal.js";
import { bare, type Handle, type Held, native } from "./native.js";
import { bridge, Session } from "./session.js";

/** A schema that is used only once or twice never pays for generated code. */
const INTERPRETED_CALLS = 2;

/** The key under which a schema function keeps its program. */
export const PROGRAM: unique symbol = Symbol("callpact program");

/** How the schemas of a scope run where they are called. With either option, the interpreter serves every call. */
export interface RunOptions {
  /** Conversions change the input itself (`false`), or what this function makes of it. */
  readonly clone?: boolean | ((original: object) => object) | undefined;
  /** No code is generated. */
  readonly jitless?: boolean | undefined;
}

/** Built aliases. */
export interface Aliases {
  readonly handle: Held<"scope">;
  readonly hosts: Hosts;
  readonly options: RunOptions | undefined;
}

/** A definition that the addon has found sound, and that has no handle yet: see `../../operations/schemas/unheld.rs`. */
export class UnheldSchema {
  constructor(
    readonly json: string,
    readonly number: number,
  ) {}
}

export class Program {
  private calls = 0;
  private takes: Program | undefined = undefined;
  private knownMask: Mask | undefined = undefined;

  /** @param aliases The scope in which the operands of its methods are read. */
  constructor(
    private source: Handle | UnheldSchema,
    readonly hosts: Hosts,
    readonly aliases?: Aliases,
  ) {}

  get handle(): Handle {
    const { source } = this;
    if (!(source instanceof UnheldSchema)) return source;
    return (this.source = new Session(this.hosts).run(() =>
      bare.define(source.json, bridge, undefined, undefined),
    ));
  }

  /** The schema of its inputs, which converts nothing. */
  get input(): Program {
    if (this.takes === undefined) {
      const handle = native.inputSide(this.handle);
      this.takes = handle === null ? this : this.with(handle);
    }
    return this.takes;
  }

  /** Another schema that has no JavaScript but this one's. */
  with(handle: Handle): Program {
    return new Program(handle, this.hosts, this.aliases);
  }

  allows(value: unknown): boolean {
    return isOutput(this.input.attempt(value), value);
  }

  /**
   * Gives the output or the errors. The third call hides this behind a property that never changes again, so that
   * the engine can inline the generated code into a caller.
   */
  run(value: unknown): unknown {
    if (this.isCold()) return this.interpret(value);
    this.run = this.compiled(this.shown.bind(this));
    return this.run(value);
  }

  /** As {@link run}, but it may give `FAILED` in place of errors. */
  attempt(value: unknown): unknown {
    if (this.isCold()) return this.interpret(value);
    this.attempt = this.compiled();
    return this.attempt(value);
  }

  private isCold(): boolean {
    return ++this.calls <= INTERPRETED_CALLS || this.aliases?.options !== undefined;
  }

  private compiled(shown?: Shown): Run {
    return compile(this.handle, this.hosts, this.interpret.bind(this), shown) ?? ((it) => this.interpret(it));
  }

  private interpret(value: unknown, lastCall?: Call): unknown {
    const session = new Session(this.hosts);
    if (lastCall) session.replay(new Journal(lastCall));
    const description = session.start(value);
    const answer = session.run(() => {
      const answered =
        this.source instanceof UnheldSchema && bare.checkUnheld(this.source.number, description, bridge);
      return answered === false ? bare.check(this.handle, description, bridge) : answered;
    });
    if (answer === null) return value;
    const { clone = true } = this.aliases?.options ?? {};
    const copies = clone === true ? undefined : new WeakSet<object>();
    const result = session.result(answer, copies, (errors) => this.shown(errors));
    if (copies?.has(result as object) && typeof value === "object" && value !== null)
      return writeBack(typeof clone === "function" ? clone(value) : value, value, result, copies);
    return result;
  }

  private shown(errors: readonly ErrorData[]): readonly ErrorData[] {
    if (this.knownMask === undefined) this.knownMask = native.schemaMask(this.handle, []);
    return maskedErrors(errors, this.knownMask);
  }
}

/** Whether what {@link Program.attempt} gave for `value` says that it is valid. */
export function isOutput(result: unknown, value: unknown): boolean {
  return result === value || !(result === FAILED || result instanceof TypeErrors);
}

/** The program of a schema that this copy of the package built. */
export function programOf(schema: unknown): Program | undefined {
  return typeof schema === "function" ? (schema as { [PROGRAM]?: Program })[PROGRAM] : undefined;
}
