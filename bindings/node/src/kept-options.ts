/** Reading each combination of options once. A program writes its options anew for every call, but has few different ones. */

/** How many combinations are kept. Past that all are forgotten, which bounds the memory. */
const MOST = 512;
/** The step before the JSON of an array, so that no string passes for one. */
const ARRAY = Symbol("array");

/** A place in the tree of combinations. Each option leads two steps down, by its key and then by its value. */
class Place<T> {
  readonly next = new Map<unknown, Place<T>>();
  kept: T | undefined = undefined;
  /** Most places have only one step that is ever taken, which is quicker to compare than to look up. */
  private lastStep: unknown = undefined;
  private last: Place<T> | undefined = undefined;

  after(step: unknown): Place<T> {
    if (this.last !== undefined && this.lastStep === step) return this.last;
    let place = this.next.get(step);
    if (place === undefined) this.next.set(step, (place = new Place()));
    this.lastStep = step;
    return (this.last = place);
  }
}

/** What `read` makes of options, kept by their keys and values. */
export class KeptOptions<Options extends object, T> {
  #root = new Place<T>();
  #count = 0;

  /** @param read It throws for options that cannot be used. What it gives must not refer to the options. */
  constructor(private readonly read: (options: Options) => T) {}

  get(options: Options): T {
    if (options === null || Object.getPrototypeOf(options) !== Object.prototype) return this.read(options);
    return this.#placeOf(options).kept ?? this.#keep(options);
  }

  #keep(options: Options): T {
    if (++this.#count > MOST) [this.#root, this.#count] = [new Place(), 0];
    // A getter could give the tree one value and `read` another.
    const fixed = { ...options };
    return (this.#placeOf(fixed).kept = this.read(fixed));
  }

  #placeOf(options: Options): Place<T> {
    let place = this.#root;
    for (const key in options) {
      const value = options[key];
      place = place.after(key);
      if (typeof value !== "object" || value === null) place = place.after(value);
      else if (Array.isArray(value)) place = place.after(ARRAY).after(JSON.stringify(value));
      else return new Place();
    }
    return place;
  }
}
