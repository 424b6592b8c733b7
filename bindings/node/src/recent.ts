const MOST = 256;
const LONGEST = 4096;

/** What has lately been built from short JSON texts, so that a schema which is written inside a function is built once. */
export class Recent<T> {
  readonly #kept = new Map<string, T>();

  static keeps(json: string): boolean {
    return json.length <= LONGEST;
  }

  get(json: string, build: () => T): T {
    if (!Recent.keeps(json)) return build();
    let built = this.#kept.get(json);
    if (built === undefined) {
      built = build();
      if (this.#kept.size === MOST) this.#kept.clear();
      this.#kept.set(json, built);
    }
    return built;
  }
}
