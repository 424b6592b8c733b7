/** Migrating the tool calls and results in a stored conversation. */

import type { Failure } from "../contract.js";
import { isMasked, unlist } from "../errors.js";
import { isRecord } from "../values.js";
import { entryFor, migrated, type Versioned } from "./versions.js";

/** The contracts of one tool. */
export interface ToolContracts {
  readonly input?: Versioned;
  readonly output?: Versioned;
}

/** A stored value that cannot be brought to the newest version. */
export class MigrationError extends Error {
  override readonly name = "MigrationError";

  constructor(
    readonly toolName: string,
    readonly toolCallId: unknown,
    readonly side: "input" | "output",
    readonly failure: Failure,
  ) {
    super(`the ${side} of ${toolName} in call ${String(toolCallId)} cannot be migrated: ${failure.code}`);
    if (isMasked(failure.errors)) unlist(this, "failure");
  }
}

type Part = Record<string, unknown>;

/** The states of a UI part whose input is not known to be whole and valid. */
const UNSETTLED = ["input-streaming", "output-error"];

function migratedPart(
  part: Part,
  tools: Readonly<Record<string, ToolContracts>>,
  failed: Set<unknown>,
): Part {
  const type = String(part["type"]);
  const name = String(part["toolName"] ?? (type.startsWith("tool-") ? type.slice("tool-".length) : ""));
  const contracts = entryFor(tools, name);
  if (!contracts) return part;
  const moved = (side: "input" | "output", value: unknown): unknown => {
    const contract = contracts[side];
    if (!contract || value === undefined) return value;
    const outcome = migrated(contract, value);
    if (outcome.ok) return outcome.value;
    // The arguments of a call that failed may never have been valid.
    if (side === "input" && (failed.has(part["toolCallId"]) || UNSETTLED.includes(String(part["state"]))))
      return value;
    throw new MigrationError(name, part["toolCallId"], side, outcome);
  };
  const { input, output } = part;
  if (isModelResult(part))
    return part.output["type"] === "json"
      ? { ...part, output: { ...part.output, value: moved("output", part.output["value"]) } }
      : part;
  return {
    ...part,
    ...(input !== undefined && { input: moved("input", input) }),
    ...(output !== undefined && { output: moved("output", output) }),
  };
}

/** A UI part for a tool that is named `result` has the same `type`, and no `toolName`. */
function isModelResult(part: Part): part is Part & { output: Part } {
  return part["type"] === "tool-result" && "toolName" in part && isRecord(part["output"]);
}

function partsKey(message: object): "parts" | "content" {
  return "parts" in message ? "parts" : "content";
}

function partsOf(message: object): Part[] | undefined {
  const parts: unknown = Reflect.get(message, partsKey(message));
  return Array.isArray(parts) ? parts : undefined;
}

/**
 * A copy of UI messages or model messages, with each tool's input and output in the newest version. Call it
 * before `validateUIMessages`, which checks stored values but never changes them. It throws a `MigrationError`.
 */
export function migrateMessages<Message extends object>(
  messages: readonly Message[],
  tools: Readonly<Record<string, ToolContracts>>,
): Message[] {
  const results = messages.flatMap((message) => partsOf(message) ?? []).filter(isModelResult);
  const failed = new Set(
    results.filter((it) => String(it.output["type"]).startsWith("error")).map((it) => it["toolCallId"]),
  );
  return messages.map((message) => {
    const parts = partsOf(message)?.map((part) => migratedPart(part, tools, failed));
    return parts ? { ...message, [partsKey(message)]: parts } : message;
  });
}
