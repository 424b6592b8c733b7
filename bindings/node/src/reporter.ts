/** Passing the core's verdicts to the log, the event hook and the ledger. */

import { errorList, type RefusalData } from "./errors.js";
import { LedgerError } from "./faults.js";
import type { CallEvent, CallOutcome, Offer, PolicyOptions } from "./guard.js";
import { MASK, type MaskedParts, printedAs } from "./inspect.js";
import type { Ledger } from "./ledger.js";
import type { Held } from "./native.js";

/** The ledger's method for a call that a guard has judged. */
export const RECORD_JUDGED: unique symbol = Symbol("callpact record judged");

/** What names an exception in a log or in feedback. Its message may quote a value. */
export function kindOf(thrown: unknown): string {
  if (thrown instanceof LedgerError) return thrown.code;
  return thrown instanceof Error && /^[\w$]{1,64}$/.test(thrown.name) ? thrown.name : "an exception";
}

/** Where verdicts go: the log, the event hook and the ledger. */
export class Listeners {
  readonly onEvent: PolicyOptions["onEvent"];
  readonly ledger: Ledger | undefined;
  readonly #log: (line: string) => void;
  readonly #logsRefusals: boolean;

  /** @param isQuiet Whether refusals are logged only if a `log` is given, because the caller sees them. */
  constructor({ onEvent, ledger, log }: PolicyOptions, isQuiet: boolean) {
    if (onEvent !== undefined && typeof onEvent !== "function")
      throw new TypeError("`onEvent` must be a function");
    if (log && typeof log !== "function") throw new TypeError("`log` must be a function or false");
    if (ledger !== undefined && !(RECORD_JUDGED in Object(ledger)))
      throw new TypeError("`ledger` must be what `await Ledger.open()` gives");
    this.onEvent = onEvent;
    this.ledger = ledger;
    this.#log = log === false ? () => {} : (log ?? ((line) => console.error(line)));
    this.#logsRefusals = !isQuiet || log !== undefined;
  }

  log(line: string): void {
    try {
      this.#log(`callpact: ${line.replace(/\p{Cc}/gu, "\ufffd")}`);
    } catch {
      // A broken log must not lose the call, and there is nowhere else to report it.
    }
  }

  logRefusal(line: string): void {
    if (this.#logsRefusals) this.log(line);
  }

  /** Starts `run` at once, and logs its failure. */
  attempt(what: string, run: () => unknown): void {
    (async () => run())().catch((thrown: unknown) => this.log(`${what} failed: ${kindOf(thrown)}`));
  }
}

/** What the core says of a judged call. */
export interface Report {
  readonly name: string;
  readonly refusal: RefusalData | null;
  readonly log: string | null;
  /** The arguments, if the call was repaired or refused. */
  readonly eventText: string | null;
  readonly masked: (MaskedParts & { readonly text: string }) | null;
}

/** What the program's own checks made of a call, or what they threw. */
export interface Checked {
  readonly name?: string | null;
  readonly offer: Offer | undefined;
  readonly outcome?: CallOutcome<unknown>;
  readonly cause?: unknown;
}

/** Tells the listeners of the calls of one list of tools. */
export class Reporter {
  readonly #tools: ReadonlyMap<string, Offer>;
  readonly #answer: Offer | undefined;
  readonly #listeners: Listeners;

  constructor(offers: readonly Offer[], listeners: Listeners) {
    this.#tools = new Map(offers.filter((it) => !it.isAnswer).map((it) => [it.name, it]));
    this.#answer = offers.find((it) => it.isAnswer);
    this.#listeners = listeners;
  }

  get isRecorded(): boolean {
    return this.#listeners.ledger !== undefined;
  }

  /** Whether a listener must hear of an accepted call that had these repairs. */
  mustReport(repairs: readonly unknown[]): boolean {
    return this.isRecorded || (repairs.length > 0 && this.#listeners.onEvent !== undefined);
  }

  /** The tool with this own name, or the answer. */
  offerOf(name: string | null): Offer | undefined {
    return name === null ? this.#answer : this.#tools.get(name);
  }

  /** Makes the outcome of a judged call, with the `head` members first, and tells the listeners of it. */
  conclude<Head extends object>(
    report: Report,
    checked: Checked | undefined,
    recordable: Held<"recordable"> | null | undefined,
    head: Head,
  ): Head & CallOutcome<unknown> {
    const { name, refusal, log, eventText, masked } = report;
    const listeners = this.#listeners;
    const { onEvent, ledger } = listeners;
    const own = checked?.outcome;
    // The program's own errors know the value that they are about.
    const errors = own?.ok === false ? own.errors : refusal && errorList(refusal.errors);
    const outcome = (
      refusal ? { ok: false, errors, feedback: refusal.feedback } : own
    ) as CallOutcome<unknown>;
    const requestId = ledger || onEvent ? crypto.randomUUID() : "";
    const offer = checked?.offer ?? this.offerOf(name);
    const shown = offer || !refusal ? name : "a call";

    if (log) listeners.logRefusal(log);
    if (onEvent && eventText !== null) {
      const event = masked ? maskedEvent(outcome.ok, masked) : { text: eventText, outcome };
      listeners.attempt(`${shown}: onEvent`, () => onEvent({ name, requestId, ...event }));
    }
    if (ledger && recordable) {
      const ownSchema = offer?.finishing.finish && offer.schema;
      const about = { guard: this, requestId, name, ownSchema };
      listeners.attempt(`${shown}: recording the call`, () => ledger[RECORD_JUDGED](recordable, about));
    }

    const whole = { ...head, ...outcome, ...(ledger && { requestId }) };
    if (checked && "cause" in checked) Object.defineProperty(whole, "cause", { value: checked.cause });
    return masked ? printedAs(whole, () => masked) : whole;
  }
}

function maskedEvent(
  ok: boolean,
  masked: NonNullable<Report["masked"]>,
): Pick<CallEvent, "text" | "outcome"> {
  const { text, value, repairs, errors } = masked;
  const outcome = ok ? { ok, value, repairs } : { ok, errors: errorList(errors), feedback: MASK };
  return { text, outcome };
}
