/** A program's own function in a replay. */

import { stringify } from "./json.js";
import { serve } from "./served.js";
import { assemble, type Tape } from "./tape.js";
import { messageOf } from "./values.js";

/** What a program makes of a value in a version of its contract, as JSON data. It must be synchronous. */
export type Business = (value: never, version: number) => unknown;

/** A business function that the addon can call by its `number`, for as long as this lives. */
export class ServedBusiness {
  readonly number: number;
  readonly #run: (request: [number, Tape]) => string;
  #unusable: TypeError | undefined;

  constructor(business: Business) {
    if (typeof business !== "function") throw new TypeError("`business` must be a function");
    this.#run = ([version, value]) => {
      const outcome = business(assemble(value) as never, version);
      try {
        return stringify(outcome);
      } catch (error) {
        throw (this.#unusable ??= new TypeError(`\`business\` must give JSON data: ${messageOf(error)}`));
      }
    };
    this.number = serve(this.#run);
  }

  /** Throws if it gave something that is not JSON, since two such outcomes would compare as the same one. */
  finish(): void {
    if (this.#unusable) throw this.#unusable;
  }
}
