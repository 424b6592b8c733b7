/** A schema in all its versions, with the ways between them. */

import { platform } from "#platform";

import { NO_HOSTS } from "./callback.js";
import { wellFormedJson, TypeErrors } from "./errors.js";
import { AsynchronousError } from "./faults.js";
import { INNER } from "./is-contract.js";
import { bytesOf, type JsonObject, optionsJson, stringify } from "./json.js";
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
import { Program } from "./program.js";
import { concealed, type Mask } from "./inspect.js";
import { kindOf } from "./reporter.js";
import { type Input, resolveStored, type SchemaLike, settle, type Stored } from "./resolve.js";
import { serve, server } from "./served.js";
import { assemble, read, type Tape } from "./tape.js";
import { isRecord, put } from "./values.js";
import type { Target } from "./wire.js";

/** A function that a contract calls. It gets and gives JSON data, and must always give the same for the same. */
export type ContractFunction = (value: never) => unknown;

export interface VersionDefinition {
  readonly schema?: SchemaLike | string;
  readonly def?: unknown;
  readonly prompt?: string;
  /** The way from the version before: steps as in a contract file, or a function of the whole value. */
  readonly migrate?: readonly (object | ContractFunction)[] | ContractFunction;
  /** With a function as `migrate`, the way back. */
  readonly back?: ContractFunction;
  readonly [key: string]: unknown;
}

/** A contract file's content, in which schemas, steps, invariants and decisions may be JavaScript. */
export interface ContractDefinition {
  readonly contract: string;
  readonly version_key?: string;
  readonly write?: number;
  readonly sensitive?: readonly string[];
  readonly destructive?: boolean;
  readonly versions: Readonly<Record<number, VersionDefinition>>;
  readonly invariants?: Readonly<Record<string, string | object | ContractFunction>>;
  readonly decisions?: Readonly<Record<string, string | object | ContractFunction>>;
}

export interface ContractOptions {
  /** The functions that the contract names. */
  readonly functions?: Readonly<Record<string, ContractFunction>>;
  /** The schemas of the versions that have neither `def` nor `schema`. */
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
export type Judged<T> = { readonly ok: true; readonly value: T; readonly decisions: JsonObject } | Failure;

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

type Count<N, Seen extends unknown[] = []> = Seen["length"] extends N ? Seen : Count<N, [...Seen, unknown]>;
type Smaller<N> = N extends number
  ? keyof Count<N> extends infer K
    ? K extends `${infer M extends number}`
      ? M
      : never
    : never
  : never;

/** The type of the newest version, where the versions are known and small enough to count. */
export type Newest<Versions> = number extends keyof Versions
  ? Versions[number & keyof Versions]
  : `${keyof Versions & number}` extends `${string}${infer _}${infer _}${infer _}${infer _}`
    ? Versions[keyof Versions]
    : Versions[Exclude<keyof Versions, Smaller<keyof Versions>>];

type ValueIn<Versions, To> = [To] extends [never] ? Newest<Versions> : Versions[To & keyof Versions];

/** `Versions` has the type of each version's values by its number. They are JSON, so a `Date` stays a string. */
export class Contract<Versions = Record<number, unknown>> {
  readonly name: string;
  /** The version that the model is asked for. */
  readonly write: number;
  readonly newest: number;
  /** The key in each value that holds its version. */
  readonly versionKey: string | null;
  readonly versions: readonly number[];
  /** @internal */
  readonly [INNER]: { readonly handle: Held<"contract">; readonly bigint: boolean; readonly mask: Mask };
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
    const [handle, about] = native.contract(setup, handles, server(), serve(this.#served));
    ({
      name: this.name,
      write: this.write,
      newest: this.newest,
      version_key: this.versionKey,
      versions: this.versions,
    } = JSON.parse(about) as this & { version_key: string | null });
    this[INNER] = { handle, bigint, mask: native.contractMask(handle) };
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
  judge(value: unknown, route?: Pick<Route<never>, "from">): Judged<Newest<Versions>> {
    return asFailure(withJson(value, (json) => this.#run<Judged<Newest<Versions>>>("judge", json, route)));
  }

  #run<T>(method: string, input: Bytes, options: (ParseOptions & Route<unknown>) | undefined): T {
    const [given, { handle, bigint, mask }] = [optionsJson(options), this[INNER]];
    const outcome = concluded<Migrated<unknown>>(
      read(native.contractRun(handle, method, input, given)),
      options?.bigint ?? bigint,
    );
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
    if (!(output instanceof TypeErrors))
      return schema.transforms ? "{}" : stringify({ output: asSent(output, JSON.parse(json)) });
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

type VersionsOf<D extends ContractDefinition> = {
  -readonly [N in keyof D["versions"]]: D["versions"][N] extends { readonly schema: infer S }
    ? Input<S>
    : unknown;
};

/** Builds a contract that is written in JavaScript. */
export function contract<const D extends ContractDefinition>(
  definition: D,
  options: ContractOptions = {},
): Contract<VersionsOf<D>> {
  return new Contract(...split(definition, options));
}

/** Reads a contract file, in YAML or JSON. */
export function openContract<Versions = Record<number, unknown>>(
  file: string | URL,
  options: ContractOptions = {},
): Contract<Versions> {
  return new Contract({ file: typeof file === "string" ? file : platform.pathOf(file) }, options);
}
