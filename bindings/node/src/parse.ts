/** Reading a model's output. */

import { errorList, type Path, type RefusalData, refusalOf, TypeErrors } from "./errors.js";
import { Fittings } from "./fitting.js";
import { concealed, type Mask } from "./inspect.js";
import { bytesOf, type Json, NotJson, optionsJson, stringify } from "./json.js";
import { KeptOptions } from "./kept-options.js";
import { type Bytes, type Handle, type Held, native, type OptionsParts, parsePlainly } from "./native.js";
import { NOT_PLAIN, plainCopy } from "./plain-copy.js";
import { type Output, resolve, type Resolved, type SchemaLike, settle } from "./resolve.js";
import { read } from "./tape.js";

/** How a model's output is read. */
export interface ParseOptions {
  /** What to do with undeclared keys. By default only those that are known to say nothing are dropped. */
  readonly unknown?: "strip" | "drop" | "keep" | "reject";
  /** Whether the call cannot be undone, so that less is repaired. */
  readonly destructive?: boolean;
  /** Whether the tool changes nothing, so that its arguments are read as data. */
  readonly readOnly?: boolean;
  /** Whether the tool is known to destroy nothing, whatever its name suggests. */
  readonly notDestructive?: boolean;
  /** Whether an absent key gets its JSON Schema `default`. */
  readonly defaults?: boolean;
  /** Why the model stopped, in its provider's word. Any that is not known as a normal end refuses the output. */
  readonly stop?: string | null | undefined;
  /** More stop reasons that mean a normal end. */
  readonly normalStops?: readonly string[];
  /** The tool's name, which makes the output a call. A wrapper that names another tool is refused. */
  readonly tool?: string;
  /** Whether an integer past the safe range is given as a `bigint`, instead of being refused. */
  readonly bigint?: boolean;
}

/** The keys of {@link ParseOptions}, for where they stand among options that are read in TypeScript. */
export const PARSE_OPTIONS = native.parseOptionKeys();

/** One change that `parse` made. */
export interface Repair {
  readonly code: string;
  readonly path: Path;
  /** What was there: the value, the old name of a key, or the piece of text. */
  readonly was: Json;
}

export interface Accepted<T> {
  readonly ok: true;
  readonly value: T;
  /** Every change that was made, in order. */
  readonly repairs: readonly Repair[];
  /** One line that tells the model which keys were dropped, to send with the tool's result. */
  readonly notice?: string;
}

export interface Refused {
  readonly ok: false;
  readonly errors: TypeErrors;
  /** A short text for the model that says how to correct its output. */
  readonly feedback: string;
}

/** The value that a model meant, or the reasons why its output cannot be used. */
export type Outcome<T> = Accepted<T> | Refused;

/** An outcome as the addon writes it, with the value as JSON text. */
export type Unsettled = Accepted<string> | ({ readonly ok: false } & RefusalData);

export function refused(errors: TypeErrors, options?: ParseOptions): Refused {
  return { ok: false, errors, feedback: refusalOf(errors, optionsJson(options)).feedback };
}

const masks = new WeakMap<object, Mask>();

export function maskOf({ handle }: Partial<Resolved>): Mask {
  if (handle === undefined) return null;
  let mask = masks.get(handle);
  if (mask === undefined) masks.set(handle, (mask = native.schemaMask(handle, [])));
  return mask;
}

/** Runs the second stage of `schema`. Any further members of the outcome stay. `inexact` is as `stringify` gives it. */
export function settled<T>(
  schema: Partial<Resolved>,
  outcome: Unsettled,
  options?: ParseOptions,
  inexact?: readonly number[],
): Outcome<T> {
  if (!outcome.ok) return concealed({ ...outcome, errors: errorList(outcome.errors) }, maskOf(schema));
  const sentAsValue = inexact?.length ? stringify([inexact, outcome.repairs ?? []]) : undefined;
  const value = settle(schema, outcome.value, options?.bigint, sentAsValue);
  return concealed(
    value instanceof TypeErrors ? refused(value, options) : { ...outcome, value: value as T },
    maskOf(schema),
  );
}

/** The outcome for data that the core has accepted, once `finish`, the second stage of its schema, has run on it. */
export function finished<T>(
  finish: Resolved["finish"],
  data: unknown,
  repairs: readonly Repair[],
  options?: ParseOptions,
): Outcome<T> {
  if (finish === undefined) return { ok: true, value: data as T, repairs };
  const value = finish(data);
  return value instanceof TypeErrors ? refused(value, options) : { ok: true, value: value as T, repairs };
}

/** The value of text that the core has found to be strict JSON. */
export function dataIn(text: Bytes): unknown {
  return JSON.parse(typeof text === "string" ? text : new TextDecoder().decode(text));
}

/** The outcome for what the addon answered about `text`: see `answer` in `callpact-host/src/js/parse.rs`. */
export function answered<T>(
  schema: Partial<Resolved>,
  text: Bytes,
  answer: string | null,
  options?: ParseOptions,
  inexact?: readonly number[],
): Outcome<T> {
  if (answer === null)
    return concealed(finished<T>(schema.finish, dataIn(text), [], options), maskOf(schema));
  if (!answer.startsWith("{")) return settled(schema, read(answer), options, inexact);
  const { value, repairs, notice } = JSON.parse(answer) as Accepted<unknown>;
  const outcome = finished<T>(schema.finish, value, repairs, options);
  return concealed(outcome.ok && notice !== undefined ? { ...outcome, notice } : outcome, maskOf(schema));
}

/** Gives `use` the JSON of a value, or refuses one that has none. */
export function withJson<T>(value: unknown, use: (json: string, inexact: number[]) => T): T | Refused {
  const inexact: number[] = [];
  let json: string;
  try {
    json = stringify(value, inexact);
  } catch (error) {
    if (error instanceof NotJson) return refused(TypeErrors.fromComplaints([error.complaint]));
    throw error;
  }
  return use(json, inexact);
}

/** A model's text. An SDK gives `null` where the model wrote none, which is refused. */
export type Content = string | Uint8Array | null;

export function noContent(): Refused {
  return settled({}, read(native.noContent())) as Refused;
}

/** Options as the core has read them. */
export interface HeldOptions {
  readonly handle: Held<"parse options"> | undefined;
  /** Whether they let a value pass that fits its schema. */
  readonly passesFitting: boolean;
  /** Whether they fill JSON Schema's defaults. */
  readonly statedDefaults: boolean;
}

export const NO_OPTIONS: HeldOptions = { handle: undefined, passesFitting: true, statedDefaults: false };

export function heldOptionsOf([handle, passesFitting, statedDefaults]: OptionsParts): HeldOptions {
  return { handle, passesFitting, statedDefaults };
}

export function heldOptions(options: ParseOptions): HeldOptions {
  return heldOptionsOf(native.parseOptions(optionsJson(options)));
}

const keptOptions = new KeptOptions(heldOptions);

/** All that `parse` needs of one schema, so that a call looks up only this. */
class Parser {
  readonly handle: Handle;
  readonly finish: Resolved["finish"];
  readonly mask: Mask;
  readonly fittings = new Fittings((statedDefaults) => native.fitting(this.handle, statedDefaults));

  constructor(readonly resolved: Resolved) {
    this.handle = resolved.handle;
    this.finish = resolved.finish;
    this.mask = maskOf(resolved);
  }

  outcome<T>(data: unknown, repairs: readonly Repair[], options: ParseOptions | undefined): Outcome<T> {
    return concealed(finished<T>(this.finish, data, repairs, options), this.mask);
  }
}

const parsers = new WeakMap<object, Parser>();

function parserOf(schema: SchemaLike): Parser {
  if (typeof schema === "boolean") return new Parser(resolve(schema));
  let parser = parsers.get(schema);
  if (parser === undefined) parsers.set(schema, (parser = new Parser(resolve(schema))));
  return parser;
}

/** Reads a model's text: repairs what has one reading, reports every repair, and refuses the rest. */
export function parse<S extends SchemaLike>(
  schema: S,
  text: Content,
  options?: ParseOptions,
): Outcome<Output<S>> {
  const parser = parserOf(schema);
  if (text === null) return noContent();
  const bytes = bytesOf(text);
  const kept = options === undefined ? NO_OPTIONS : keptOptions.get(options);
  const held = kept.handle;
  let answer =
    held === undefined ? parsePlainly(parser.handle, bytes) : parsePlainly(parser.handle, bytes, held);
  if (answer === null) return parser.outcome(dataIn(bytes), [], options);
  const code = answer === false && parser.fittings.under(kept).code();
  if (code) {
    const data = dataIn(bytes);
    const repairs = code.fill(data);
    if (repairs !== undefined) return parser.outcome(data, repairs, options);
  }
  if (typeof answer !== "string") answer = native.parse(parser.handle, bytes, held);
  return answered(parser.resolved, bytes, answer, options);
}

/** {@link parse} for arguments that arrive already as a value. */
export function parseValue<S extends SchemaLike>(
  schema: S,
  value: unknown,
  options?: ParseOptions,
): Outcome<Output<S>> {
  const parser = parserOf(schema);
  const held = options === undefined ? NO_OPTIONS : keptOptions.get(options);
  const copy = plainCopy(value);
  const repairs =
    copy !== NOT_PLAIN && held.passesFitting ? parser.fittings.under(held).accept(copy) : undefined;
  if (repairs !== undefined) return parser.outcome(copy, repairs, options);
  // The copy spares a getter a second call.
  return withJson(copy === NOT_PLAIN ? value : copy, (json, inexact) => {
    const answer = native.parseValue(parser.handle, json, held.handle);
    return answered<Output<S>>(parser.resolved, json, answer, options, inexact);
  });
}
