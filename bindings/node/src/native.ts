/**
 * The operations of `../../operations/schemas`, which the addon or the WebAssembly build runs. Data crosses as JSON
 * text, and comes back as a tape or as JSON.
 *
 * The other operations are in `native/`, one file for each part of the WebAssembly build. A bundle has only the parts
 * whose files it imports.
 */

import { addon, first, translating } from "./native/load.js";

declare const kind: unique symbol;
/** Something that Rust holds for JavaScript. */
export interface Held<Kind extends string> {
  readonly [kind]: Kind;
}

export type Handle = Held<"schema">;
export type Bridge = (request: number | string) => string;
export type Bytes = string | Uint8Array;
/** Options as JSON text. */
export type Options = string | undefined;
export type FittingParts = [stricter: Handle, code: string];
type Embedded = Handle[] | undefined;
type Scope = Held<"scope">;

type ParseOptions = Held<"parse options">;
export type OptionsParts = [ParseOptions, passesFitting: boolean, statedDefaults: boolean];

/**
 * `parse` by the quickest way in. Beside its answers, this gives `false` for text that only lacks its defaults, and
 * `undefined` where it has no answer and `parse` must be asked.
 */
type ParsePlainly = (
  schema: Handle,
  text: Bytes,
  options?: ParseOptions,
) => string | null | false | undefined;

interface Operations {
  define(definition: string, bridge: Bridge, schemas: Embedded, scope: Scope | undefined): Handle;
  buildUnheld(definition: string, bridge: Bridge): number;
  checkUnheld(number: number, description: string, bridge: Bridge): string | null | false;
  embeddedKey(): string;
  scope(aliases: string, schemas: Embedded): Scope;
  exportScope(scope: Scope, bridge: Bridge): [string, Handle][];
  importJsonSchema(json: string, options: Options, guarded: boolean): Handle;
  derive(schema: Handle, method: string, argument: string, bridge: Bridge, schemas: Embedded): Handle;
  inputSide(schema: Handle): Handle | null;
  jsonSides(schema: Handle): [json: Handle, reviving: Handle] | null;
  jsonWithFactories(schema: Handle): Handle;
  transforms(schema: Handle): boolean;
  server(direct: (request: string) => string, queued: (request: string) => string): Held<"server">;
  withConverters(schema: Handle, server: Held<"server">, atRoot: number | undefined): Handle;
  filling(schema: Handle): Handle;
  relate(schema: Handle, relation: "extends" | "overlaps", other: Handle, bridge: Bridge): boolean;
  about(schema: Handle, topic: "description" | "expression" | "facts"): string;
  parts(schema: Handle, kind: "properties" | "branches"): [string, Handle][];
  toJsonSchema(schema: Handle, options: Options, bridge: Bridge): string;

  check(schema: Handle, description: string, bridge: Bridge): string | null;
  checkNode(
    schema: Handle,
    node: number,
    depth: number,
    description: string,
    bridge: Bridge,
    step?: number,
  ): string | null;
  allowsText(schema: Handle, node: number, rule: number, text: string): boolean | null;
  allowsNumber(schema: Handle, node: number, json: string): boolean | null;
  settle(
    json: string,
    bigint: boolean,
    bridge: Bridge,
    acceptedBy: Handle | undefined,
    finishing: Handle | undefined,
    sentAsValue: string | undefined,
  ): string | null;
  refusal(faults: string, options?: string): string;
  generate(schema: Handle, reports: boolean): string | null;
  explain(
    schema: Handle,
    node: number,
    subject: number,
    depth: number,
    room: number,
    description: string,
    bridge: Bridge,
  ): string | null;
  keyInPath(key: string): string;

  parseOptionKeys(): string[];
  parseOptions(options: Options): OptionsParts;
  parse(schema: Handle, text: Bytes, options: ParseOptions | undefined): string | null;
  parseValue(schema: Handle, json: string, options: ParseOptions | undefined): string | null;
  fitting(schema: Handle, statedDefaults: boolean): FittingParts | null;
  schemaMask(schema: Handle, sensitive: readonly string[]): Held<"mask"> | null;
  noContent(): string;

  /** Only the addon has this. */
  isWellFormed(text: string): boolean;
  /** Only the addon has this, and only the WebAssembly build has the next. */
  plainParser(): ParsePlainly;
  readonly parsePlainly: ParsePlainly;
}

/** For the few calls in which a wrapper would show. What they throw needs `translated`. */
export const bare = first as Operations;
export const native = translating(bare);
export const parsePlainly = addon ? bare.plainParser() : bare.parsePlainly;
