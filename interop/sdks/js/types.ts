// This only has to compile: callpact's types fit the official SDKs' with no cast.

import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { type Content, type GenerateContentResponse, GoogleGenAI } from "@google/genai";
import { ChatOpenAI } from "@langchain/openai";
import { ask, askItems, askStream, contract, guardedFetch, runTools, takeTurn, tool, type } from "callpact";
import { type ChatResponse, type Message, Ollama } from "ollama";
import OpenAI from "openai";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `exactly<T>()(value)` compiles only if the value's type is `T`, which `any` and `never` are not. */
declare function exactly<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: Same<Actual, Expected> extends true ? [] : [never]
) => void;

const fetch = guardedFetch();
const openai = new OpenAI({ fetch });
const anthropic = new Anthropic({ fetch });
const google = new GoogleGenAI({ httpOptions: { fetch } });
const ollama = new Ollama({ fetch });
export const others = [new ChatOpenAI({ configuration: { fetch } }), createOpenAI({ fetch })];

const model = "m";
const User = z.object({ name: z.string(), born: z.iso.date().transform((day) => new Date(day)) });
type User = { name: string; born: Date };
const tools = {
  greet: tool({ schema: User, run: (user) => exactly<User>()(user) }),
  add: tool({ schema: type({ terms: "number[]" }), run: ({ terms }) => exactly<number[]>()(terms) }),
};

exactly<User>()(await ask(openai, User, { model, input: "Who?" }));
exactly<User>()(await ask(openai, User, { model, messages: [{ role: "user", content: "Who?" }] }));
exactly<User>()(
  await ask(anthropic, User, { model, max_tokens: 9, messages: [{ role: "user", content: "Who?" }] }),
);
exactly<User>()(await ask(google, User, { model, contents: "Who?" }));
exactly<User>()(await ask(ollama, User, { model, messages: [{ role: "user", content: "Who?" }] }));
// @ts-expect-error Anthropic needs `max_tokens`.
await ask(anthropic, User, { model, messages: [] });
// @ts-expect-error There is no such role.
await ask(openai, User, { model, messages: [{ role: "users", content: "Who?" }] });

const versions = { 1: { schema: z.object({ a: z.string() }) }, 2: { schema: z.object({ b: z.number() }) } };
exactly<{ b: number }>()(await ask(openai, contract({ contract: "c", versions }), { model, input: "" }));

const stream = askStream(openai, User, { model, input: "Who?" });
for await (const { unchecked } of stream) exactly<string | undefined>()(unchecked.born);
exactly<User>()(await stream.value());
for await (const user of askItems(google, User, { model, contents: "Who?" })) exactly<User>()(user);

{
  const messages: OpenAI.ChatCompletionMessageParam[] = [];
  const turn = await takeTurn(openai, tools, { model, messages });
  exactly<OpenAI.ChatCompletionMessageParam[]>()(turn.messages);
  exactly<OpenAI.ChatCompletion.Choice[]>()(turn.response.choices);
  messages.push(...turn.messages, ...(await turn.results()));
  for (const call of turn.calls) if (call.name === "greet") exactly<User>()(call.value);
}
{
  const turn = await takeTurn(openai, tools, { model, input: "Go." });
  exactly<OpenAI.Responses.ResponseInputItem[]>()(await turn.results());
  exactly<string>()(turn.response.output_text);
}
{
  const messages: Anthropic.MessageParam[] = [];
  const turn = await takeTurn(anthropic, tools, { model, max_tokens: 9, messages });
  exactly<Anthropic.MessageParam[]>()(turn.messages);
  exactly<Anthropic.ContentBlock[]>()(turn.response.content);
  exactly<string>()(await runTools(anthropic, tools, { model, max_tokens: 9, messages }));
  await runTools(openai, tools, { model, messages: [{ role: "user", content: "Go." }] });
  await runTools(google, tools, { model, contents: [{ role: "user", parts: [{ text: "Go." }] }] });
  await runTools(ollama, tools, { model, messages: [] });
  // @ts-expect-error Nothing can be appended to a string.
  await runTools(openai, tools, { model, input: "Go." });
}
{
  const turn = await takeTurn(google, tools, { model, contents: "Go." });
  exactly<Content[]>()(turn.messages);
  exactly<GenerateContentResponse>()(turn.response);
}
{
  const turn = await takeTurn(ollama, tools, { model, messages: [] });
  exactly<Message[]>()(turn.messages);
  exactly<ChatResponse>()(turn.response);
}
