/** Reading what `plain_reply` and `plain_outline` in `callpact-host/src/js/plain.rs` write. */

import type { Accepted } from "./parse.js";
import type { Api } from "./wire.js";

export interface PlainCall {
  readonly id: string | null;
  readonly name: string;
  readonly raw: string;
  /** The JSON of its outcome unless `raw` gives that. In an outline, it is the name that the model wrote. */
  readonly detail: string;
}

/** What the core has accepted of a plain reply's call. The second stage of the tool's schema has yet to run. */
export function acceptedIn({ raw, detail }: PlainCall): Accepted<unknown> {
  return detail === "" ? { ok: true, value: JSON.parse(raw), repairs: [] } : JSON.parse(detail);
}

/** A reply that ended well, and whose calls need nothing but their defaults. */
export class PlainReply {
  readonly api: Api | null;
  readonly stop: string | null;
  readonly usage: Record<"input" | "output" | "reasoning", number | null>;
  readonly hasSecrets: boolean;
  readonly hasReasoning: boolean;
  /** Whether the core has accepted the text as the structured answer, just as it is. */
  readonly isAnswer: boolean;
  readonly calls: PlainCall[] = [];
  readonly text: string;
  #at = 0;

  constructor(private readonly fields: string) {
    this.api = (this.#next() || null) as Api | null;
    this.stop = this.#next() || null;
    this.hasSecrets = this.#next() !== "";
    this.hasReasoning = this.#next() !== "";
    this.isAnswer = this.#next() !== "";
    this.usage = { input: this.#count(), output: this.#count(), reasoning: this.#count() };
    for (let left = this.#count() ?? 0; left > 0; left--) this.calls.push(this.#call());
    this.text = fields.slice(this.#at);
  }

  #next(): string {
    const start = this.#at;
    this.#at = this.fields.indexOf("\0", start) + 1;
    return this.fields.slice(start, this.#at - 1);
  }

  #count(): number | null {
    const digits = this.#next();
    return digits === "" ? null : Number(digits);
  }

  #call(): PlainCall {
    const id = this.#next() || null;
    const name = this.#next();
    const raw = this.#next();
    return { id, name, raw, detail: this.#next() };
  }
}
