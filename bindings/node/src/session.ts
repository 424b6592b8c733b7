/** One call of the addon during which it may call back: the other half of `callpact-host/src/js/session.rs`. */

import { callbackIn, Context, type Hosts, invoke, reworded } from "./callback.js";
import { wellFormedJson, errorList, type Path, type RefusalData, refusalOf, type Shown } from "./errors.js";
import { translated } from "./faults.js";
import { SymbolKeys, withSymbolNames } from "./symbols.js";
import { assemble, isUnreadable, type Tape, Unreadable } from "./tape.js";
import { bail, foreignName, hasSurrogate, isRecord, messageOf, StandIns } from "./values.js";
import type { Journal } from "./journal.js";
import { instant } from "./js-keywords.js";

/** How many items and members one check may read. */
const MOST_PARTS = 1 << 24;
/** A small value is not worth looking for shared parts in. */
const SLOTS_BEFORE_SHARING = 256;
/** Stands for a member that is not a JSON scalar. */
const UNOPENED: never[] = [];

let current: Session | undefined;

/** The one function through which the addon calls back. */
export function bridge(request: number | string): string {
  return (current as Session).answer(request);
}

export class Session {
  /** Answers the requests that are particular to one method, with JSON text. */
  serve: ((request: unknown[]) => string) | undefined = undefined;
  private readonly slots: unknown[] = [];
  /** For each slot of a member or an item, the slot of what holds it. */
  private readonly parents: number[] = [];
  private symbols: SymbolKeys | undefined = undefined;
  private opened: Map<unknown, number> | undefined = undefined;
  private journal: Journal | undefined = undefined;
  private pathOfPart: Path | undefined = undefined;
  private failure: { thrown: unknown } | undefined = undefined;
  private standIns: StandIns | undefined = undefined;

  constructor(private readonly hosts: Hosts) {}

  /** Makes `call` with this as the current session, and throws what a callback threw. */
  run<T>(call: () => T): T {
    const outer = current;
    // oxlint-disable-next-line typescript/no-this-alias
    current = this;
    let result: T;
    try {
      result = call();
    } catch (error) {
      throw this.failure ? this.failure.thrown : translated(error);
    } finally {
      current = outer;
    }
    if (this.failure) throw this.failure.thrown;
    return result;
  }

  /**
   * Answers the calls in `journal` as they were answered before.
   *
   * @param pathOfPart Where the value lies, if it is only a part. The run then ends at any other call of a user's function.
   */
  replay(journal: Journal, pathOfPart?: Path): void {
    this.journal = journal;
    this.pathOfPart = pathOfPart;
  }

  /** Puts the value to be checked in the first slot, and describes it. */
  start(value: unknown): string {
    this.slots.push(value);
    return this.describe(0);
  }

  /** The output or the errors that an answer of the interpreter stands for. `copies` is as for `assemble`. */
  result(answer: string, copies?: WeakSet<object>, shown?: Shown): unknown {
    const parsed = this.parse(answer.startsWith("{") ? withSymbolNames(answer) : answer) as
      Tape | RefusalData;
    const [root] = this.slots;
    if (!Array.isArray(parsed))
      return errorList(
        parsed.errors.map((it) => reworded(it, this.hosts, root)),
        root,
        shown,
      );
    try {
      return assemble(parsed, this.slots, this.symbols, copies);
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      const complaint = { code: "domain", expected: "readable throughout", actual: unreadable(error.thrown) };
      return errorList(refusalOf([complaint]).errors, undefined, shown);
    }
  }

  answer(request: number | string): string {
    if (typeof request === "number") return this.describe(request);
    try {
      const parts = this.parse(request) as unknown[];
      if (parts[0] === "call")
        return this.call(parts[1] as number | string, parts[2] as Tape, parts[3] as Path);
      if (parts[0] === "sample") return this.sample(parts[1] as number | string);
      if (parts[0] === "symbol")
        return this.keep((this.symbols ??= new SymbolKeys()).keyOf(parts[1] as string));
      return parts[0] === "instant"
        ? JSON.stringify(instant(parts[1] as string))
        : (this.serve?.(parts) ?? "null");
    } catch (thrown) {
      if (!isUnreadable(thrown)) this.failure ??= { thrown };
      return "null";
    }
  }

  /** The value of JSON that the addon has written during this session. */
  parse(json: string): unknown {
    return JSON.parse(this.standIns?.unmask(json) ?? json);
  }

  /** Gives `value` a slot, and answers with its number. */
  private keep(value: unknown): string {
    return String(this.slots.push(value) - 1);
  }

  /**
   * What the factory of a default makes, to check while building. A program's factory may need something that is not
   * there yet, such as a request, so one that throws or gives nothing is checked only when it is used.
   */
  private sample(key: number | string): string {
    const factory = callbackIn(this.hosts, key);
    if (!factory?.isTried) return "null";
    try {
      const made = factory.run(null as never, new Context([]));
      return typeof key === "number" && (made === undefined || made === null) ? "null" : this.keep(made);
    } catch {
      return "null";
    }
  }

  private call(key: number | string, tape: Tape, written: Path): string {
    const callback = callbackIn(this.hosts, key);
    const value = assemble(tape, this.slots, this.symbols);
    const path = this.symbols ? (JSON.parse(withSymbolNames(JSON.stringify(written))) as Path) : written;
    const earlier =
      callback.role === "test" ? undefined : this.journal?.take(key, [...(this.pathOfPart ?? []), ...path]);
    // An object that has been converted on the way is a new copy in each tier.
    const isSame = earlier && (typeof value === "object" || Object.is(earlier.value, value));
    if (!isSame && this.pathOfPart && callback.role !== "test") bail();
    const reply = isSame ? earlier.reply : invoke(callback, value, new Context(path));
    if (reply === "pass") return "true";
    if ("thrown" in reply) throw reply.thrown;
    return "output" in reply ? this.keep(reply.output) : wellFormedJson(reply.complaints);
  }

  /** The top level of a slot's value, as `TopLevel::described` reads it. Each member gets the next slot. */
  private describe(slot: number): string {
    const value = this.slots[slot];
    try {
      const scalar = this.scalar(value);
      return JSON.stringify(scalar === UNOPENED ? this.open(value, slot) : scalar);
    } catch (thrown) {
      return JSON.stringify(["foreign", unreadable(thrown)]);
    }
  }

  private open(value: unknown, slot: number): unknown[] {
    if (value instanceof Unreadable) throw value.thrown;
    const isArray = Array.isArray(value);
    if (!isArray && !isRecord(value)) return ["foreign", foreignName(value).toWellFormed()];
    const { slots, parents } = this;
    for (let holder = parents[slot]; holder !== undefined; holder = parents[holder])
      if (slots[holder] === value) return ["same", holder];
    if (slots.length > SLOTS_BEFORE_SHARING && slot > 0) {
      const earlier = (this.opened ??= new Map()).get(value);
      if (earlier !== undefined) return ["same", earlier];
      this.opened.set(value, slot);
    }
    if (isArray) {
      const { length } = value;
      if (slots.length + length > MOST_PARTS) return ["limit", `made of at most ${MOST_PARTS} parts`];
      const description: unknown[] = ["array", slots.length];
      for (let index = 0; index < length; index++) description.push(this.member(value, index, slot));
      return description;
    }
    let keys = Object.keys(value);
    const description: unknown[] = ["object", slots.length, keys.length];
    const names = Object.getOwnPropertyNames(value);
    if (names.length > keys.length) keys = [...new Set([...keys, ...names])];
    for (const key of keys) description.push(this.scalar(key), this.member(value, key, slot));
    for (const key of Object.getOwnPropertySymbols(value))
      description.push([(this.symbols ??= new SymbolKeys()).textOf(key)], this.member(value, key, slot));
    return description;
  }

  private member(parent: object, key: PropertyKey, parentSlot: number): unknown {
    let value: unknown;
    try {
      value = (parent as Record<PropertyKey, unknown>)[key];
    } catch (thrown) {
      value = new Unreadable(thrown);
    }
    this.parents[this.slots.push(value) - 1] = parentSlot;
    return this.scalar(value);
  }

  private scalar(value: unknown): unknown {
    if (typeof value !== "string")
      return value === null || typeof value === "boolean" || Number.isFinite(value) ? value : UNOPENED;
    return hasSurrogate(value) ? (this.standIns ??= new StandIns()).mask(value) : value;
  }
}

function unreadable(thrown: unknown): string {
  return `unreadable: ${messageOf(thrown).slice(0, 200).toWellFormed()}`;
}
