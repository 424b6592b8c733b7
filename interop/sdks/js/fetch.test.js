// Every SDK and framework through `guardedFetch`.

import { mastraAgent, PROMPT } from "./programs.js";
import { testEveryProgram } from "./scenarios.js";
import { startUpstream } from "./upstream.js";

import assert from "node:assert/strict";
import { test } from "node:test";

import { createOpenAI } from "@ai-sdk/openai";
import { wrapLanguageModel } from "ai";
import { guardedFetch } from "callpact";
import { callpact } from "callpact/ai";

testEveryProgram((url) => ({ url, fetch: guardedFetch({ log: false }) }));

test("a call may lack a key that is optional, although Mastra lists it as required", async (t) => {
  const upstream = await startUpstream();
  t.after(upstream.close);
  const model = (fetch) =>
    createOpenAI({ apiKey: "key", baseURL: `${upstream.url}/v1`, fetch }).chat("gpt-4o");
  for (const guarded of [
    model(guardedFetch()),
    wrapLanguageModel({ model: model(), middleware: callpact() }),
  ]) {
    for (const end of ["}", ',"dry_run":null}']) {
      upstream.play({ calls: [["pay", `{"to":"Ada","amount":1${end}`]] }, { text: "Done." });
      const ran = [];
      await mastraAgent(guarded, (_, value) => ran.push(JSON.stringify(value))).generate(PROMPT);
      assert.deepEqual(ran, ['{"to":"Ada","amount":1}']);
    }
  }
});
