/** A ledger of model calls, in a SQLite file or in PostgreSQL. Its work runs on a thread of its own. */

import { type Business, ServedBusiness } from "./business.js";
import { concluded, type Contract, type Judged, type Migrated, type Newest } from "./contract.js";
import { INNER } from "./is-contract.js";
import { type ErrorData, TypeErrors } from "./errors.js";
import { translated } from "./faults.js";
import { RECORD_JUDGED } from "./reporter.js";
import { concealed } from "./inspect.js";
import { type Json, type JsonObject, optionsJson, stringify } from "./json.js";
import { type Handle, type Held, native as schemas } from "./native.js";
import { native } from "./native/ledger.js";
import {
  type Outcome,
  parse,
  PARSE_OPTIONS,
  type ParseOptions,
  refused,
  type Repair,
  settled,
  type Unsettled,
} from "./parse.js";
import type { Drift, LedgerReplay, Pruned, RolloutStatus } from "./reports.js";
import { type Output, resolve, type SchemaLike } from "./resolve.js";
import { server } from "./served.js";
import { read } from "./tape.js";
import { messageOf, numberOf } from "./values.js";
import { type Target, wire, type Wire } from "./wire.js";

/** One output of a model. */
export interface LedgerCall {
  /** What identifies the call in the whole ledger. */
  readonly requestId: string;
  /** The model's raw output. */
  readonly text: string;
  readonly schemaVersion?: number;
  readonly promptVersion?: string;
  readonly model?: string;
  readonly codeVersion?: string;
  /** Why the model stopped, in its provider's word. */
  readonly stop?: string | null | undefined;
  /** The request's body, for model replay. */
  readonly request?: object;
  /** When the call was made, if that was not now. */
  readonly time?: Date | string;
  /** The wire form that the model wrote in, from which the text is decoded. */
  readonly target?: Target | undefined;
  /** The server whose tool was called. */
  readonly server?: string | undefined;
  /** Your own labels, such as a trace id, a tenant or a link. They are stored unmasked. */
  readonly labels?: Readonly<Record<string, string | undefined>> | undefined;
  /** The request id of the refused call that this one tries again. */
  readonly retryOf?: string | undefined;
}

export type State =
  "received" | "validated" | "migrated" | "processed" | "rejected" | "manual_review" | "dismissed";
export type Claim = "won" | "running" | "done" | "in_review" | "dismissed";

/** What recording came to. It exists only once the call is on disk. */
export interface Receipt<Verdict> {
  readonly requestId: string;
  /** False if the ledger had this call already, so that nothing changed. */
  readonly isNew: boolean;
  readonly state: State;
  /** The value, unmasked, or why the text was refused. */
  readonly outcome: Verdict;
}

/** A stored call, as the command line's `--json` prints it. */
export interface LedgerRecord {
  readonly request_id: string;
  readonly state: State;
  readonly value?: Json;
  readonly repairs?: readonly Repair[];
  readonly errors?: readonly ErrorData[];
  readonly [key: string]: unknown;
}

/** Which calls to look at. */
export interface Filter {
  /** The name of a contract or a tool. */
  readonly name?: string;
  readonly since?: Date | string;
  readonly until?: Date | string;
  readonly model?: string;
  readonly promptVersion?: string;
  readonly schemaVersion?: number;
  readonly state?: State;
  readonly target?: Target;
  readonly server?: string;
  /** Calls that have all of these labels. */
  readonly labels?: Readonly<Record<string, string>>;
  readonly retryOf?: string;
}

export interface OpenOptions {
  readonly mustExist?: boolean;
  /** An age public key. Each masked call is then also stored whole, encrypted to it. */
  readonly publicKey?: string | undefined;
  /** An age private key, or the content of its file. Sealed calls are then read with their real values. */
  readonly privateKey?: string | undefined;
}

export interface ReplayOptions extends RecordOptions {
  /** Changes that masks keep from being judged and that pass all the same, by their names in `unproved`. */
  readonly accept?: readonly string[];
}

export type { Business };

export interface RecordOptions extends Omit<ParseOptions, "stop"> {
  /** Whether `request` is stored even under sensitive paths. It is then stored unmasked. */
  readonly keepRequests?: boolean;
  /** The wire form of a call that names none. */
  readonly target?: Target | undefined;
}

/** A tool that has no contract. */
export interface LedgerTool<S> {
  readonly name: string;
  readonly schema: S;
  /** JSON Pointers to the values that are masked before anything is written. */
  readonly sensitive?: readonly string[];
}

type AnyContract = Pick<Contract, typeof INNER>;
interface Recorded {
  receipt: { request_id: string; new: boolean; state: State };
  verdict: unknown;
  correction: Unsettled | null;
}

const RECORD_OPTIONS = [...PARSE_OPTIONS.filter((it) => it !== "stop"), "keepRequests", "target"];
const CALL_KEYS = [
  "requestId",
  "text",
  "schemaVersion",
  "promptVersion",
  "model",
  "codeVersion",
  "stop",
  "request",
  "time",
  "target",
  "server",
  "labels",
  "retryOf",
];

/** The options as plain data, with dates as text. */
function plain(options: object | undefined, known?: readonly string[]): JsonObject {
  return JSON.parse(optionsJson(options, known) ?? "{}") as JsonObject;
}

/** The escape of `half`, which the backslashes before it must not undo. */
function escaped(_: string, slashes: string, half: string): string {
  return slashes + (slashes.length % 2 ? "\\" : "") + JSON.stringify(half).slice(1, -1);
}

/** The call with the keys of `callpact record`'s lines. */
function line({ request, ...call }: LedgerCall): object {
  const entries = Object.entries(plain(call, CALL_KEYS)).map(([key, it]) => [
    key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`),
    it,
  ]);
  // Half a surrogate pair cannot be stored, and the call must be. Its escape is refused as the half would be.
  const text =
    typeof call.text === "string" && !call.text.isWellFormed()
      ? call.text.replace(/(?<!\\)(\\*)(\p{Cs})/gu, escaped)
      : call.text;
  return { ...Object.fromEntries(entries), text, request };
}

/** The errors of an outcome, as the addon reads them. */
function faultsOf(outcome: Outcome<unknown>): object[] | undefined {
  if (outcome.ok) return undefined;
  return outcome.errors.map(({ code, path, expected, actual }) => ({
    code,
    path,
    expected,
    actual: actual.toWellFormed(),
  }));
}

function receiptOf<Verdict>({ receipt }: Recorded, outcome: Verdict): Receipt<Verdict> {
  return { requestId: receipt.request_id, isNew: receipt.new, state: receipt.state, outcome };
}

const wires = new WeakMap<object, Map<Target, Wire<unknown, unknown>>>();

function parseIn(
  target: Target | undefined,
  schema: SchemaLike,
  text: string,
  options: ParseOptions,
): Outcome<unknown> {
  if (!target) return parse(schema, text, options);
  const key = resolve(schema);
  const made = wires.get(key) ?? new Map<Target, Wire<unknown, unknown>>();
  const form = made.get(target) ?? wire(schema, target);
  wires.set(key, made.set(target, form));
  return form.parse(text, options);
}

export class Ledger {
  readonly #ledger: Held<"ledger"> = native.ledger();
  /** The contracts and guards of the requests under way, whose functions the ledger's thread may still call. */
  readonly #inUse = new Set<{ owner: unknown }>();

  /** The schema that each tool was last recorded with, whose checks its corrections must pass. */
  readonly #tools = new Map<string, SchemaLike>();

  private constructor() {}

  /**
   * Opens the ledger in a file, at a `postgres://` URL or in `:memory:`, and makes one if there is none.
   * The default is `$CALLPACT_LEDGER`, or else `.callpact/ledger.db`.
   */
  static async open(location?: string, options?: OpenOptions): Promise<Ledger> {
    const [given, ledger] = [plain(options, ["mustExist", "publicKey", "privateKey"]), new Ledger()];
    try {
      await ledger.#run("open", { location, ...given });
    } catch (error) {
      await ledger.close();
      throw error;
    }
    return ledger;
  }

  /** Parses, migrates, judges, masks and stores one call. A refused text is stored too, for review. */
  async record<Versions, Decisions>(
    contract: Contract<Versions, Decisions>,
    call: LedgerCall,
    options?: RecordOptions,
  ): Promise<Receipt<Judged<Newest<Versions>, Decisions>>> {
    const given = plain(options, RECORD_OPTIONS);
    const bigint = options?.bigint ?? contract[INNER].bigint;
    const recorded = await this.#run<Recorded>(
      "record",
      {
        ...given,
        bigint,
        call: line({ ...call, target: call.target ?? options?.target }),
        recorder: [numberOf(contract), given],
      },
      contract,
    );
    const outcome = concluded<Judged<Newest<Versions>, Decisions>>(recorded.verdict, bigint);
    return receiptOf(recorded, concealed(outcome, contract[INNER].mask, contract.newest));
  }

  /** Parses, masks and stores one call of a tool that has no contract. If its schema throws, the call is stored first. */
  async recordTool<S extends SchemaLike>(
    tool: LedgerTool<S>,
    call: LedgerCall,
    options: RecordOptions = {},
  ): Promise<Receipt<Outcome<Output<S>>>> {
    const { keepRequests, target: usual, ...rest } = options;
    const target = call.target ?? usual;
    const [given, { schema, ...about }] = [{ tool: tool.name, ...plain(rest, RECORD_OPTIONS) }, tool];
    const resolved = resolve(schema);
    const { handle } = resolved;
    this.#tools.set(tool.name, schema);
    let outcome: Outcome<Output<S>>;
    let failure: { thrown: unknown } | undefined;
    try {
      outcome = parseIn(target, schema, call.text, { ...given, stop: call.stop }) as Outcome<Output<S>>;
    } catch (thrown) {
      failure = { thrown };
      // The exception's message may quote a sensitive value.
      outcome = refused(
        TypeErrors.fromComplaints([{ expected: "a value on which the schema does not throw" }]),
      );
    }
    const setUp = {
      ...given,
      ...plain(about, ["name", "sensitive"]),
      keepRequests,
      hasOwnChecks: resolved.finish !== undefined,
    };
    const request = {
      ...setUp,
      call: line({ ...call, target }),
      faults: faultsOf(outcome),
      recorder: [numberOf(handle), setUp],
    };
    const recorded = await this.#run<Recorded>("recordTool", request, undefined, handle);
    if (recorded.correction) outcome = settled(resolved, recorded.correction, rest);
    else if (failure) throw failure.thrown;
    const { sensitive = [] } = tool;
    return receiptOf(
      recorded,
      sensitive.length ? concealed(outcome, schemas.schemaMask(handle, sensitive)) : outcome,
    );
  }

  /**
   * Stores a call as a guard has judged it. `ownSchema` is that of the tool `name`, if it has checks in JavaScript.
   *
   * @internal
   */
  async [RECORD_JUDGED](
    call: Held<"recordable">,
    about: { guard: object; requestId: string; name: string; ownSchema: SchemaLike | undefined },
  ): Promise<void> {
    const { guard, requestId, name, ownSchema } = about;
    if (ownSchema !== undefined) this.#tools.set(name, ownSchema);
    const hasOwnChecks = ownSchema !== undefined;
    const request = stringify({ requestId, hasOwnChecks, recorder: [numberOf(guard), hasOwnChecks] });
    await this.#holding(guard, () =>
      native.ledgerRun(this.#ledger, "recordJudged", request, undefined, undefined, call),
    );
  }

  get(requestId: string): Promise<LedgerRecord> {
    return this.#run("get", { requestId });
  }

  /** The records that `filter` chooses, the oldest first. */
  async records(filter?: Filter, limit?: number): Promise<LedgerRecord[]> {
    return this.#run("records", { filter: plain(filter), limit });
  }

  async count(filter?: Filter): Promise<number> {
    return this.#run("count", { filter: plain(filter) });
  }

  /**
   * A call's accepted value in any version of its contract: the newest by default. One with a mask in it is
   * refused, so that nothing runs on it. `masked` gives it, to look at.
   */
  async valueAs(
    requestId: string,
    contract: AnyContract,
    version?: number,
    options?: { readonly masked?: boolean },
  ): Promise<Migrated<unknown>> {
    const value = await this.#run("valueAs", { requestId, version, ...plain(options, ["masked"]) }, contract);
    return concluded({ ok: true, value }, contract[INNER].bigint);
  }

  /** Asks for the right to run a side effect. Of all who ever ask, exactly one wins, and must `finish` or `abandon`. */
  claim(requestId: string, action: string, leaseMs?: number): Promise<Claim> {
    return this.#run("claim", { requestId, action, leaseMs });
  }

  async finish(requestId: string, action: string): Promise<void> {
    await this.#run("finish", { requestId, action });
  }

  /** Says that a claimed action failed, and sends the call to review. */
  async abandon(requestId: string, action: string, reason: string): Promise<void> {
    await this.#run("abandon", { requestId, action, reason });
  }

  /** Claims `action`, and on winning runs `effect` and finishes it. If it throws, the call goes to review. */
  async runOnce<T>(
    requestId: string,
    action: string,
    effect: () => T | Promise<T>,
  ): Promise<{ claim: "won"; result: T } | { claim: Exclude<Claim, "won"> }> {
    const claim = await this.claim(requestId, action);
    if (claim !== "won") return { claim };
    let result: T;
    try {
      result = await effect();
    } catch (error) {
      await this.abandon(requestId, action, messageOf(error));
      throw error;
    }
    await this.finish(requestId, action);
    return { claim, result };
  }

  /** The side effects that have been claimed for a call, and how far each has come. */
  actions(requestId: string): Promise<JsonObject[]> {
    return this.#run("actions", { requestId });
  }

  /** Marks a call as processed, for a program that does not claim its side effects. */
  async markProcessed(requestId: string): Promise<void> {
    await this.#run("markProcessed", { requestId });
  }

  /** Says whether an action that was left unfinished took effect. */
  settle(requestId: string, action: string, ran: boolean): Promise<LedgerRecord> {
    return this.#run("settle", { requestId, action, ran });
  }

  /** The calls that wait for a person, the oldest first. */
  async review(filter?: Filter, limit?: number): Promise<LedgerRecord[]> {
    return this.#run("review", { filter: plain(filter), limit });
  }

  /**
   * Validates a correction of a call in review, and stores it beside the original. `by` says who made it.
   * A tool's correction must pass all the checks of `schema`, or of the one that `recordTool` was last given.
   */
  async fix(
    requestId: string,
    value: unknown,
    options: {
      contract?: AnyContract;
      schema?: SchemaLike;
      version?: number;
      reason?: string;
      by?: string;
    } = {},
  ): Promise<LedgerRecord> {
    const { contract, version, reason, by } = options;
    const schema = contract
      ? undefined
      : (options.schema ?? this.#tools.get((await this.get(requestId))["name"] as string));
    const verdict =
      schema === undefined ? {} : { checked: true, faults: faultsOf(parse(schema, stringify(value))) };
    return this.#run("fix", { requestId, value, version, reason, by, ...verdict }, contract);
  }

  dismiss(requestId: string, reason: string): Promise<LedgerRecord> {
    return this.#run("dismiss", { requestId, reason });
  }

  /**
   * Judges the stored calls with today's contract, and writes nothing. The reports are those of `--json`.
   * With `business`, it also compares what that makes of each value as it was stored and as it is judged today.
   */
  async replay(
    contract: AnyContract,
    filter?: Filter,
    { business, ...options }: ReplayOptions & { readonly business?: Business } = {},
  ): Promise<LedgerReplay> {
    const request = { ...plain(options, [...RECORD_OPTIONS, "accept", "business"]), filter: plain(filter) };
    if (business === undefined) return this.#run("replay", request, contract);
    const served = new ServedBusiness(business);
    const { handle, bigint } = contract[INNER];
    const json = stringify({ bigint, ...request, business: served.number });
    const report = await this.#holding([contract, served], () =>
      native.ledgerRun(this.#ledger, "replay", json, handle, undefined, undefined, server()),
    );
    served.finish();
    return read(report);
  }

  /** Where a rollout stands. */
  async status(contract: AnyContract, filter?: Filter, options?: ReplayOptions): Promise<RolloutStatus> {
    return this.#run(
      "status",
      { ...plain(options, [...RECORD_OPTIONS, "accept"]), filter: plain(filter) },
      contract,
    );
  }

  /** Counts repairs and refusals, and proposes to adopt the keys that models keep inventing. */
  async drift(contract?: AnyContract, filter?: Filter): Promise<Drift> {
    return this.#run("drift", { filter: plain(filter) }, contract);
  }

  /** Deletes the calls made before a time. Those in review stay, unless `inReview` is `delete`. */
  async prune(before: Date | string, filter?: Filter, inReview?: "keep" | "delete"): Promise<Pruned> {
    return this.#run("prune", { ...plain({ before }, ["before"]), filter: plain(filter), inReview });
  }

  /** Closes the database, after all that has been asked of it. */
  async close(): Promise<void> {
    await this.#run("close", {});
  }

  async #run<T>(method: string, request: object, contract?: AnyContract, schema?: Handle): Promise<T> {
    const run = () =>
      native.ledgerRun(this.#ledger, method, stringify(request), contract?.[INNER].handle, schema);
    return read(await this.#holding(contract, run));
  }

  async #holding(owner: unknown, run: () => Promise<string>): Promise<string> {
    const use = { owner };
    this.#inUse.add(use);
    try {
      return await run();
    } catch (error) {
      throw translated(error);
    } finally {
      this.#inUse.delete(use);
    }
  }
}
