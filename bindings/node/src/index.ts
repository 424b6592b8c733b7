/** The contract layer between a language model and the code that acts on its output. */

export type { Context, FaultInfo, Objection, Wording } from "./callback.js";
export { Contract, contract, openContract } from "./contract.js";
export type {
  ContractOptions,
  ContractParseOptions,
  Failure,
  FileEdit,
  Judged,
  Migrated,
  OpenContractOptions,
  Route,
} from "./contract.js";
export type { ContractDefinition, ContractFunction, Step, VersionDefinition } from "./contract-definition.js";
export { diff, diffTools, snapshot } from "./diff.js";
export type { Change, Diff, DiffOptions, ToolChange, Verdict } from "./diff.js";
export { TraversalError, TypeErrors, TypeFault } from "./errors.js";
export { TypeErrors as OmpErrors, TypeFault as OmpError } from "./errors.js";
export type { Complaint, ErrorData, Path } from "./errors.js";
export { ask, askItems, askStream } from "./exchange/ask.js";
export type { AnswerStream, AskOptions } from "./exchange/ask.js";
export { AskError } from "./exchange/asking.js";
export type { RequestOptions, Try } from "./exchange/asking.js";
export type { MessageOf, ModelClient, RequestOf, ResponseOf } from "./exchange/clients.js";
export { guardedFetch } from "./exchange/fetch.js";
export type { ExchangeOptions, Fetch, FetchOptions } from "./exchange/setup.js";
export { runTools, takeTurn, tool, ToolError } from "./exchange/turn.js";
export type { LoopOptions, RunnableTool, Turn, TurnCall } from "./exchange/turn.js";
export type { ExportOptions } from "./export.js";
export { DefinitionError, LedgerError } from "./faults.js";
export { DefinitionError as OmpTypeError } from "./faults.js";
export type { Fn, Signature } from "./fn.js";
export { Hkt } from "./generic.js";
export type { DefineGeneric, Generic, GenericBody } from "./generic.js";
export type { CallEvent, CallOutcome, PolicyOptions, ToolSettings } from "./guard.js";
export type { GenericParts, Inferred, Module, NoAliases } from "./infer/definition.js";
export type { Json, JsonObject } from "./json.js";
export { Ledger } from "./ledger.js";
export type {
  Business,
  Claim,
  Filter,
  LedgerCall,
  LedgerRecord,
  LedgerTool,
  Receipt,
  RecordOptions,
  State,
} from "./ledger.js";
export type { Match, MatchCases, Matcher } from "./match.js";
export { parse, parseValue } from "./parse.js";
export type { Accepted, Content, Outcome, ParseOptions, Refused, Repair } from "./parse.js";
export type { Drift, LedgerReplay, Pruned, ReplayChange, RolloutStatus } from "./reports.js";
export type { Call, ReadOptions, Reply } from "./reply.js";
export type { Input, Output, SchemaLike } from "./resolve.js";
export { scope } from "./scope.js";
export type { Exports, Scope, ScopeOptions } from "./scope.js";
export type { Fact, FactKind, Selector } from "./select.js";
export type { Standard } from "./standard.js";
export type { Limits, Notes, Policy, Property, Type, TypeOf } from "./surface.js";
export { stream } from "./stream.js";
export type { DeepPartial, PartialValue, Unchecked } from "./partial.js";
export type { TextStream } from "./stream.js";
export { toolset } from "./toolset.js";
export type {
  Answer,
  CallOptions,
  ReplyStream,
  Tool,
  Toolset,
  ToolsetOptions,
  WireTools,
} from "./toolset.js";
export { fromJsonSchema, match, type } from "./type.js";
export type { ImportOptions, TypeFunction } from "./type.js";
export { wire } from "./wire.js";
export type { Api, Loss, Target, Wire } from "./wire.js";
