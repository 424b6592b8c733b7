/** What both integrations do with a judged call: the log, the callback and the ledger. */

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

import { LedgerError } from "../faults.js";
import { optionsJson, stringify } from "../json.js";
import { type Ledger, WATCHED } from "../ledger.js";
import { native } from "../native.js";
import { type Outcome, parse, type ParseOptions } from "../parse.js";
import { resolve } from "../resolve.js";
import type { Type } from "../surface.js";
import { fromJsonSchema } from "../type.js";

/** A call or a structured output that was repaired or refused. It holds what the model wrote, unmasked. */
export interface CallEvent {
  /** The tool's name, or `output` for structured output that has no name. */
  readonly name: string;
  /** What identifies it in the ledger. */
  readonly requestId: string;
  /** The arguments as they came. */
  readonly text: string;
  readonly outcome: Outcome<unknown>;
}

export interface WatchOptions extends Pick<ParseOptions, "unknown"> {
  /** The tools whose calls cannot be undone, so that less is repaired; `true` for all. */
  readonly destructive?: boolean | readonly string[];
  /** Hears of each repaired or refused call. It is not waited for, and what it throws changes nothing. */
  readonly onEvent?: (event: CallEvent) => unknown;
  /** Records every call. No call waits for it. */
  readonly ledger?: Ledger;
  /** JSON Pointers to the arguments that the ledger masks, in every tool. */
  readonly sensitive?: readonly string[];
  /** Takes a line for each refusal, with codes and declared paths but no values: `console.error` by default. */
  readonly log?: ((line: string) => void) | false;
}

/** One call, and how it was judged. */
export interface Judged extends Omit<CallEvent, "requestId"> {
  /** Absent if no tool has that name. */
  readonly schema: Type | undefined;
  readonly options: ParseOptions;
  readonly model?: string;
  /** Whether the text is known to be in no wire form. */
  readonly isUnencoded?: boolean;
}

const WATCH_OPTIONS = ["unknown", "destructive", "onEvent", "ledger", "sensitive", "log"];
const FAULTS_LOGGED = 10;
const SCHEMAS_KEPT = 1024;
/** Stored in place of a wire form in which the ledger could not find the sensitive paths. */
const WITHHELD = "withheld, as the call could not be decoded";

/** A bounded memo by text, since frameworks write their schemas anew for each request. */
export function remembered<T>(memo: Map<string, T>, most: number, key: string, make: () => T): T {
  const value = memo.has(key) ? (memo.get(key) as T) : make();
  memo.delete(key);
  memo.set(key, value);
  if (memo.size > most) memo.delete(memo.keys().next().value as string);
  return value;
}

const schemas = new Map<string, Type | Error>();

/** What names an exception in a log. Its message may quote a value. */
function kindOf(thrown: unknown): string {
  if (thrown instanceof LedgerError) return thrown.code;
  return thrown instanceof Error ? thrown.name : "an exception";
}

function isTexts(option: unknown): boolean {
  return Array.isArray(option) && option.every((it) => typeof it === "string");
}

function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, "\ufffd");
}

export class Watch {
  readonly #options: WatchOptions;
  readonly #warned = new WeakSet<Error>();

  /** @param more The integration's own options. Any other key is a mistake, and throws. */
  constructor(options: WatchOptions, more: readonly string[]) {
    optionsJson(Object.fromEntries(Object.keys(options).map((key) => [key, null])), [
      ...WATCH_OPTIONS,
      ...more,
    ]);
    const { destructive = false, sensitive = [] } = options;
    if (typeof destructive !== "boolean" && !isTexts(destructive))
      throw new TypeError("`destructive` must be a boolean or an array of tool names");
    if (!isTexts(sensitive)) throw new TypeError("`sensitive` must be an array of JSON Pointers");
    this.#options = options;
    // A mistake in `unknown` shows now, and not at the first call.
    parse(true, "0", this.parseOptions(""));
  }

  parseOptions(name: string, isMarked = false): ParseOptions {
    const { unknown, destructive = false } = this.#options;
    const isNamed = typeof destructive === "boolean" ? destructive : destructive.includes(name);
    return { ...(unknown && { unknown }), destructive: isMarked || isNamed };
  }

  /** Reads a tool's JSON Schema, or warns once that it cannot. Formats are left to the tool's own validator. */
  schema(name: string, json: unknown): Type | undefined {
    const text = JSON.stringify(json);
    const schema = remembered(schemas, SCHEMAS_KEPT, text, () => {
      try {
        return fromJsonSchema(JSON.parse(text) as object, { formats: false });
      } catch (error) {
        return error as Error;
      }
    });
    if (!(schema instanceof Error)) return schema;
    if (!this.#warned.has(schema))
      this.log(`${name}: calls are not checked, as the schema cannot be read: ${schema.message}`);
    this.#warned.add(schema);
    return undefined;
  }

  log(line: string): void {
    const { log = console.error } = this.#options;
    if (log) log(`callpact: ${printable(line)}`);
  }

  report(call: Judged): void {
    const { name, text, outcome, schema } = call;
    const { onEvent, ledger } = this.#options;
    const [requestId, shown] = [randomUUID(), schema ? name : "(unknown tool)"];
    if (!outcome.ok) {
      const { handle } = resolve(schema ?? true);
      const faults = outcome.errors.slice(0, FAULTS_LOGGED).map(({ code, path }) => {
        return path.length === 0 ? code : `${code} at ${native.loggablePath(handle, JSON.stringify(path))}`;
      });
      this.log(`${shown}: call refused: ${[...new Set(faults)].join(", ")}`);
    }
    const attempt = (what: string, run: () => unknown) =>
      (async () => run())().catch((thrown: unknown) =>
        this.log(`${shown}: ${what} failed: ${kindOf(thrown)}`),
      );
    if (onEvent && (!outcome.ok || outcome.repairs.length > 0))
      void attempt("onEvent", () => onEvent({ name, requestId, text, outcome }));
    if (ledger) void attempt("recording the call", () => this.#record(ledger, requestId, call));
  }

  #record(ledger: Ledger, requestId: string, call: Judged): Promise<unknown> {
    const { sensitive = [] } = this.#options;
    const { stop, ...options } = call.options;
    const { name, model, schema = false } = call;
    const text = storable(call, sensitive.length > 0);
    return ledger.recordTool(
      { name, schema, sensitive, [WATCHED]: call.outcome.ok ? {} : call.outcome },
      { requestId, text, stop, ...(model && { model }) },
      options,
    );
  }
}

/** The ledger knows no wire form, so it gets the text as it came only where that reads the same without one. */
function storable({ name, text, outcome, schema, options, isUnencoded }: Judged, masks: boolean): string {
  if (isUnencoded) return text;
  const plain = parse(schema ?? false, text, { ...options, tool: name });
  if (outcome.ok)
    return plain.ok && isDeepStrictEqual(plain.value, outcome.value) ? text : stringify(outcome.value);
  if (plain.ok) return masks ? WITHHELD : text;
  return !masks || plain.errors.summary === outcome.errors.summary ? text : WITHHELD;
}
