/** Edge runtimes forbid generated code, and their builds refuse a program that so much as has a way to make it. */

export function functionOf(): never {
  throw new EvalError("this runtime forbids generated code");
}
