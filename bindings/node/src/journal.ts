/** The callbacks that a run of the generated code has made, and where. */

import type { CallbackResult } from "./callback.js";
import type { Path } from "./errors.js";

/** A path as a chain of its keys, which is cheap to make longer. Most callbacks never ask for their path. */
export class Trail {
  declare readonly root: Trail;
  /** At the root, the last callback that the generated code has run. */
  declare lastCall: Call | undefined;

  constructor(
    readonly parent?: Trail,
    readonly key?: string | number,
  ) {
    this.root = parent === undefined ? this : parent.root;
    this.lastCall = undefined;
  }

  path(): (string | number)[] {
    if (this.parent === undefined) return [];
    const path = this.parent.path();
    path.push(this.key as string | number);
    return path;
  }
}

/** A callback that the generated code has run, and that the interpreter must not run again. */
export interface Call {
  readonly key: number | string;
  readonly trail: Trail;
  readonly value: unknown;
  readonly reply: CallbackResult;
  readonly previous: Call | undefined;
}

/** Finds the calls up to `last` again, each once and in their order. */
export class Journal {
  private byPlace: Map<string, Call[]> | undefined = undefined;

  constructor(private readonly last: Call | undefined) {}

  take(key: number | string, path: Path): Call | undefined {
    if (this.byPlace === undefined) {
      this.byPlace = new Map();
      for (let call = this.last; call !== undefined; call = call.previous) {
        const place = JSON.stringify([call.key, call.trail.path()]);
        if (!this.byPlace.get(place)?.push(call)) this.byPlace.set(place, [call]);
      }
    }
    return this.byPlace.get(JSON.stringify([key, path]))?.pop();
  }
}
