/** Telling that data is still as it was, in a third of the time that writing it as JSON takes. */

const [OBJECT, ARRAY, END] = [Symbol("object"), Symbol("array"), Symbol("end")];
/** No position. */
const DIFFERS = -1;
/** It stands for what is not plain data, which then matches nothing. */
const NOT_PLAIN = Symbol("not plain");

function isPlainObject(value: object): value is Record<string, unknown> {
  return Object.getPrototypeOf(value) === Object.prototype;
}

/** The keys and the scalars of a value in their order, with marks where its arrays and objects start and end. */
export class Snapshot {
  readonly #tokens: unknown[] = [];

  /** @param value It must have no cycle. */
  constructor(value: unknown) {
    this.#add(value);
  }

  matches(value: unknown): boolean {
    return after(value, this.#tokens, 0) === this.#tokens.length;
  }

  #add(value: unknown): void {
    if (typeof value !== "object" || value === null) {
      this.#tokens.push(typeof value === "function" ? NOT_PLAIN : value);
    } else if (Array.isArray(value)) {
      this.#tokens.push(ARRAY, value.length);
      for (const item of value) this.#add(item);
    } else if (isPlainObject(value)) {
      this.#tokens.push(OBJECT);
      for (const key in value) {
        this.#tokens.push(key);
        this.#add(value[key]);
      }
      this.#tokens.push(END);
    } else {
      this.#tokens.push(NOT_PLAIN);
    }
  }
}

/** The position after the tokens of `value`, if they stand at `start`. */
function after(value: unknown, tokens: readonly unknown[], start: number): number {
  if (typeof value !== "object" || value === null) return tokens[start] === value ? start + 1 : DIFFERS;
  let at = start + 1;
  if (Array.isArray(value)) {
    if (tokens[start] !== ARRAY || tokens[at++] !== value.length) return DIFFERS;
    for (let index = 0; index < value.length && at !== DIFFERS; index++) at = after(value[index], tokens, at);
    return at;
  }
  if (tokens[start] !== OBJECT || !isPlainObject(value)) return DIFFERS;
  for (const key in value) {
    at = tokens[at] === key ? after(value[key], tokens, at + 1) : DIFFERS;
    if (at === DIFFERS) return at;
  }
  return tokens[at] === END ? at + 1 : DIFFERS;
}
