/** Checks for a program's own tests. Each runs what the `callpact` command does, and needs no ledger. */

import { platform } from "#platform";

import { type Business, ServedBusiness } from "./business.js";
import { compared } from "./compared.js";
import type { Contract } from "./contract.js";
import { isForeign } from "./foreign.js";
import { INNER, isContract } from "./is-contract.js";
import { type Json, optionsJson, stringify } from "./json.js";
import { type Forms, native } from "./native/testing.js";
import { type ParseOptions, parseValue } from "./parse.js";
import type { CheckReport, ReplayReport, Report, WireReport, WireStats } from "./reports.js";
import { resolve, type SchemaLike } from "./resolve.js";
import { server } from "./served.js";
import { read } from "./tape.js";
import { GUARD, Toolset } from "./toolset.js";
import { isRecord } from "./values.js";
import type { Target } from "./wire.js";

export type { Business } from "./business.js";
export type {
  CheckedContract,
  CheckReport,
  Finding,
  Migration,
  ReplayChange,
  ReplayReport,
  Report,
  SchemaStats,
  Size,
  VerifiedSchema,
  WayBack,
  WayUp,
  WireReport,
  WireStats,
} from "./reports.js";

type AnyContract = Pick<Contract, typeof INNER>;

function innerOf(contract: AnyContract): Contract[typeof INNER] {
  if (!isContract(contract)) throw new TypeError("expected a contract, from `contract` or `openContract`");
  return contract[INNER];
}

function pathOf(file: string | URL): string {
  return typeof file === "string" ? file : platform.pathOf(file);
}

/** `assertOk` is not enumerable, so that a report compares and prints as its data. */
function reportOf<T extends Report>(data: Omit<T, "assertOk">): T {
  function assertOk(): T {
    if (data.ok) return data as T;
    const error = Object.assign(new Error(data.text), { name: "AssertionError" });
    // A test runner shows the code at the first frame, which should be the test's.
    Error.captureStackTrace(error, assertOk);
    throw error;
  }
  return Object.defineProperty(data, "assertOk", { value: assertOk }) as T;
}

export interface CheckOptions {
  /** By default it is the nearest `callpact.lock` in or above the folder of a contract's file. */
  readonly lock?: string | URL;
  /** Whether a check that passes releases the contracts in the lock file. */
  readonly update?: boolean;
}

/** Runs the gate: released versions are unchanged, and every migration is total. */
export function check(
  contracts: AnyContract | readonly AnyContract[],
  { lock, ...options }: CheckOptions = {},
): CheckReport {
  const handles = [contracts].flat().map((contract) => innerOf(contract).handle);
  const given = optionsJson({ ...options, lock: lock === undefined ? undefined : pathOf(lock) });
  const { missing: _missing, ...found } = read<CheckReport & { missing: [] }>(
    native.testingCheck(handles, given),
  );
  const errors = found.contracts.flatMap((it) => it.findings).filter((it) => it.level === "error");
  return reportOf<CheckReport>({ ...found, errors });
}

export interface ReplayOptions extends Omit<ParseOptions, "stop"> {
  /** Changes that masks keep from being judged and that pass all the same, by their names in `unproved`. */
  readonly accept?: readonly string[];
  /** It gets each value as it was stored and as it is judged today, and must give the same for both. */
  readonly business?: Business;
}

/** Judges the calls in a file of `callpact fixtures` again. A refusal, or another value or decision, fails it. */
export function replay(
  contract: AnyContract,
  fixtures: string | URL,
  { business, ...options }: ReplayOptions = {},
): ReplayReport {
  const { handle, bigint } = innerOf(contract);
  const served = business === undefined ? undefined : new ServedBusiness(business);
  const tape = native.testingReplay(
    handle,
    pathOf(fixtures),
    optionsJson({ bigint, ...options }),
    server(),
    served?.number,
  );
  served?.finish();
  return reportOf<ReplayReport>(read(tape));
}

/**
 * Valid JSON values that between them reach every key, branch, enum value and bound. They are always the same.
 * Those that a refinement refuses are left out. If none is left this throws, since a test of none could not fail.
 */
export function samples(schema: SchemaLike, options: { readonly limit?: number } = {}): Json[] {
  optionsJson(options, ["limit"]);
  const isValid = (value: Json) => {
    const outcome = parseValue(schema, value);
    return outcome.ok && outcome.repairs.every((repair) => repair.code === "default");
  };
  const found = read<Json[]>(native.testingSamples(compared(schema)))
    .filter(isValid)
    .slice(0, options.limit);
  if (found.length === 0) throw new TypeError("no value was found that the schema takes");
  return found;
}

/** A schema, a list of tools in any provider's shape, or a toolset. */
export type WireSubject = SchemaLike | readonly object[] | Toolset<unknown>;

function formsOf(subject: WireSubject, target: Target | undefined): Forms {
  const options = optionsJson({ target });
  if (subject instanceof Toolset) return native.testingForms(subject[GUARD], undefined, undefined, options);
  if (Array.isArray(subject)) return native.testingForms(undefined, undefined, stringify(subject), options);
  const schema = isContract(subject) ? subject.schema() : subject;
  const written = isRecord(schema) && !isForeign(schema) ? stringify(schema) : undefined;
  return native.testingForms(undefined, resolve(schema).handle, written, options);
}

/**
 * Checks on generated values that a wire form takes what its original does, and decodes to the same.
 * A toolset has its own `target`.
 */
export function verifyWire(subject: WireSubject, target?: Target): WireReport {
  return reportOf<WireReport>(read(native.testingVerify(formsOf(subject, target))));
}

/** The bytes, tokens and `$ref`s of `subject` before and after it is put in a target's form. */
export function wireStats(subject: WireSubject, target?: Target): WireStats {
  return read(native.testingStats(formsOf(subject, target)));
}
