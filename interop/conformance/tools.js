// The tools that the conformance suite calls by name. Each takes the request's context, which fixture.js describes.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

export class RpcError extends Error {
  constructor(code, message, data) {
    super(message);
    Object.assign(this, { code, data });
  }
}

export const text = (words) => ({ type: "text", text: words });
export const image = { type: "image", mimeType: "image/gif", data: "R0lGODlhAQABAAAAACwAAAAAAQABAAACADs=" };
export const resource = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Some words." } });
const says = (words) => ({ content: [text(words)] });
const object = (properties, required = []) => ({ type: "object", properties, required });
const string = { type: "string" };

export const form = (properties) => ({
  method: "elicitation/create",
  params: { message: "Fill this in.", requestedSchema: object(properties) },
});
const sampling = {
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text("Say a word.") }], maxTokens: 10 },
};
const roots = { method: "roots/list", params: {} };

const issuedStates = new Map();

/** The result that asks for the next of `rounds` of input, or nothing once all have been answered. */
export function askFor(params, rounds, { withState = false } = {}) {
  const { requestState, inputResponses = {} } = params;
  if (requestState !== undefined && !issuedStates.has(requestState)) throw new RpcError(-32602, "unknown state");
  let round = issuedStates.get(requestState) ?? 0;
  if (Object.keys(rounds[round]).every((key) => inputResponses?.[key] instanceof Object)) round += 1;
  if (round === rounds.length) return undefined;
  const state = withState ? randomUUID() : undefined;
  if (state) issuedStates.set(state, round);
  return { resultType: "input_required", inputRequests: rounds[round], requestState: state };
}

const inRounds = (rounds, options) => ({
  run: ({ params }) => askFor(params, rounds, options) ?? says(`state-ok: ${JSON.stringify(params.inputResponses)}`),
});
const asking = (request, inputSchema) => ({
  inputSchema,
  run: async ({ ask }) => says(JSON.stringify(await ask(request))),
});
const inSteps = (step) => ({
  async run(context) {
    for (const done of [0, 50, 100]) {
      step(context, done);
      await sleep(40);
    }
    return says("Done.");
  },
});
const logging = inSteps(({ notify, wantsLogs }, done) => {
  if (wantsLogs) notify("notifications/message", { level: "info", data: `${done}% done` });
});
const changing = (list) => ({
  run({ announceChange }) {
    announceChange(list);
    return says("Changed.");
  },
});
const titled = ["a", "b"].map((value) => ({ const: value, title: value.toUpperCase() }));
const choice = { type: "string", enum: ["a", "b"] };

export const tools = {
  test_simple_text: { run: () => says("Some words.") },
  test_image_content: { run: () => ({ content: [image] }) },
  test_audio_content: { run: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }] }) },
  test_embedded_resource: { run: () => ({ content: [resource("test://embedded-resource")] }) },
  test_multiple_content_types: { run: () => ({ content: [text("Three kinds."), image, resource("test://mixed")] }) },
  test_error_handling: { run: () => ({ ...says("It failed."), isError: true }) },
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: inSteps(({ notify, params }, progress) => {
    const progressToken = params["_meta"]?.progressToken;
    if (progressToken !== undefined) notify("notifications/progress", { progressToken, progress, total: 100 });
  }),
  test_reconnection: {
    async run({ disconnect }) {
      disconnect();
      await sleep(100);
      return says("Back again.");
    },
  },
  test_sampling: asking(sampling, object({ prompt: string }, ["prompt"])),
  test_elicitation: asking(form({ username: string, email: string }), object({ message: string }, ["message"])),
  test_elicitation_sep1034_defaults: asking(
    form({
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  ),
  test_elicitation_sep1330_enums: asking(
    form({
      untitledSingle: choice,
      titledSingle: { ...string, oneOf: titled },
      legacyEnum: { ...choice, enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: choice },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  ),
  json_schema_2020_12_tool: {
    inputSchema: JSON.parse(`{
      "$schema": "https://json-schema.org/draft/2020-12/schema",
      "type": "object",
      "$defs": {"address": {"$anchor": "addressDef", "type": "string"}},
      "properties": {"address": {"$ref": "#/$defs/address"}, "weight": {"type": "number"}, "pickup": {"type": "boolean"}},
      "allOf": [{"anyOf": [{"required": ["address"]}, {"required": ["pickup"]}]}],
      "if": {"required": ["pickup"]}, "then": {"maxProperties": 2}, "else": {"required": ["weight"]},
      "additionalProperties": false
    }`),
    run: () => says("Sent."),
  },
  test_mirrored_header: {
    inputSchema: object({ region: { ...string, "x-mcp-header": "Region" } }, ["region"]),
    run: ({ params }) => says(params.arguments.region),
  },
  test_missing_capability: {
    run({ capabilities }) {
      if (capabilities.sampling) return says("Sampling is there.");
      throw new RpcError(-32021, "sampling is needed", { requiredCapabilities: { sampling: {} } });
    },
  },
  test_trigger_tool_change: changing("tools"),
  test_trigger_prompt_change: changing("prompts"),
  test_streaming_elicitation: inRounds([{ user_name: form({ name: string }) }]),
  test_input_required_result_elicitation: inRounds([{ user_name: form({ name: string }) }]),
  test_input_required_result_sampling: inRounds([{ capital_question: sampling }]),
  test_input_required_result_list_roots: inRounds([{ client_roots: roots }]),
  test_input_required_result_request_state: inRounds([{ confirm: form({ ok: { type: "boolean" } }) }], {
    withState: true,
  }),
  test_input_required_result_tampered_state: inRounds([{ confirm: form({ ok: { type: "boolean" } }) }], {
    withState: true,
  }),
  test_input_required_result_multiple_inputs: inRounds(
    [{ user_name: form({ name: string }), greeting: sampling, client_roots: roots }],
    { withState: true },
  ),
  test_input_required_result_multi_round: inRounds(
    [{ step1: form({ name: string }) }, { step2: form({ color: string }) }],
    {
      withState: true,
    },
  ),
  test_input_required_result_capabilities: {
    run({ params, capabilities }) {
      const possible = Object.entries({ sampling, elicitation: form({ name: string }) }).filter(
        ([key]) => capabilities[key],
      );
      return askFor(params, [Object.fromEntries(possible)]) ?? says("Done.");
    },
  },
};
