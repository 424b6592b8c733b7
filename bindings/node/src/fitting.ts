/** Generated code for the values in which `parse` would only fill defaults: see `callpact-host/src/js/fitting.rs`. */

import { functionOf } from "#generated";

import { NO_HOSTS } from "./callback.js";
import { compile, FAILED } from "./hot.js";
import type { FittingParts } from "./native.js";
import type { HeldOptions, Repair } from "./parse.js";

/** A schema that is used only once or twice never pays for generated code. */
const CALLS_WITHOUT_CODE = 2;

interface Code {
  readonly fits: (data: unknown) => boolean;
  /** It checks nothing, so it also serves data that the core has found to lack only defaults. */
  readonly fill: (data: unknown) => Repair[] | undefined;
}

function codeOf(parts: FittingParts | null): Code | undefined {
  // This also finds out whether the runtime allows generated code.
  const run = parts && compile(parts[0], NO_HOSTS, () => FAILED);
  if (!parts || !run) return undefined;
  const fill = functionOf("OP", parts[1])(Object.prototype) as Code["fill"];
  return { fits: (data) => run(data) !== FAILED, fill };
}

/** Its methods take plain JSON data that nothing else refers to. Where they give nothing, the core must be asked. */
class Fitting {
  #calls = 0;
  #code: Code | undefined = undefined;

  constructor(private readonly parts: () => FittingParts | null) {}

  /** Fills the defaults of `data` in place if it fits the schema, and gives their repairs. */
  accept(data: unknown): Repair[] | undefined {
    const code = this.code();
    return code?.fits(data) ? code.fill(data) : undefined;
  }

  /** The code, once the schema has been used often enough, if it can have any. */
  code(): Code | undefined {
    if (this.#code === undefined && this.#calls++ === CALLS_WITHOUT_CODE) this.#code = codeOf(this.parts());
    return this.#code;
  }
}

/** A schema's fitting for each value of the option `defaults`. */
export class Fittings {
  readonly #usual: Fitting;
  readonly #withStatedDefaults: Fitting;

  constructor(parts: (statedDefaults: boolean) => FittingParts | null) {
    this.#usual = new Fitting(() => parts(false));
    this.#withStatedDefaults = new Fitting(() => parts(true));
  }

  under({ statedDefaults }: HeldOptions): Fitting {
    return statedDefaults ? this.#withStatedDefaults : this.#usual;
  }
}
