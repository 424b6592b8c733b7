// Each official SDK: how it is given a `fetch`, and how a program sends a request and reads the reply with it.

import "./offline.js";

import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI from "openai";

const apiKey = "sk-secret-key";
const messages = (content) => [{ role: "user", content }];
const openai = ({ url, fetch, maxRetries }) =>
  new OpenAI({ apiKey, baseURL: `${url}/v1`, fetch, maxRetries });

/**
 * By API: `client(connection)`, the `request(prompt)` for it, the members that `declare(tools)`, `send(client,
 * request, isStreamed)`, which uses the SDK's stream helper if it has one, and the `calls` and `text` of what that gives.
 */
export const SDKS = {
  "openai-chat": {
    client: openai,
    request: (prompt) => ({ model: "m", messages: messages(prompt) }),
    declare: (tools) => ({ tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    send: ({ chat }, request, isStreamed) =>
      isStreamed ? chat.completions.stream(request).finalChatCompletion() : chat.completions.create(request),
    calls: ({ choices }) =>
      (choices[0].message.tool_calls ?? []).map((it) => [
        it.function.name,
        JSON.parse(it.function.arguments),
      ]),
    text: ({ choices }) => choices[0].message.content ?? "",
  },
  "openai-responses": {
    client: openai,
    request: (input) => ({ model: "m", input }),
    declare: (tools) => ({ tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
    send: ({ responses }, request, isStreamed) =>
      isStreamed ? responses.stream(request).finalResponse() : responses.create(request),
    calls: ({ output }) =>
      output.filter((it) => it.type === "function_call").map((it) => [it.name, JSON.parse(it.arguments)]),
    text: ({ output }) =>
      output
        .flatMap((it) => (it.type === "message" ? it.content : []))
        .map((it) => it.text)
        .join(""),
  },
  anthropic: {
    client: ({ url, fetch, maxRetries }) => new Anthropic({ apiKey, baseURL: url, fetch, maxRetries }),
    request: (prompt) => ({ model: "m", max_tokens: 1000, messages: messages(prompt) }),
    declare: (tools) => ({
      tools: tools.map(({ name, parameters }) => ({ name, input_schema: parameters })),
    }),
    send: ({ messages }, request, isStreamed) =>
      isStreamed ? messages.stream(request).finalMessage() : messages.create(request),
    calls: ({ content }) => content.filter((it) => it.type === "tool_use").map((it) => [it.name, it.input]),
    text: ({ content }) => content.map((it) => it.text ?? "").join(""),
  },
  gemini: {
    client: ({ url, fetch }) =>
      new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url, fetch } }),
    request: (contents) => ({ model: "m", contents }),
    declare: (tools) => ({
      config: {
        tools: [
          {
            functionDeclarations: tools.map(({ name, parameters }) => ({
              name,
              parametersJsonSchema: parameters,
            })),
          },
        ],
      },
    }),
    send: async ({ models }, request, isStreamed) =>
      isStreamed
        ? Array.fromAsync(await models.generateContentStream(request))
        : [await models.generateContent(request)],
    calls: (chunks) =>
      geminiParts(chunks)
        .filter((it) => it.functionCall)
        .map(({ functionCall }) => [functionCall.name, functionCall.args]),
    text: (chunks) =>
      geminiParts(chunks)
        .map((it) => (it.thought ? "" : (it.text ?? "")))
        .join(""),
  },
  ollama: {
    client: ({ url, fetch }) => new Ollama({ host: url, fetch }),
    request: (prompt) => ({ model: "m", messages: messages(prompt) }),
    declare: (tools) => SDKS["openai-chat"].declare(tools),
    send: async (client, request, stream) =>
      stream
        ? Array.fromAsync(await client.chat({ ...request, stream }))
        : [await client.chat({ ...request })],
    calls: (chunks) =>
      chunks
        .flatMap(({ message }) => message.tool_calls ?? [])
        .map((it) => [it.function.name, it.function.arguments]),
    text: (chunks) => chunks.map(({ message }) => message.content).join(""),
  },
};

export function geminiParts(chunks) {
  return chunks.flatMap((chunk) => chunk.candidates?.[0]?.content?.parts ?? []);
}
