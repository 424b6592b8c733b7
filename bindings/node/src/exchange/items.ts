/** The program's own checks on the items of a list, both while it streams and once it is whole. */

import { type Complaint, TypeErrors } from "../errors.js";
import { stringify } from "../json.js";
import type { Handle } from "../native.js";
import { native } from "../native/tools.js";
import { resolve, type Resolved, type SchemaLike, settle } from "../resolve.js";

export const REFUSED: unique symbol = Symbol("refused item");

/** The core knows a schema again by its address, so each item's schema has one list. */
const lists = new WeakMap<Handle, Handle>();

/**
 * Each item is checked once, however many tries repeat it. A check may depend on what the program did with the item:
 * one that requires a new name would refuse, at the end, each item that has been saved meanwhile.
 */
export class ItemChecks {
  /** The schema of the list. */
  readonly resolved: Resolved;
  readonly #item: Resolved;
  readonly #outputs = new Map<string, Promise<unknown>>();

  constructor(item: SchemaLike) {
    this.#item = resolve(item);
    const { handle, converters } = this.#item;
    if (!lists.has(handle)) lists.set(handle, native.listOf(handle));
    const finishAsync = (list: unknown) => this.#whole(list as unknown[]);
    this.resolved = { handle: lists.get(handle) as Handle, finishAsync, ...(converters && { converters }) };
  }

  /** The output for an item that the core has accepted, or `REFUSED`. The check of the whole list says why. */
  async early(index: number, json: string, bigint: boolean | undefined): Promise<unknown> {
    const value = settle({ handle: this.#item.handle }, json, bigint);
    const output =
      value instanceof TypeErrors ? value : await this.#output(index, value).catch(() => REFUSED);
    return output instanceof TypeErrors ? REFUSED : output;
  }

  async #whole(list: readonly unknown[]): Promise<unknown> {
    const outputs = await Promise.all(list.map((value, index) => this.#output(index, value)));
    const complaints = outputs.flatMap((output, index): Complaint[] =>
      output instanceof TypeErrors
        ? output.map(({ code, path, expected, actual, problem }) => ({
            code,
            path: [index, ...path],
            expected,
            actual,
            problem,
          }))
        : [],
    );
    return complaints.length > 0 ? TypeErrors.fromComplaints(complaints, list) : outputs;
  }

  #output(index: number, value: unknown): Promise<unknown> {
    const { finishAsync, finish } = this.#item;
    const check = finishAsync ?? finish;
    if (!check) return Promise.resolve(value);
    const key = `${index} ${stringify(value)}`;
    if (!this.#outputs.has(key)) {
      const output = (async () => check(value))();
      // A check that threw has given no verdict, so it runs again for the next try.
      output.catch(() => this.#outputs.delete(key));
      this.#outputs.set(key, output);
    }
    return this.#outputs.get(key) as Promise<unknown>;
  }
}
