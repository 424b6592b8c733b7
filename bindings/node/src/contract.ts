/** A schema in all its versions, with the ways between them. */

import { platform } from "#platform";

import { NO_HOSTS } from "./callback.js";
import { described } from "./compared.js";
import type {
  ContractDefinition,
  ContractFunction,
  DecisionsOf,
  Newest,
  RulesFor,
  VersionsOf,
} from "./contract-definition.js";
import { wellFormedJson, TypeErrors } from "./errors.js";
import { AsynchronousError } from "./faults.js";
import { INNER } from "./is-contract.js";
import { bytesOf, isStringifyPlain, type JsonObject, optionsJson, stringify } from "./json.js";
import { schemaOf } from "./methods.js";
import type { Bytes, Held } from "./native.js";
import { native } from "./native/contracts.js";
import {
  type Accepted,
  type Content,
  noContent,
  type ParseOptions,
  type Refused,
  settled,
  withJson,
} from "./parse.js";
import { NOT_PLAIN, plainCopy } from "./plain-copy.js";
import { Program } from "./program.js";
import { concealed, type Mask } from "./inspect.js";
import { kindOf, Listeners } from "./reporter.js";
import { resolveStored, type SchemaLike, settle, type Stored } from "./resolve.js";
import { serve, server } from "./served.js";
import { assemble, read, type Tape } from "./tape.js";
import { isRecord, put } from "./values.js";
import type { Target } from "./wire.js";

export type { Newest };

export interface ContractOptions {
  /** The functions that the contract names. */
  readonly functions?: Readonly<Record<string, ContractFunction>>;
  /** The schemas of versions. Where the contract has a `def` or a `schema` too, the two must agree. */
  readonly schemas?: Readonly<Record<number, SchemaLike>>;
  /** Whether an integer past the safe range is given as a `bigint`, instead of being refused. */
  readonly bigint?: boolean;
}

/** Why a value cannot be read, migrated or judged. */
export interface Failure extends Refused {
  /** The stage at which it failed, such as `invalid`, `step` or `invariant`. */
  readonly code: string;
  readonly version: number | null;
  /** The name of the step, invariant or decision at fault. */
  readonly step: string | null;
  readonly reason: string;
}

export type Migrated<T> = { readonly ok: true; readonly value: T } | Failure;
export type Judged<T, Decisions = JsonObject> =
  { readonly ok: true; readonly value: T; readonly decisions: Decisions } | Failure;

/** What came of an edit of a contract's file. */
export interface FileEdit {
  /** The version that is written from now on. */
  readonly write: number;
  readonly switched: boolean;
  /** Why the edit, or a part of it, has not taken effect. */
  readonly problem: string | null;
  /** A line for a log. */
  readonly text: string;
}

interface Summary {
  name: string;
  file: string | null;
  newest: number;
  version_key: string | null;
  versions: number[];
  prompts: (string | null)[];
  follow_ms: number;
}

export interface Route<To> {
  /** The version of a value that does not say it itself. It is never guessed, but a contract's only one needs no naming. */
  readonly from?: number;
  /** The version that is wanted: the newest by default. */
  readonly to?: To;
}

export interface ContractParseOptions extends ParseOptions {
  /** The wire form in which the model was asked for the value, and from which its text is decoded. */
  readonly target?: Target;
}

/** A contract's outcome, with its value made a JavaScript value. */
export function concluded<T>(outcome: unknown, bigint: boolean | undefined): T {
  return asFailure(settled({}, outcome as never, { bigint: bigint ?? false })) as T;
}

function asFailure<T extends { ok: boolean }>(outcome: T | Refused): T | Failure {
  if (outcome.ok || "code" in outcome) return outcome as T;
  const refusal = outcome as Refused;
  return { ...refusal, code: "invalid", version: null, step: null, reason: refusal.errors.summary };
}

type ValueIn<Versions, To> = [To] extends [never] ? Newest<Versions> : Versions[To & keyof Versions];

/** `Versions` has the type of each version's values by its number. They are JSON, so a `Date` stays a string. */
export class Contract<Versions = Record<number, unknown>, Decisions = JsonObject> {
  readonly name: string;
  /** The file that it was read from. */
  readonly file: string | null;
  readonly newest: number;
  /** The key in each value that holds its version. */
  readonly versionKey: string | null;
  readonly versions: readonly number[];
  /** @internal */
  readonly [INNER]: {
    readonly handle: Held<"contract">;
    readonly bigint: boolean;
    readonly mask: Mask;
    readonly followMs: number;
  };
  readonly #prompts: readonly (string | null)[];
  readonly #functions: ReadonlyMap<string, ContractFunction>;
  readonly #schemas: Map<number, SchemaLike>;
  readonly #stored: ReadonlyMap<number, Stored>;
  readonly #served = (request: [unknown, Tape]) => this.#serve(request);

  /** @internal */
  constructor(source: object, options: ContractOptions) {
    const { functions = {}, schemas = {}, ...rest } = options;
    optionsJson(rest, ["functions", "schemas", "bigint"]);
    const bigint = rest.bigint ?? false;
    this.#functions = new Map(Object.entries(functions));
    this.#schemas = new Map(Object.entries(schemas).map(([version, schema]) => [Number(version), schema]));
    const resolved = [...this.#schemas].map(([version, schema]) => [version, resolveStored(schema)] as const);
    this.#stored = new Map(resolved);
    const versions = resolved.map(([version, it]) => ({
      number: version,
      hasJavascript: it.finish !== undefined,
      transforms: it.transforms,
    }));
    const setup = stringify({ ...source, functions: [...this.#functions.keys()], versions, bigint });
    const handles = resolved.map(([, it]) => it.handle);
    const forGate = resolved.map(([version, it]) =>
      it.finish ? described(this.#schemas.get(version) as SchemaLike, it.handle) : it.handle,
    );
    const [handle, json] = native.contract(setup, handles, forGate, server(), serve(this.#served));
    const about = JSON.parse(json) as Summary;
    ({
      name: this.name,
      file: this.file,
      newest: this.newest,
      version_key: this.versionKey,
      versions: this.versions,
    } = about);
    this.#prompts = about.prompts;
    this[INNER] = { handle, bigint, mask: native.contractMask(handle), followMs: about.follow_ms };
  }

  /** The version that the model is asked for. Each new request takes it up. A toolset keeps the one that it was made with. */
  get write(): number {
    return native.contractWrite(this[INNER].handle);
  }

  set write(version: number) {
    native.contractSetWrite(this[INNER].handle, stringify(version));
  }

  /** Takes up a change of `write` in the file. Each edit is given once, and a broken one changes nothing. */
  refresh(): FileEdit | null {
    return JSON.parse(native.contractRefresh(this[INNER].handle)) as FileEdit | null;
  }

  /** The label of the prompt that asks for a version: that of `write`, or of another. */
  prompt(version: number = this.write): string | undefined {
    if (!this.versions.includes(version)) throw new TypeError(`the contract has no version ${version}`);
    return this.#prompts[this.versions.indexOf(version)] ?? undefined;
  }

  /** The schema to ask the model for: that of `write`, or of another version. */
  schema(version: number = this.write): SchemaLike {
    if (!this.#schemas.has(version)) {
      this.#schemas.set(
        version,
        schemaOf(new Program(native.contractSchema(this[INNER].handle, version), NO_HOSTS)),
      );
    }
    return this.#schemas.get(version) as SchemaLike;
  }

  /** Parses a model's text of any version into version `to`. The option `from` is the one that the model wrote. */
  parse<const To extends keyof Versions = never>(
    text: Content,
    options?: ContractParseOptions & Route<To>,
  ): (Accepted<ValueIn<Versions, To>> & { readonly version: number }) | Failure {
    if (text === null) return asFailure<never>(noContent());
    return this.#run("parse", bytesOf(text), options);
  }

  /** Takes a stored value to version `to`, up or down. */
  migrate<const To extends keyof Versions = never>(
    value: unknown,
    route?: Route<To>,
  ): Migrated<ValueIn<Versions, To>> {
    return asFailure(
      withJson(value, (json) => this.#run<Migrated<ValueIn<Versions, To>>>("migrate", json, route)),
    );
  }

  /** Takes a stored value to the newest version, checks the invariants and makes the decisions. */
  judge(value: unknown, route?: Pick<Route<never>, "from">): Judged<Newest<Versions>, Decisions> {
    return asFailure(
      withJson(value, (json) => this.#run<Judged<Newest<Versions>, Decisions>>("judge", json, route)),
    );
  }

  #run<T>(method: string, input: Bytes, options: (ParseOptions & Route<unknown>) | undefined): T {
    const [given, { handle, bigint, mask }] = [optionsJson(options), this[INNER]];
    const answer = native.contractRun(handle, method, input, given);
    const outcome: Migrated<unknown> = answer.startsWith("{")
      ? JSON.parse(answer)
      : concluded(read(answer), options?.bigint ?? bigint);
    return concealed(outcome, mask, Number(options?.to ?? this.newest)) as T;
  }

  /** Runs a function by its name, the second stage of a version's schema by its number, or one of its factories. */
  #serve([name, tape]: [unknown, Tape]): string {
    const value = assemble(tape);
    if (typeof name === "number") return this.#check(this.#stored.get(name) as Stored, value as string);
    if (Array.isArray(name)) {
      const made = withoutMessage(() => this.#stored.get(name[0])?.make?.(name[1]));
      return stringify(made instanceof Date ? made.toISOString() : made);
    }
    const result = this.#functions.get(name as string)?.(value as never);
    if (result instanceof Promise) throw new TypeError("a contract's function must be synchronous");
    return stringify(result);
  }

  /** The schema's complaints, or an object with its `output` where a contract can keep that. */
  #check(schema: Stored, json: string): string {
    const output = withoutMessage(() => settle(schema, json, this[INNER]?.bigint));
    if (!(output instanceof TypeErrors)) return schema.transforms ? "{}" : outputJson(output, json);
    return wellFormedJson(
      output.map(({ path, expected, actual, problem }) => ({ path, expected, actual, problem })),
    );
  }
}

/**
 * Runs a schema's own code. What that throws becomes an error in the model's feedback, and its message may hold
 * anything, so only its kind is kept.
 */
function withoutMessage<T>(run: () => T): T {
  try {
    return run();
  } catch (cause) {
    // Zod is not imported, so its class is known by name.
    const isAsynchronous =
      cause instanceof AsynchronousError || Object(cause).constructor?.name === "$ZodAsyncError";
    throw new Error(
      isAsynchronous ? "a promise, but a contract's schema must be synchronous" : kindOf(cause),
      { cause },
    );
  }
}

/** The JSON of an object with a schema's `output` for the JSON `sent`, which is empty if the two are known to be equal. */
function outputJson(output: unknown, sent: string): string {
  const copy = isStringifyPlain() ? plainCopy(output) : NOT_PLAIN;
  if (copy === NOT_PLAIN) return stringify({ output: asSent(output, JSON.parse(sent)) });
  const json = JSON.stringify(copy);
  return json === sent ? "{}" : `{"output":${json}}`;
}

/** A schema's output as JSON data. A part that JSON has no form for keeps the spelling in which it was `sent`. */
function asSent(output: unknown, sent: unknown): unknown {
  const before = (key: string | number) =>
    typeof sent === "object" && sent !== null && Object.hasOwn(sent, key)
      ? Reflect.get(sent, key)
      : undefined;
  if (Array.isArray(output)) return output.map((item, at) => asSent(item, before(at)) ?? null);
  if (isRecord(output)) {
    const members = {};
    for (const [key, member] of Object.entries(output)) put(members, key, asSent(member, before(key)));
    return members;
  }
  const isJson =
    output === null || typeof output === "string" || typeof output === "boolean" || Number.isFinite(output);
  if (isJson || output === undefined) return output;
  return sent ?? (output instanceof Date ? output.toISOString() : undefined);
}

/** Moves a definition's functions and schemas out into options, and leaves what a file could hold. */
function split(definition: ContractDefinition, options: ContractOptions): [object, ContractOptions] {
  const functions: Record<string, ContractFunction> = { ...options.functions };
  const schemas: Record<number, SchemaLike> = { ...options.schemas };
  const named = (name: string, it: unknown): unknown => {
    if (typeof it !== "function") return it;
    functions[name] = it as ContractFunction;
    return name;
  };
  const step = (name: string, it: unknown, back?: unknown): unknown => {
    const call = typeof it === "function" ? { function: it, back } : isRecord(it) && it["call"];
    if (!isRecord(call)) return it;
    const functions = { function: named(name, call["function"]), back: named(`${name}-back`, call["back"]) };
    return { ...(typeof it === "function" ? {} : (it as object)), call: { ...call, ...functions } };
  };
  const rules = (kind: string, all: object | undefined) =>
    all &&
    Object.fromEntries(
      Object.entries(all).map(([name, it]) => [
        name,
        typeof it === "function"
          ? { call: named(`${kind}-${name}`, it) }
          : isRecord(it) && "call" in it
            ? { ...it, call: named(`${kind}-${name}`, it["call"]) }
            : it,
      ]),
    );
  const versions = Object.entries(definition.versions ?? {}).map(
    ([number, { schema, migrate, back, ...rest }]) => {
      if (schema !== undefined && typeof schema !== "string") schemas[Number(number)] = schema;
      const steps =
        typeof migrate === "function"
          ? [step(`to-${number}`, migrate, back)]
          : migrate?.map((it, at) => step(`to-${number}-${at + 1}`, it));
      return [
        number,
        {
          ...rest,
          schema: typeof schema === "string" ? schema : undefined,
          migrate: steps,
          back: typeof migrate === "function" ? undefined : back,
        },
      ];
    },
  );
  const { invariants, decisions } = definition;
  const value = {
    ...definition,
    versions: Object.fromEntries(versions),
    invariants: rules("invariant", invariants),
    decisions: rules("decision", decisions),
  };
  return [{ value }, { ...options, functions, schemas }];
}

/** Builds a contract that is written in JavaScript. Its functions get the types of its schemas. */
export function contract<Schemas, Decisions extends RulesFor<Schemas>>(
  definition: ContractDefinition<Schemas, Decisions>,
  options: ContractOptions = {},
): Contract<VersionsOf<Schemas>, DecisionsOf<Decisions>> {
  return new Contract(...split(definition as ContractDefinition, options));
}

export interface OpenContractOptions extends ContractOptions {
  /** Whether to call `refresh` every second. That does not keep the process alive. */
  readonly follow?: boolean;
  /** Takes a line for each edit of a file that is followed. The default is `console.error`. */
  readonly log?: (line: string) => void;
}

/**
 * Reads a contract file, in YAML or JSON. The versions' types are those of `schemas`. Give them as the first type
 * argument if the file has the newest one, and the decisions' type as the second.
 */
export function openContract<Schemas extends Readonly<Record<number, SchemaLike>>>(
  file: string | URL,
  options: OpenContractOptions & { readonly schemas: Schemas },
): Contract<VersionsOf<Schemas>>;
export function openContract<Versions = Record<number, unknown>, Decisions = JsonObject>(
  file: string | URL,
  options?: OpenContractOptions,
): Contract<Versions, Decisions>;
export function openContract(
  file: string | URL,
  { follow, log, ...options }: OpenContractOptions = {},
): Contract {
  if (follow !== undefined && typeof follow !== "boolean") throw new TypeError("`follow` must be a boolean");
  const listeners = new Listeners(log === undefined ? {} : { log }, false);
  const opened = new Contract({ file: platform.pathOf(file) }, options);
  if (follow) keepRefreshing(new WeakRef(opened), opened[INNER].followMs, listeners);
  return opened;
}

/** The timer holds the contract weakly, and ends with it. */
function keepRefreshing(followed: WeakRef<Contract>, milliseconds: number, listeners: Listeners): void {
  const timer = setInterval(() => {
    const alive = followed.deref();
    if (alive === undefined) return clearInterval(timer);
    const edit = alive.refresh();
    if (edit) listeners.log(edit.text);
  }, milliseconds);
  // Only Node's timers have this.
  timer.unref?.();
}
