// `ask` against a real llama-server, which `.ci/local-models` starts.

import { SDKS } from "./sdks.js";

import assert from "node:assert/strict";
import { test } from "node:test";

import { ask, askStream } from "callpact";
import { z } from "zod";

const { CALLPACT_TEST_LLAMA_CPP: url, CALLPACT_TEST_MODEL: model } = process.env;

test(
  "a real model gives a valid value, whole and streamed",
  { skip: !url && "CALLPACT_TEST_LLAMA_CPP is not set" },
  async () => {
    const client = SDKS["openai-chat"].client({ url });
    const User = z.object({ name: z.string(), age: z.int() });
    const messages = [{ role: "user", content: "Ada is 36 years old. Give her name and her age as JSON." }];
    const request = { model, messages, temperature: 0, max_tokens: 60 };
    assert.deepEqual(await ask(client, User, request, { target: "llama-cpp" }), { name: "Ada", age: 36 });

    // Nothing in the URL or in the model's name shows the server, so this is the form that most programs send it.
    const stream = askStream(client, User, request);
    assert.ok((await Array.fromAsync(stream)).length > 1);
    assert.deepEqual(await stream.value(), { name: "Ada", age: 36 });
  },
);
