/** The reports of the gate, of replay, of wire forms and of the ledger. Their keys are those that `--json` prints. */

import type { Path } from "./errors.js";
import type { Json, JsonObject } from "./json.js";

/** What a check in a test found. */
export interface Report {
  readonly ok: boolean;
  /** The report for people. */
  readonly text: string;
  /** Throws an error with the whole `text`, unless it is `ok`. */
  assertOk(): this;
}

/** One thing that the gate has to say. Only an error fails it. */
export interface Finding {
  readonly level: "error" | "review" | "note";
  readonly code: string;
  readonly path: Path;
  readonly message: string;
  readonly hint: string | null;
  readonly line: number | null;
  /** A value that shows it. */
  readonly witness?: Json;
}

/** Whether every value of a version reaches the next. */
export type WayUp =
  | { readonly verdict: "total" }
  | {
      readonly verdict: "partial";
      readonly witness: Json;
      readonly step: string | null;
      readonly reason: string;
    }
  | { readonly verdict: "unknown"; readonly unproved: readonly string[] };

/** What going back to the version before costs. */
export type WayBack =
  | { readonly verdict: "lossless" }
  | { readonly verdict: "lossy"; readonly losses: readonly string[] }
  | { readonly verdict: "one-way"; readonly reason: string; readonly witness?: Json };

export interface Migration {
  readonly from: number;
  readonly to: number;
  readonly up: WayUp;
  readonly back: WayBack;
}

export interface CheckedContract {
  readonly contract: string;
  readonly file: string;
  readonly ok: boolean;
  readonly migrations: readonly Migration[];
  readonly findings: readonly Finding[];
}

export interface CheckReport extends Report {
  readonly contracts: readonly CheckedContract[];
  /** The findings that fail the gate, in all the contracts. */
  readonly errors: readonly Finding[];
  /** The lock files that were written. */
  readonly updated: readonly string[];
}

/** One difference in one call. `before` or `after` is left out where a key is absent. */
export type ReplayChange = {
  readonly request_id: string;
  readonly regression: boolean;
  readonly before?: Json;
  readonly after?: Json;
} & (
  | { readonly code: "refused" | "accepted" | "outcome" }
  | { readonly code: "value"; readonly path: Path; readonly version: number | null }
  | { readonly code: "decision"; readonly decision: string }
);

interface Tally {
  readonly accepted: number;
  readonly refused: number;
  readonly skipped: number;
}

/** What a replay found. */
export interface LedgerReplay {
  readonly ok: boolean;
  readonly calls: number;
  readonly accepted: number;
  readonly refused: number;
  readonly coverage: number | null;
  readonly regressions: number;
  readonly recovered: number;
  readonly versions: readonly (Tally & { readonly version: number | null })[];
  readonly tools: readonly (Tally & { readonly tool: string })[];
  readonly changes: readonly ReplayChange[];
  readonly changes_left_out: number;
  /** The rules that masks kept from being judged. */
  readonly unjudged: readonly { readonly rule: string; readonly calls: number }[];
  /** Those of them that may have changed, which fail the replay unless `accept` names them. */
  readonly unproved: readonly { readonly rule: string; readonly calls: number }[];
  readonly skipped: readonly { readonly reason: string; readonly calls: number }[];
  readonly requests: number;
  readonly failed: number;
}

export interface ReplayReport extends LedgerReplay, Report {}

/** How the values that were tried on one wire form fared. */
export interface VerifiedSchema {
  readonly tool: string | null;
  readonly ok: boolean;
  readonly round_trips: number;
  readonly refused: number;
  readonly left_to_parse: number;
  readonly narrowed: number;
  readonly faults: readonly { readonly value: Json; readonly problem: string }[];
}

export interface WireReport extends Report {
  readonly schemas: readonly VerifiedSchema[];
}

/** The size of a schema as it is sent. Tokens are those of OpenAI's `o200k_base`. */
export interface Size {
  readonly bytes: number;
  readonly tokens: number;
  readonly refs: number;
}

export interface SchemaStats {
  readonly tool: string | null;
  readonly before: Size;
  readonly after: Size;
}

/** The sizes of all the schemas together, and of each. */
export interface WireStats extends Omit<SchemaStats, "tool"> {
  readonly schemas: readonly SchemaStats[];
  readonly text: string;
}

type Phase = "read_both_write_old" | "write_new" | "retire_old";

/** Where a rollout stands. */
export interface RolloutStatus {
  readonly contract: string;
  readonly write: number;
  readonly newest: number;
  readonly phase: Phase;
  readonly traffic: readonly {
    readonly version: number | null;
    readonly calls: number;
    readonly refused: number;
    readonly in_review: number;
    readonly last: string | null;
  }[];
  readonly next_phase: Phase | null;
  readonly next_is_safe: boolean;
  readonly blockers: readonly string[];
  readonly unjudged: readonly string[];
  readonly way_back: {
    readonly to: number;
    readonly possible: boolean;
    readonly values: number;
    readonly lossy: number;
    readonly unjudged: number;
    readonly stuck: number;
    readonly reasons: readonly string[];
    readonly one_way: string | null;
    readonly proved: boolean;
    readonly failed_trials: number;
  } | null;
}

interface DriftSource {
  readonly name: string;
  readonly model: string | null;
  readonly prompt_version: string | null;
  readonly calls: number;
}

interface DriftCounts {
  readonly calls: number;
  readonly repaired: number;
  readonly refused: number;
  readonly repair_rate: number | null;
  readonly refusal_rate: number | null;
}

/** Where models and schemas have come apart. */
export interface Drift {
  readonly traffic: readonly (DriftSource & DriftCounts)[];
  readonly patterns: readonly (DriftSource & {
    readonly kind: "repair" | "refusal";
    readonly code: string;
    readonly path: string;
    readonly cause: string;
  })[];
  readonly proposals: readonly {
    readonly name: string;
    readonly version: number | null;
    readonly fingerprint: string | null;
    readonly keys: readonly {
      readonly key: string;
      readonly path: string;
      readonly calls: number;
      readonly type: string;
    }[];
    readonly patch: readonly JsonObject[];
    readonly schema: Json;
  }[];
  readonly left_out: number;
  readonly total: DriftCounts;
}

/** How many calls were deleted, and how many were kept for review. */
export interface Pruned {
  readonly deleted: number;
  readonly kept: number;
}
