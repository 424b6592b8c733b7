/** Functions whose arguments and result are checked. */

import { define } from "./definition.js";
import { DefinitionError } from "./faults.js";
import type { Infer, NoAliases } from "./infer/definition.js";
import { schemaOf } from "./methods.js";
import type { Type } from "./surface.js";

type Side<D, Io extends "in" | "out"> = Infer<D, NoAliases, Io>;
type List<D, Io extends "in" | "out"> = Side<D, Io> extends infer L extends unknown[] ? L : never;

/** What a checked function says about itself. */
export interface Signature<Implementation> {
  readonly params: Type<unknown[]>;
  readonly returns: Type;
  readonly expression: string;
  /** The function without the checks. */
  readonly raw: Implementation;
}

export type Fn = <const Parts extends readonly unknown[]>(
  ...parts: Parts
) => Parts extends readonly [...infer Params, ":", infer Result]
  ? <F extends (...args: List<Params, "out">) => Side<Result, "in">>(
      implementation: F,
    ) => ((...args: List<Params, "in">) => Side<Result, "out">) & Signature<F>
  : <F extends (...args: List<Parts, "out">) => unknown>(
      implementation: F,
    ) => ((...args: List<Parts, "in">) => ReturnType<F>) & Signature<F>;

export function fn(...parts: unknown[]): unknown {
  const colon = parts.indexOf(":");
  if (colon >= 0 && colon !== parts.length - 2)
    throw new DefinitionError("`:` must be followed by one definition, of the result");
  const params = schemaOf(define(colon < 0 ? parts : parts.slice(0, colon)));
  const returns = schemaOf(define(colon < 0 ? "unknown" : parts.at(-1)));
  return (raw: (...args: unknown[]) => unknown) => {
    function checked(this: unknown, ...args: unknown[]): unknown {
      const result = raw.apply(this, params.assert(args) as unknown[]);
      return colon < 0 ? result : returns.assert(result);
    }
    const expression = () => `(...args: ${params.expression}) => ${returns.expression}`;
    return Object.defineProperty(Object.assign(checked, { params, returns, raw }), "expression", {
      get: expression,
    });
  };
}
