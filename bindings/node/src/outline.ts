/**
 * Keeping the arguments of a response object out of the JSON that the core reads.
 *
 * Arguments are most of a response, and they can be checked where they are. So each member that may hold them gets a
 * stand-in, and the core reads only the rest: see `outline` in its `reply` module. This file only guesses where
 * arguments are. The guess counts if the core then finds every stand-in as the whole arguments of one call.
 */

import type { PlainCall } from "./plain-reply.js";

type Members = Record<string, unknown>;
/** A call's arguments as text, or as a plain copy. */
export type Arguments = string | object;

/** A shorter string gains nothing by a stand-in. */
const LONG_TEXT = 64;

/** The key of each stand-in. No model can know it. Some runtimes have no random numbers while a module loads. */
let mark: string | undefined;

function mayBeArguments(key: string, member: unknown): member is Arguments {
  if (key !== "arguments" && key !== "input" && key !== "args") return false;
  // Blank or empty arguments can mean that they never came, so the core must see them.
  if (typeof member === "string") return member.length >= LONG_TEXT && member.includes('"');
  return (
    typeof member === "object" && member !== null && !Array.isArray(member) && Object.keys(member).length > 0
  );
}

export class Outline {
  /** The response with its stand-ins, if it has any. */
  readonly json: string | undefined;
  readonly #mark = (mark ??= `callpact${Math.random()}`);
  /** By the JSON of their stand-ins. */
  readonly #taken = new Map<string, { owner: Members; key: string; sent: Arguments }>();

  /** @param response A plain copy, which is left as it was. */
  constructor(response: object) {
    this.#take(response);
    this.json = this.#taken.size > 0 ? JSON.stringify(response) : undefined;
    for (const { owner, key, sent } of this.#taken.values()) owner[key] = sent;
  }

  /** The real arguments of each of the `calls` that the core has found in {@link json}, if the guess was right. */
  argumentsOf(calls: readonly PlainCall[]): Arguments[] | undefined {
    const all: Arguments[] = [];
    for (const { raw } of calls) {
      const sent = this.#taken.get(raw)?.sent;
      if (sent === undefined && raw.includes(this.#mark)) return undefined;
      this.#taken.delete(raw);
      all.push(sent ?? raw);
    }
    return this.#taken.size === 0 ? all : undefined;
  }

  #take(part: unknown): void {
    if (typeof part !== "object" || part === null) return;
    if (Array.isArray(part)) {
      for (const item of part) this.#take(item);
      return;
    }
    const owner = part as Members;
    for (const key of Object.keys(owner)) {
      const member = owner[key];
      if (mayBeArguments(key, member)) {
        const json = `{"${this.#mark}":${this.#taken.size}}`;
        owner[key] = typeof member === "string" ? json : { [this.#mark]: this.#taken.size };
        this.#taken.set(json, { owner, key, sent: member });
      } else if (key !== "parameters") {
        // The Responses API repeats the tools' schemas under that key, and they may declare an `input`.
        this.#take(member);
      }
    }
  }
}
