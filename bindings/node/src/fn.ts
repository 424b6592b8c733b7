/** Functions whose arguments and result are checked. */

import type { AliasList } from "./aliases.js";
import { define } from "./definition.js";
import { DefinitionError } from "./faults.js";
import type { Infer, NoAliases } from "./infer/definition.js";
import { schemaOf } from "./methods.js";
import type { Type } from "./surface.js";

type Side<D, $, Io extends "in" | "out"> = Infer<D, $, Io>;
type List<D, $, Io extends "in" | "out"> = Side<D, $, Io> extends infer L extends unknown[] ? L : never;

/** What a checked function says about itself. */
export interface Signature<Implementation> {
  readonly params: Type<unknown[]>;
  readonly returns: Type;
  readonly expression: string;
  /** The function without the checks. */
  readonly raw: Implementation;
}

type DefineFn<$> = <const Parts extends readonly unknown[]>(
  ...parts: Parts
) => Parts extends readonly [...infer Params, ":", infer Result]
  ? <F extends (...args: List<Params, $, "out">) => Side<Result, $, "in">>(
      implementation: F,
    ) => ((...args: List<Params, $, "in">) => Side<Result, $, "out">) & Signature<F>
  : <F extends (...args: List<Parts, $, "out">) => unknown>(
      implementation: F,
    ) => ((...args: List<Parts, $, "in">) => ReturnType<F>) & Signature<F>;

/** `type.fn`. Its `raw` takes definitions that are known only at run time. */
export type Fn<$ = NoAliases> = DefineFn<$> & {
  raw(
    ...parts: unknown[]
  ): <F extends (...args: never[]) => unknown>(
    implementation: F,
  ) => ((...args: unknown[]) => unknown) & Signature<F>;
};

/** `type.fn` of the scope `home`. */
export function defineFn(home: AliasList | undefined, parts: readonly unknown[]): unknown {
  const colon = parts.indexOf(":");
  if (colon >= 0 && colon !== parts.length - 2)
    throw new DefinitionError("`:` must be followed by one definition, of the result");
  const params = schemaOf(define(colon < 0 ? parts : parts.slice(0, colon), home?.built()));
  const returns = schemaOf(define(colon < 0 ? "unknown" : parts.at(-1), home?.built()));
  return (raw: (...args: unknown[]) => unknown) => {
    function checked(this: unknown, ...args: unknown[]): unknown {
      const result = raw.apply(this, params.assert(args) as unknown[]);
      return colon < 0 ? result : returns.assert(result);
    }
    return Object.defineProperties(Object.assign(checked, { params, returns, raw }), {
      name: { value: raw.name },
      expression: { get: () => `(${listed(params.expression)}) => ${returns.expression}` },
    });
  };
}

/** A tuple without its brackets, or any other array as a rest parameter. */
function listed(parameters: string): string {
  return /^\[.*\]$/s.test(parameters) && !parameters.endsWith("][]")
    ? parameters.slice(1, -1)
    : `...${parameters}`;
}
