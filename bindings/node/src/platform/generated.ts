/** Generated code. */

/** It throws an `EvalError` where generated code is forbidden. */
export function functionOf(parameter: string, code: string): (argument: unknown) => unknown {
  return new Function(parameter, code) as (argument: unknown) => unknown;
}
