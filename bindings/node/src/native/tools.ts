/** The operations of `../../../operations/tools`. */

import { compile } from "#code/tools";

import type { Bridge, Bytes, FittingParts, Handle, Held, Options, OptionsParts } from "../native.js";
import { addon, operationsOf, translating } from "./load.js";

type Guard = Held<"guard">;
type Replies = Held<"reply stream">;
type Reply = [Held<"reply">, string];
type Exchange = Held<"exchange">;
type Relay = Held<"relay">;
/** The tape of the report on a call if there is anything to report, and the call itself if it is to be recorded. */
export type Reported = [string | null, Held<"recordable"> | null];

/** It gives `null` for a plain call, `false` for one that only lacks its defaults, and otherwise `undefined`. */
type FindPlainCall = (
  tool: Held<"plain tool">,
  text: Bytes,
  options?: Held<"parse options">,
) => null | false | undefined;

interface Operations {
  offer(
    listed: string,
    setup: string,
    schema: Handle | undefined,
    contract: Held<"contract"> | undefined,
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
  plainTool(guard: Guard, name: string): [Held<"plain tool">, ownName: string] | null;
  toolFitting(tool: Held<"plain tool">, statedDefaults: boolean): FittingParts | null;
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

  replyOptions(options: Options): Held<"read options">;
  replyCallOptions(options: Held<"read options">): OptionsParts;
  replyOutline(
    guard: Guard,
    response: string,
    size: number,
    options: Held<"read options"> | undefined,
  ): string | null;
  replyRead(
    guard: Guard,
    response: Bytes,
    options: Held<"read options"> | undefined,
    checks: Bridge,
    mayBePlain: boolean,
  ): Reply | string;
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
  replyNewText(stream: Replies): [text: string, isAll: boolean];
  replyCallChanges(stream: Replies): string;
  replyAnswerChanges(stream: Replies): string | null;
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

  /** Only the addon has this, and only the WebAssembly build has the next. */
  plainCallFinder(): FindPlainCall;
  readonly findPlainCall: FindPlainCall;
}

const bare = operationsOf<Operations>("tools", compile);
export const native = translating(bare);
export const findPlainCall: FindPlainCall = addon
  ? bare.plainCallFinder()
  : (tool, text, options) => bare.findPlainCall(tool, text, options);
