// A program with two tools, written for each SDK and framework as its own documentation would have it.
//
// Each takes `{ url, fetch }`, whether to stream, and `run(name, arguments)`. A program for a bare SDK takes one turn,
// and a framework runs its own loop.

import { SDKS } from "./sdks.js";

import { createOpenAI } from "@ai-sdk/openai";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { Agent as MastraAgent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { createTool } from "@mastra/core/tools";
import * as agents from "@openai/agents";
import { stepCountIs, generateText, streamText } from "ai";
import * as langchain from "langchain";
import { z } from "zod";

export const PROMPT = "Pay Ada.";
export const SCHEMAS = {
  pay: z.object({ to: z.string(), amount: z.int(), dry_run: z.boolean().optional() }),
  look_up: z.object({ name: z.string() }),
};

const byName = (make) =>
  Object.fromEntries(Object.entries(SCHEMAS).map(([name, schema]) => [name, make(name, schema)]));
const listed = (make) => Object.values(byName(make));
const provider = ({ url, fetch }) => createOpenAI({ apiKey: "key", baseURL: `${url}/v1`, fetch });

function bare(sdk) {
  return async (connection, isStreamed, run) => {
    const tools = listed((name, schema) => ({ name, parameters: z.toJSONSchema(schema) }));
    const reply = await sdk.send(
      sdk.client(connection),
      { ...sdk.request(PROMPT), ...sdk.declare(tools) },
      isStreamed,
    );
    for (const [name, value] of sdk.calls(reply)) run(name, value);
  };
}

function langChain(build) {
  return async ({ url, fetch, maxRetries }, isStreamed, run) => {
    const model = new ChatOpenAI({
      model: "m",
      apiKey: "key",
      maxRetries,
      configuration: { baseURL: `${url}/v1`, fetch },
    });
    const tools = listed((name, schema) =>
      langchain.tool((value) => run(name, value), { name, description: name, schema }),
    );
    const [graph, input] = [build(model, tools), { messages: [{ role: "user", content: PROMPT }] }];
    await (isStreamed
      ? Array.fromAsync(await graph.stream(input, { streamMode: "messages" }))
      : graph.invoke(input));
  };
}

function langGraph(model, tools) {
  const callModel = async ({ messages }) => ({ messages: [await model.bindTools(tools).invoke(messages)] });
  return new StateGraph(MessagesAnnotation)
    .addNode("model", callModel)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile();
}

export function mastraAgent(model, run) {
  const tools = byName((id, inputSchema) =>
    createTool({ id, description: id, inputSchema, execute: async (value) => run(id, value) }),
  );
  const agent = new MastraAgent({ id: "payer", name: "payer", instructions: "Pay.", model, tools });
  return new Mastra({ agents: { agent }, logger: false }).getAgent("agent");
}

async function mastra(connection, isStreamed, run) {
  const agent = mastraAgent(provider(connection).chat("gpt-4o"), run);
  const options = { modelSettings: { maxRetries: connection.maxRetries } };
  if (!isStreamed) return agent.generate(PROMPT, options);
  for await (const chunk of (await agent.stream(PROMPT, options)).fullStream)
    if (chunk.type === "error") throw chunk.payload.error;
}

async function aiSdk(connection, isStreamed, run) {
  const tools = byName((name, inputSchema) => ({ inputSchema, execute: async (value) => run(name, value) }));
  const request = {
    model: provider(connection)("m"),
    prompt: PROMPT,
    tools,
    stopWhen: stepCountIs(5),
    maxRetries: connection.maxRetries,
  };
  if (!isStreamed) return generateText(request);
  for await (const part of streamText({ ...request, onError() {} }).fullStream)
    if (part.type === "error") throw part.error;
}

function openAiAgents(useResponses) {
  return async (connection, stream, run) => {
    const modelProvider = new agents.OpenAIProvider({
      openAIClient: SDKS["openai-chat"].client(connection),
      useResponses,
    });
    const tools = listed((name, parameters) =>
      agents.tool({ name, description: name, parameters, execute: (value) => run(name, value) }),
    );
    const agent = new agents.Agent({ name: "payer", model: "m", tools });
    const result = await new agents.Runner({ modelProvider, tracingDisabled: true }).run(agent, PROMPT, {
      stream,
      maxTurns: 3,
    });
    if (stream) await Promise.all([Array.fromAsync(result), result.completed]);
  };
}

export const PROGRAMS = {
  ...Object.fromEntries(Object.entries(SDKS).map(([api, sdk]) => [`the SDK for ${api}`, bare(sdk)])),
  LangChain: langChain((model, tools) => langchain.createAgent({ model, tools })),
  LangGraph: langChain(langGraph),
  Mastra: mastra,
  "the AI SDK": aiSdk,
  "OpenAI Agents with Responses": openAiAgents(true),
  "OpenAI Agents with Chat": openAiAgents(false),
};
