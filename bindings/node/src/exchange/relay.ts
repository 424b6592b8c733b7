/**
 * The core's relay of one request: see `js/exchange.rs` in `callpact-host`. This file runs the program's own checks
 * for it, and passes what it reports to the log, the span, the event hook and the ledger.
 */

import { TypeErrors, wellFormedJson } from "../errors.js";
import type { Held } from "../native.js";
import { native } from "../native/tools.js";
import { type Outcome, refused, settled, type Unsettled } from "../parse.js";
import { type Checked, kindOf, type Report, Reporter } from "../reporter.js";
import type { Resolved } from "../resolve.js";
import { read } from "../tape.js";
import type { Setup } from "./setup.js";
import type { Span } from "./telemetry.js";

export interface HeaderEdits {
  readonly remove: readonly string[];
  readonly set: readonly (readonly [name: string, value: string])[];
}

/** The status for the client, and the edits to the upstream's headers. */
export interface Head {
  readonly status: number;
  readonly headers: HeaderEdits;
}

export interface ChangedRequest {
  readonly body: string;
  readonly headers: HeaderEdits;
}

export type Begin = { readonly step: "pass" | "read" } | { readonly step: "stream"; readonly head: Head };

export interface Next {
  readonly step: "again" | "done" | "abort";
  readonly head?: Head | null;
  readonly bytes: Uint8Array | null;
}

interface Event {
  readonly name: string;
  readonly line: string | null;
  readonly attributes: object;
}

type CheckRequest = [position: number, name: string | null, accepted: Unsettled];

/** `settled` for a schema whose checks may be asynchronous. */
async function awaited(
  schema: Partial<Resolved>,
  accepted: Unsettled,
  bigint: boolean,
): Promise<Outcome<unknown>> {
  if (!schema.finishAsync) return settled(schema, accepted, { bigint });
  const outcome = settled({}, accepted, { bigint });
  if (!outcome.ok) return outcome;
  const value = await schema.finishAsync(outcome.value);
  return value instanceof TypeErrors ? refused(value) : { ...outcome, value };
}

/** The JSON of what the core is told of a check. */
function answerOf(checked: Checked | undefined): string {
  if (checked?.outcome) return checked.outcome.ok ? "null" : wellFormedJson(checked.outcome.errors);
  return JSON.stringify(kindOf(checked?.cause));
}

export class Relay {
  readonly handle: Held<"relay">;
  /** What the program's checks made of the latest try's calls or answer, by position. */
  checked: Checked[] = [];
  /** The outcomes of the same, once the listeners have been told of them. Without listeners there are none. */
  reported: object[] = [];
  /** The end of the body that the client got, which is all of a response that is not streamed. */
  lastBytes: Uint8Array | null = null;
  readonly #setup: Setup;
  readonly #reporter: Reporter;
  readonly #span: Span | undefined;
  #phase: "between tries" | "receiving" | "checking" | "abandoned" = "between tries";

  constructor(handle: Held<"relay">, setup: Setup, span: Span | undefined) {
    this.handle = handle;
    this.#setup = setup;
    this.#reporter = new Reporter(setup.offers, setup.listeners);
    this.#span = span;
    this.#reportEvents();
  }

  get isBetweenTries(): boolean {
    return this.#phase === "between tries";
  }

  /** Gives the body of the next try and the edits to the client's headers, unless its own request will do. */
  startTry(): ChangedRequest | undefined {
    this.#phase = "receiving";
    const changed = native.relayRequest(this.handle);
    return changed ? { body: changed[0], headers: JSON.parse(changed[1]) as HeaderEdits } : undefined;
  }

  begin(response: Response): Begin {
    return JSON.parse(
      native.relayBegin(this.handle, response.status, response.headers.get("content-type")),
    ) as Begin;
  }

  /** Ends a try. `breakage` says why its body did not come to its end, and is shown to the client. */
  async finish(breakage: string | undefined): Promise<Next> {
    this.#phase = "checking";
    const requests = native.relayExamine(this.handle, breakage);
    const checked: Checked[] = [];
    if (requests !== null)
      await Promise.all(
        read<CheckRequest[]>(requests).map(async (it) => (checked[it[0]] = await this.#check(it))),
      );
    if (this.#phase !== "checking") return { step: "abort", bytes: null };
    this.#phase = "between tries";
    const [next, bytes] = native.relayConclude(this.handle, `[${Array.from(checked, answerOf).join()}]`);
    [this.checked, this.lastBytes] = [checked, bytes];
    this.#report();
    return { ...(JSON.parse(next) as Omit<Next, "bytes">), bytes };
  }

  /** Ends the try at once, because the client has gone. What had come is recorded as refused. */
  abandon(): void {
    // The client of an observer has had each byte at once, so its calls are judged as they came.
    if (this.#setup.isObserved && this.#phase === "receiving")
      this.#setup.listeners.attempt("judging a cancelled request", () =>
        this.finish("the request was cancelled"),
      );
    if (this.#setup.isObserved || this.isBetweenTries) return;
    [this.#phase, this.checked] = ["abandoned", []];
    native.relayAbandon(this.handle);
    this.#report();
  }

  async #check([, name, accepted]: CheckRequest): Promise<Checked> {
    const offer = this.#reporter.offerOf(name);
    try {
      const bigint = this.#setup.takesBigint(offer);
      return { offer, outcome: await awaited(offer?.finishing ?? {}, accepted, bigint) };
    } catch (cause) {
      return { offer, cause };
    }
  }

  #report(): void {
    this.#reportEvents();
    const { onEvent, ledger } = this.#setup.listeners;
    if (!onEvent && !ledger && !native.relayHasSecrets(this.handle)) return;
    this.reported = [];
    for (const [at, [report, recordable]] of native
      .relayJudged(this.handle, ledger !== undefined)
      .entries()) {
      // The event of the same call has given the log its line, with the call's id and the try.
      const unlogged = { ...read<Report>(report), log: null };
      this.reported.push(this.#reporter.conclude(unlogged, this.checked[at], recordable, {}));
    }
  }

  #reportEvents(): void {
    const { listeners, logsAll } = this.#setup;
    for (const { name, line, attributes } of JSON.parse(native.relayEvents(this.handle) ?? "[]") as Event[]) {
      if (line !== null && (logsAll || name === "callpact.warning")) listeners.log(line);
      else if (line !== null && name === "callpact.refused") listeners.logRefusal(line);
      const span = this.#span;
      if (span) listeners.attempt("tracing", () => span.isRecording() && span.addEvent(name, attributes));
    }
  }
}
