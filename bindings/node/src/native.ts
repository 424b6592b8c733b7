/** The addon, as `../addon` defines it. Data crosses as JSON text, and comes back as a tape or as JSON. */

import { existsSync } from "node:fs";
import { join } from "node:path";

import { translated } from "./faults.js";

declare const kind: unique symbol;
/** Something that the addon holds for JavaScript. */
export interface Held<Kind extends string> {
  readonly [kind]: Kind;
}

export type Handle = Held<"schema">;
export type Bridge = (request: number | string) => string;
export type Bytes = string | Uint8Array;
type Options = string | undefined;
type Embedded = Handle[] | undefined;
type Scope = Held<"scope">;
type Wire = Held<"wire">;
type Texts = Held<"text stream">;
type Guard = Held<"guard">;
type Replies = Held<"reply stream">;
type Reply = [Held<"reply">, string];
type Contract = Held<"contract">;
type Exchange = Held<"exchange">;
type Relay = Held<"relay">;
/** The tape of the report on a call if there is anything to report, and the call itself if it is to be recorded. */
export type Reported = [string | null, Held<"recordable"> | null];

interface Addon {
  define(definition: string, bridge: Bridge, schemas: Embedded, scope: Scope | undefined): Handle;
  buildUnheld(definition: string, bridge: Bridge): number;
  checkUnheld(number: number, description: string, bridge: Bridge): string | null | false;
  plainParser(): (schema: Handle, text: Bytes) => string | null | undefined;
  plainCallFinder(): (guard: Guard, name: string, text: Bytes, options?: string) => string | null | undefined;
  embeddedKey(): string;
  scope(aliases: string, schemas: Embedded): Scope;
  exportScope(scope: Scope, bridge: Bridge): [string, Handle][];
  importJsonSchema(json: string, options: Options, guarded: boolean): Handle;
  derive(schema: Handle, method: string, argument: string, bridge: Bridge, schemas: Embedded): Handle;
  inputSide(schema: Handle): Handle | null;
  jsonSides(schema: Handle): [json: Handle, reviving: Handle] | null;
  jsonWithFactories(schema: Handle): Handle;
  comparedSide(schema: Handle, functions: string): Handle;
  transforms(schema: Handle): boolean;
  server(direct: (request: string) => string, queued: (request: string) => string): Held<"server">;
  withConverters(schema: Handle, server: Held<"server">, atRoot: number | undefined): Handle;
  filling(schema: Handle): Handle;
  relate(schema: Handle, relation: "extends" | "overlaps", other: Handle, bridge: Bridge): boolean;
  description(schema: Handle): string;
  properties(schema: Handle): [string, Handle][];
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
  allowsText(schema: Handle, node: number, text: string): boolean | null;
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
  generate(schema: Handle): string | null;

  parseOptionKeys(): string[];
  parse(schema: Handle, text: Bytes, options: Options): string | null;
  parseValue(schema: Handle, json: string, options: Options): string;
  schemaMask(schema: Handle, sensitive: readonly string[]): Held<"mask"> | null;
  contractMask(contract: Held<"contract">): Held<"mask"> | null;
  masked(mask: Held<"mask">, outcome: string, version?: number): string;
  noContent(): string;
  wire(schema: Handle, target: string): [Wire, string];
  wireParse(wire: Wire, text: Bytes, options: Options): string | null;
  wireParseValue(wire: Wire, json: string, options: Options): string;
  wireEncode(wire: Wire, json: string): string;
  wireOutputFormat(wire: Wire, name: string, options: Options): string;
  schemaStream(schema: Handle): Texts;
  wireStream(wire: Wire): Texts;
  streamPush(stream: Texts, chunk: Bytes): void;
  streamPartial(stream: Texts): string | null;
  streamFinish(stream: Texts, options: Options): string;

  offer(
    listed: string,
    setup: string,
    schema: Handle | undefined,
    contract: Contract | undefined,
  ): Held<"offer">;
  guard(offers: Held<"offer">[], policy: Options, request?: string): Guard;
  guardOfList(list: string, policy: Options): Guard;
  guardWarnings(guard: Guard): string[];
  guardForms(guard: Guard): string;
  guardWire(guard: Guard, options: Options): string;
  guardOutputFormat(guard: Guard, options: Options): string;
  guardHasSecrets(guard: Guard): boolean;
  guardFind(guard: Guard, name: string): string | null;
  guardEncode(guard: Guard, name: string, json: string): string | null;
  guardJudge(
    guard: Guard,
    name: string | null,
    text: Bytes,
    about: Options,
    options: Options,
    checks: Bridge,
    isRecorded: boolean,
  ): Reported | null;
  mcpRefusal(feedback: string, askedForTask: boolean): string;
  callIds(calls: string, seed: string): string;

  replyRead(guard: Guard, response: Bytes, options: Options, checks: Bridge): Reply;
  replyRecordables(guard: Guard, reply: Held<"reply">): Held<"recordable">[];
  replyAnswer(
    guard: Guard,
    reply: Held<"reply">,
    options: Options,
    checks: Bridge,
    isRecorded: boolean,
  ): Reported;
  replyReasoning(reply: Held<"reply">): string;
  replyErrorResult(reply: Held<"reply">, call: number, message: string): string;
  replyStream(guard: Guard, options: Options): Replies;
  replyPushEvent(stream: Replies, event: Bytes): void;
  replyPushSse(stream: Replies, chunk: Bytes): void;
  replyText(stream: Replies): string;
  replyPartialCalls(stream: Replies): string;
  replyPartialAnswer(stream: Replies): string | null;
  replyFinish(guard: Guard, stream: Replies, checks: Bridge): Reply;

  exchange(listed: Held<"offer">[], added: Held<"offer">[], options: Options): Exchange;
  exchangeTakes(exchange: Exchange, method: string, url: string): boolean;
  exchangeOpen(exchange: Exchange, url: string, body: Bytes): Relay | string;
  relayRequest(relay: Relay): [body: string, headerEdits: string] | null;
  relayBegin(relay: Relay, status: number, contentType: string | null): string;
  relayPush(relay: Relay, chunk: Uint8Array): Uint8Array | null;
  relayWantsMore(relay: Relay): boolean;
  relayKeepAlive(relay: Relay): Uint8Array | null;
  keepAliveSeconds(): number;
  relayExamine(relay: Relay, breakage: string | undefined): string | null;
  relayConclude(relay: Relay, answers: string): [next: string, bytes: Uint8Array | null];
  relayAbandon(relay: Relay): void;
  relayEvents(relay: Relay): string | null;
  relayJudged(relay: Relay, isRecorded: boolean): [report: string, Held<"recordable"> | null][];
  relayHasSecrets(relay: Relay): boolean;
  relayPartialChanges(relay: Relay): string | null;
  relayItems(relay: Relay): string | null;
  relaySummary(relay: Relay, wantsAnswer: boolean): string;
  relayTurn(relay: Relay, response: Bytes): string;
  relayResultMessages(relay: Relay, results: string): string;
  listOf(item: Handle): Handle;

  diff(before: Handle, after: Handle, options: Options, server: Held<"server">, served: number): string;
  diffTools(before: string, after: string, options: Options): string;
  snapshot(list: string): string;

  contract(setup: string, schemas: Handle[], server: Held<"server">, served: number): [Contract, string];
  contractSchema(contract: Contract, version: number): Handle;
  contractRun(contract: Contract, method: string, input: Bytes, options: Options): string;
  ledger(): Held<"ledger">;
  ledgerRun(
    ledger: Held<"ledger">,
    method: string,
    json: string,
    contract?: Contract,
    schema?: Handle,
    judged?: Held<"recordable">,
    server?: Held<"server">,
  ): Promise<string>;
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `callpact.${platform}.node`);
  if (!existsSync(file)) {
    throw new Error(
      `callpact has no addon for ${platform} at ${file}: install it from its git URL, which builds one, ` +
        "and keep it out of bundles",
    );
  }
  return require(file) as Addon;
}

/** For the few calls in which a wrapper would show. What they throw needs `translated`. */
export const bare = load();

function translating(call: (...args: unknown[]) => unknown): unknown {
  return (...args: unknown[]) => {
    try {
      return call(...args);
    } catch (error) {
      throw translated(error);
    }
  };
}

export const native = Object.fromEntries(
  Object.entries(bare).map(([name, call]) => [name, translating(call)]),
) as unknown as Addon;
