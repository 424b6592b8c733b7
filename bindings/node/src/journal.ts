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

  /** Whether it is the first `length` keys of `path`. */
  isAt(path: Path, length = path.length): boolean {
    if (this.parent === undefined) return length === 0;
    return length > 0 && this.key === path[length - 1] && this.parent.isAt(path, length - 1);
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

/** Sorting the calls by their place takes as long as about this many searches through all of them. */
const SEARCHES_BEFORE_SORTING = 32;

/** Finds the calls up to `last` again, each once and in their order. */
export class Journal {
  /** The calls that no search has taken, the last one first. */
  private readonly calls: Call[] = [];
  private searches = 0;
  private byPlace: Map<string, Call[]> | undefined = undefined;

  constructor(last: Call | undefined) {
    for (let call = last; call !== undefined; call = call.previous) this.calls.push(call);
  }

  take(key: number | string, path: Path): Call | undefined {
    const { calls } = this;
    if (this.searches++ < SEARCHES_BEFORE_SORTING) {
      const at = calls.findLastIndex((call) => call.key === key && call.trail.isAt(path));
      return at < 0 ? undefined : calls.splice(at, 1)[0];
    }
    if (this.byPlace === undefined) {
      this.byPlace = new Map();
      for (const call of calls) {
        const place = JSON.stringify([call.key, call.trail.path()]);
        if (!this.byPlace.get(place)?.push(call)) this.byPlace.set(place, [call]);
      }
    }
    return this.byPlace.get(JSON.stringify([key, path]))?.pop();
  }
}
