// Reading whole responses, the AI SDK's middleware, and loading the package.

import { execFileSync } from "node:child_process";

import { toolset } from "callpact";
import { callpact } from "callpact/ai";

import { zod } from "../schemas.mjs";
import { listedTools, received, shapes } from "../texts.mjs";

const API = {
  OpenAI: {
    response: (values) => ({
      id: "chatcmpl-9f3Kq0aXb7Lm2Zr5Tt8Vw1Yc4De6G",
      object: "chat.completion",
      created: 1767225600,
      model: "gpt-5-2025-08-07",
      choices: [
        {
          index: 0,
          message: {
            role: "assistant",
            content: null,
            tool_calls: values.map((value, at) => ({
              id: `call_Hq3Zr8Lm1Xb5Tt9Vw2Yc6De${at}`,
              type: "function",
              function: { name: "run", arguments: received(value) },
            })),
            refusal: null,
            annotations: [],
          },
          finish_reason: "tool_calls",
        },
      ],
      usage: {
        prompt_tokens: 812,
        completion_tokens: 64,
        total_tokens: 876,
        prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
        completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
      },
      service_tier: "default",
    }),
    byHand: (schemas, { choices: [choice] }) =>
      choice.finish_reason === "tool_calls" &&
      choice.message.tool_calls.map(
        ({ function: it }) => schemas[it.name].safeParse(JSON.parse(it.arguments)).data,
      ),
  },
  Anthropic: {
    response: (values) => ({
      id: "msg_01Hq3Zr8Lm1Xb5Tt9Vw2Yc6D",
      type: "message",
      role: "assistant",
      model: "claude-sonnet-4-5",
      content: [
        { type: "text", text: "I will look that up for you." },
        ...values.map((input, at) => ({
          type: "tool_use",
          id: `toolu_01Kq0aXb7Lm2Zr5Tt8Vw1Y${at}`,
          name: "run",
          input,
        })),
      ],
      stop_reason: "tool_use",
      stop_sequence: null,
      usage: { input_tokens: 812, cache_read_input_tokens: 0, output_tokens: 64, service_tier: "standard" },
    }),
    byHand: (schemas, { stop_reason, content }) =>
      stop_reason === "tool_use" &&
      content.filter((it) => it.type === "tool_use").map((it) => schemas[it.name].safeParse(it.input).data),
  },
};

function* reads() {
  const chosen = /^(flat-small|query|file-edit|defaults, small|plain union, 200|Japanese, (small|one))/;
  for (const { name, schema, values } of [...shapes()].filter((it) => chosen.test(it.name))) {
    for (const [api, { response, byHand }] of Object.entries(API)) {
      const text = received(response(values.slice(0, 3)));
      const manual = (input) => {
        const call = `S.byHand(S.schemas, ${input})`;
        return { subject: { byHand, schemas: { run: zod(schema) } }, call, result: call };
      };
      const entrants = (others) => () => ({
        callpact: {
          subject: toolset({ run: { schema: zod(schema) } }),
          call: "S.read(v).ok",
          result: "S.read(v).calls.map((it) => it.value)",
        },
        ...others(),
      });
      const about = { name: `${api}, ${name}`, target: { most: 2.5, of: ["by hand"] } };
      yield {
        ...about,
        group: "text",
        inputs: [text],
        entrants: entrants(() => ({ "by hand": manual("JSON.parse(v)") })),
      };
      yield {
        ...about,
        group: "object",
        inputs: [JSON.parse(text)],
        entrants: entrants(() => ({
          "by hand": manual("v"),
          "JSON.stringify alone": { subject: null, call: "JSON.stringify(v)" },
        })),
      };
    }
  }
}

function middleware() {
  const tools = listedTools(50).map(({ name, description, inputSchema }) => ({
    type: "function",
    name,
    description,
    inputSchema,
  }));
  const generated = {
    content: [{ type: "text", text: "Done." }],
    finishReason: { unified: "stop", raw: "stop" },
  };
  const model = { provider: "openai.chat", modelId: "gpt-5", doGenerate: async () => generated };
  const params = {
    prompt: [{ role: "user", content: [{ type: "text", text: "List my open issues." }] }],
    tools,
  };
  const wrapping = (subject, made) => {
    const call = `(await ${made}.wrapGenerate(v)).content`;
    return { subject, call, result: call };
  };
  return {
    group: "AI SDK middleware",
    name: "50 tools",
    // The SDK writes its tools anew for each request.
    inputs: [0, 1].map(() => ({ model, params: JSON.parse(received(params)) })),
    entrants: () => ({
      "callpact kept": wrapping(callpact(), "S"),
      "callpact made anew": wrapping(callpact, "S()"),
      "JSON.stringify of the tools": { subject: null, call: "JSON.stringify(v.params.tools)" },
    }),
  };
}

/** The least time in which a new process loads a package and parses with it once, in µs. */
function firstUse(name, use) {
  const code = `const start = performance.now(); const it = await import("${name}"); ${use}; console.log(performance.now() - start)`;
  const run = () =>
    execFileSync(process.execPath, ["--input-type=module", "-e", code], { cwd: import.meta.dirname });
  return 1000 * Math.min(...Array.from({ length: 5 }, () => Number(run())));
}

export default function* () {
  yield* reads();
  yield middleware();
  yield {
    group: "import",
    name: "import and first call",
    times: () => ({
      callpact: firstUse("callpact", `it.parse(it.type({ a: "string" }), '{"a":""}')`),
      zod: firstUse("zod", `it.object({ a: it.string() }).safeParse(JSON.parse('{"a":""}'))`),
    }),
  };
}
