/**
 * The core's guard, behind toolsets and both integrations. The core judges each call: see `js/guard.rs` in
 * `callpact-host`. This file runs the program's own schemas for it.
 */

import { INNER, isContract } from "./is-contract.js";
import { type Complaint, wellFormedJson, TypeErrors } from "./errors.js";
import { Fittings } from "./fitting.js";
import { type JsonObject, NotJson, optionsJson, stringify } from "./json.js";
import type { Ledger } from "./ledger.js";
import type { Bridge, Bytes, Held } from "./native.js";
import { findPlainCall, native, type Reported } from "./native/tools.js";
import {
  type Accepted,
  dataIn,
  finished,
  type HeldOptions,
  type Outcome,
  type ParseOptions,
  type Refused,
  refused,
  type Repair,
  settled,
  type Unsettled,
} from "./parse.js";
import { type Checked, kindOf, type Listeners, type Report, Reporter } from "./reporter.js";
import { resolve, type Resolved, type SchemaLike } from "./resolve.js";
import { read } from "./tape.js";
import type { Target } from "./wire.js";

/** What a program says about one tool. */
export interface ToolSettings {
  /** The schema of its arguments, or a contract, whose newest version the tool then gets. */
  readonly schema?: SchemaLike;
  /** The names that it had before. A call by one of them reaches it, and none of them is offered. */
  readonly aliases?: readonly string[];
  /** Whether a call cannot be undone, so that less is repaired. */
  readonly destructive?: boolean;
  /** Whether it changes nothing, so that its arguments are read as data. */
  readonly readOnly?: boolean;
  /** Whether it is known to destroy nothing, whatever its name suggests. */
  readonly notDestructive?: boolean;
  /** MCP's hints, which say the same. */
  readonly annotations?: object;
  /** Whether to send it in the strict form of the target, or in the loose one. */
  readonly strict?: boolean;
  /** JSON Pointers to its arguments that the ledger, events and `inspect` mask. */
  readonly sensitive?: readonly string[];
}

/** What holds for all the tools. */
export interface PolicyOptions extends Pick<ParseOptions, "unknown" | "defaults" | "normalStops"> {
  /** The form in which the tools are sent. Calls' names and arguments are then decoded from it. */
  readonly target?: Target;
  /** The tools whose calls cannot be undone, so that less is repaired; `true` for all. */
  readonly destructive?: boolean | readonly string[];
  /** The tools that change nothing; `true` for all. A stricter mark on a tool wins. */
  readonly readOnly?: boolean | readonly string[];
  /** The new name of each tool that was renamed, by its old name. */
  readonly aliases?: Readonly<Record<string, string>>;
  /** JSON Pointers to the arguments that the ledger, events and `inspect` mask, in every tool. */
  readonly sensitive?: readonly string[];
  /** Hears of each repaired or refused call. It is not waited for, and what it throws changes nothing. */
  readonly onEvent?: (event: CallEvent) => unknown;
  /** Records every call. No call waits for it. */
  readonly ledger?: Ledger;
  /** Takes a line for each refusal, with codes and declared paths but no values. */
  readonly log?: ((line: string) => void) | false;
}

/** What a guard made of one call or answer. */
export type CallOutcome<T> = { readonly requestId?: string } & (
  | (Accepted<T> & { /** Those of the tool's contract. */ readonly decisions?: JsonObject })
  | (Refused & { /** What the tool's schema threw, if it did. */ readonly cause?: unknown })
);

/** A call or a structured answer that was repaired or refused. Its sensitive values are masked. */
export interface CallEvent {
  /** The tool's name, or `output` for structured output that has no name. */
  readonly name: string;
  /** What identifies it in the ledger. */
  readonly requestId: string;
  /** The arguments as they came. */
  readonly text: string;
  readonly outcome: CallOutcome<unknown>;
}

/** The JSON of the options that the core reads. */
export function policyJson(options: PolicyOptions): string | undefined {
  for (const key of ["destructive", "readOnly"] as const) {
    const names: unknown = options[key];
    if (typeof names === "object" && names !== null && !Array.isArray(names))
      throw new TypeError(`\`${key}\` must be a boolean or an array of tool names`);
  }
  const { onEvent: _onEvent, ledger: _ledger, log: _log, ...policy } = options;
  return optionsJson(policy);
}

/** A tool as a framework lists it, in MCP's shape. */
export interface Listed {
  readonly name: string;
  readonly inputSchema?: unknown;
  readonly annotations?: object | undefined;
  readonly strict?: boolean | undefined;
}

/** How an offer comes by its schema, and what runs on a value that the core has accepted. */
export interface OfferSetup {
  readonly isAnswer?: boolean;
  /** Whether the listed schema was exported from one that may strip keys, and that reads each call next. */
  readonly isExported?: boolean;
  /** Whether no scalar may be given another type, because an unseen function may read it in its own way. */
  readonly keepsTypes?: boolean;
  /** What stands in for the resolved `schema` of the settings. */
  readonly resolved?: Resolved | undefined;
}

/** One tool or answer, which serves every guard that has it. */
export class Offer {
  readonly name: string;
  readonly isAnswer: boolean;
  readonly handle: Held<"offer">;
  /** The schema or the contract, whose functions the core calls for as long as this keeps them alive. */
  readonly schema: SchemaLike | undefined;
  /** The second stage of its schema. The core has the first. */
  readonly finishing: Omit<Resolved, "handle">;
  readonly bigint: boolean;
  readonly keepsTypes: boolean;

  constructor(listed: Listed, { schema, annotations, ...settings }: ToolSettings, setup: OfferSetup = {}) {
    const contract = isContract(schema) ? schema[INNER] : undefined;
    const resolved = contract
      ? undefined
      : (setup.resolved ?? (schema === undefined ? undefined : resolve(schema)));
    const { handle, ...finishing } = resolved ?? {};
    const { isAnswer = false, isExported } = setup;
    const about = {
      name: listed.name,
      isAnswer,
      isExported,
      settings: JSON.parse(optionsJson(settings) ?? "{}"),
    };
    // Half a surrogate pair in a description must not make the whole tool unreadable.
    const json = wellFormedJson({ ...listed, annotations: { ...listed.annotations, ...annotations } });
    this.handle = native.offer(json, JSON.stringify(about), handle, contract?.handle);
    [this.name, this.isAnswer, this.schema, this.finishing] = [listed.name, isAnswer, schema, finishing];
    this.bigint = contract?.bigint ?? false;
    this.keepsTypes = setup.keepsTypes ?? false;
  }
}

const CLEAN = { refusal: null, log: null, eventText: null, masked: null };

function hasAny(options: object | undefined): boolean {
  return options !== undefined && Object.values(options).some((it) => it !== undefined);
}

/** What a front end knows of a call beside its name and its arguments. */
export interface CallDetails {
  /** How the arguments are given: see `ArgumentsForm` in the core. */
  readonly form?: "text" | "value" | "member" | "built-in";
  readonly namespace?: string | undefined;
  readonly model?: string | undefined;
  readonly server?: string | undefined;
  /** These refuse the call, whatever it holds. */
  readonly faults?: readonly Complaint[] | undefined;
}

/** The repairs that give a scalar another type, and that type. */
const NEW_TYPES = new Map([
  ["string_to_number", "a number"],
  ["string_to_boolean", "a boolean"],
  ["string_to_null", "null"],
  ["number_to_string", "a string"],
  ["wrapped_in_array", "an array"],
]);

/** A fault for each scalar that `repairs` gave another type. */
function retypedScalars(repairs: readonly Repair[]): Complaint[] {
  return repairs.flatMap(({ code, path, was }) => {
    const expected = NEW_TYPES.get(code);
    return expected && typeof was !== "object"
      ? [{ code: "domain", path, expected, actual: `a ${typeof was}` }]
      : [];
  });
}

/** What JavaScript has learnt of a call before the core judges it. */
export interface Known {
  /** The numbers that another parser may have rounded. */
  readonly inexact?: readonly number[];
  /** What the tools' schemas made of the first calls, so that they are not run again. */
  readonly earlier?: readonly Attempted[];
}

/** What the second stage of a tool's schema gave or threw. */
export type Attempted = Outcome<unknown> | { readonly ok: false; readonly thrown: unknown };

export function attempted(finish: Resolved["finish"], data: unknown, repairs: readonly Repair[]): Attempted {
  try {
    return finished(finish, data, repairs);
  } catch (thrown) {
    return { ok: false, thrown };
  }
}

/** The program's own checks on the calls of one reply. It keeps what they make of each. */
export class OwnChecks {
  readonly results = new Map<number, Checked>();
  readonly run: Bridge;

  constructor(guard: Guard, options: ParseOptions | undefined, { inexact = [], earlier }: Known = {}) {
    this.run = (request) => {
      const [position, name, accepted] = read<[number, string | null, Unsettled]>(request as string);
      const offer = guard.offerOf(name);
      try {
        const bigint = options?.bigint ?? offer?.bigint ?? false;
        const retyped = offer?.keepsTypes && accepted.ok ? retypedScalars(accepted.repairs) : [];
        const before = earlier?.[position];
        if (before && "thrown" in before) throw before.thrown;
        const outcome =
          retyped.length > 0
            ? refused(TypeErrors.fromComplaints(retyped))
            : (before ?? settled(offer?.finishing ?? {}, accepted, { bigint }, inexact));
        this.results.set(position, { name, offer, outcome });
        return outcome.ok ? "null" : wellFormedJson(outcome.errors);
      } catch (cause) {
        this.results.set(position, { offer, cause });
        return JSON.stringify(kindOf(cause));
      }
    };
  }
}

/** A verdict, and the tool's own name. */
export interface Concluded {
  readonly name: string;
  readonly outcome: CallOutcome<unknown>;
}

/** A tool whose clean calls need no more than `parse` does: see `PlainTool` in `callpact-host`. */
interface PlainTool {
  readonly handle: Held<"plain tool">;
  readonly finish: Resolved["finish"];
  readonly fittings: Fittings;
}

export class Guard extends Reporter {
  readonly handle: Held<"guard">;
  /** By the names that the model has called. A name that leads to no such tool is not kept, since there is no end of those. */
  readonly #plainTools = new Map<string, PlainTool>();

  constructor(handle: Held<"guard">, offers: readonly Offer[], listeners: Listeners) {
    super(offers, listeners);
    this.handle = handle;
  }

  /** Judges one call, or with no name an answer. Only a `built-in` call can have no verdict. */
  judge(name: string | null, text: Bytes, details: CallDetails, options?: ParseOptions, known?: Known) {
    const checks = new OwnChecks(this, options, known);
    const [about, given] = [
      hasAny(details) ? wellFormedJson(details) : undefined,
      hasAny(options) ? optionsJson(options) : undefined,
    ];
    const reported = native.guardJudge(this.handle, name, text, about, given, checks.run, this.isRecorded);
    return reported && this.concludeOne(reported, name === null, checks);
  }

  #plainTool(name: string): PlainTool | undefined {
    let tool = this.#plainTools.get(name);
    const found = tool === undefined && !this.isRecorded && native.plainTool(this.handle, name);
    if (found) {
      const [handle, ownName] = found;
      const fittings = new Fittings((statedDefaults) => native.toolFitting(handle, statedDefaults));
      tool = { handle, finish: this.offerOf(ownName)?.finishing.finish, fittings };
      this.#plainTools.set(name, tool);
    }
    return tool;
  }

  /** What the tool's schema makes of a call that lacks at most its defaults. Any other call gives nothing, and must be judged. */
  attemptText(name: string, text: Bytes, held: HeldOptions): Attempted | undefined {
    const options = held.handle;
    const tool = this.#plainTool(name);
    if (tool === undefined) return undefined;
    const found =
      options === undefined ? findPlainCall(tool.handle, text) : findPlainCall(tool.handle, text, options);
    if (found === null) return this.#attempt(tool, dataIn(text), []);
    const code = found === false && tool.fittings.under(held).code();
    if (!code) return undefined;
    const data = dataIn(text);
    return this.#attempt(tool, data, code.fill(data));
  }

  /** The same for a `plainCopy` of arguments that are a value already. It may change the copy. */
  attemptValue(name: string, copy: unknown, options: HeldOptions): Attempted | undefined {
    const tool = options.passesFitting ? this.#plainTool(name) : undefined;
    return tool && this.#attempt(tool, copy, tool.fittings.under(options).accept(copy));
  }

  #attempt(tool: PlainTool, data: unknown, repairs: Repair[] | undefined): Attempted | undefined {
    return repairs && !this.mustReport(repairs) ? attempted(tool.finish, data, repairs) : undefined;
  }

  /** `judge` for arguments that are a value already. One that is not JSON data is refused. */
  judgeValue(
    name: string,
    value: unknown,
    details: CallDetails,
    options?: ParseOptions,
    earlier: readonly Attempted[] = [],
  ): Concluded {
    const inexact: number[] = [];
    let [json, faults] = ["", details.faults];
    try {
      json = stringify(value, inexact);
    } catch (error) {
      if (!(error instanceof NotJson)) throw error;
      faults = [error.complaint];
    }
    return this.judge(name, json, { form: "value", ...details, faults }, options, {
      inexact,
      earlier,
    }) as Concluded;
  }

  concludeOne([tape, recordable]: Reported, isAnswer: boolean, checks: OwnChecks): Concluded {
    const report = tape === null ? { ...CLEAN, name: checks.results.get(0)?.name ?? "" } : read<Report>(tape);
    const offer = this.offerOf(isAnswer ? null : report.name);
    const name = offer?.name ?? report.name;
    return {
      name,
      outcome: this.conclude({ ...report, name }, checks.results.get(0) ?? { offer }, recordable, {}),
    };
  }
}
