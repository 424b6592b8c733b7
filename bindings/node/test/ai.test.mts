import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";

import * as seven from "ai";
import * as six from "ai-6";
import { MockLanguageModelV3 } from "ai-6/test";
import { MockLanguageModelV4 } from "ai/test";
import { contract, Ledger, type } from "callpact";
import {
  type CallEvent,
  callpact,
  type MiddlewareOptions,
  migrateMessages,
  MigrationError,
} from "callpact/ai";
import { z } from "zod";

type Unified = "stop" | "length" | "tool-calls" | "content-filter";
/** One response: a call of a tool, or else text. */
interface Turn {
  readonly tool?: string;
  readonly text: string;
  /** `null` ends a stream with no finish part. */
  readonly finish?: Unified | null;
  readonly error?: boolean;
}

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

function scripted(Mock: typeof MockLanguageModelV4, turns: readonly Turn[], provider: string) {
  let step = 0;
  const next = () => {
    const { tool, text, finish, error } = turns[step++] ?? { text: "done" };
    const finishReason = { unified: finish ?? (tool ? "tool-calls" : "stop"), raw: undefined } as const;
    const call = tool
      ? ({ type: "tool-call", toolCallId: `call_${step}`, toolName: tool, input: text } as const)
      : undefined;
    return { call, text, finishReason, isEnded: finish !== null, error };
  };
  return new Mock({
    provider,
    doGenerate: async () => {
      const { call, text, finishReason } = next();
      return { content: [call ?? { type: "text", text }], finishReason, usage, warnings: [] };
    },
    doStream: async () => {
      const { call, text, finishReason, isEnded, error } = next();
      const deltas = [text.slice(0, 5), text.slice(5)].map(
        (delta) => ({ type: "text-delta", id: "t", delta }) as const,
      );
      const chunks = [
        ...(error ? [{ type: "error", error: new Error("a damaged event") } as const] : []),
        ...(call
          ? [call]
          : [{ type: "text-start", id: "t" } as const, ...deltas, { type: "text-end", id: "t" } as const]),
        ...(isEnded ? [{ type: "finish", finishReason, usage } as const] : []),
      ];
      return {
        stream: seven.simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }),
      };
    },
  });
}

const Remove = z.strictObject({ paths: z.array(z.string()), dryRun: z.boolean().optional() });

interface Setup {
  readonly options?: MiddlewareOptions | false;
  readonly provider?: string;
  readonly name?: string;
  readonly schema?: seven.FlexibleSchema;
  readonly strict?: boolean;
  readonly output?: z.ZodType;
}

// Version 6 is driven through the types of 7. This line checks its own.
six.wrapLanguageModel({ model: new MockLanguageModelV3(), middleware: callpact() });
const SDKS = [
  ["7", seven, MockLanguageModelV4],
  ["6", six as unknown as typeof seven, MockLanguageModelV3 as unknown as typeof MockLanguageModelV4],
] as const;

for (const [version, ai, Mock] of SDKS) {
  for (const mode of ["generateText", "streamText"] as const) {
    async function run(turns: readonly Turn[], setup: Setup = {}) {
      const { options = {}, provider = "mock", name = "remove", schema = Remove, strict, output } = setup;
      const [ran, logs, mock] = [[] as unknown[], [] as string[], scripted(Mock, turns, provider)];
      const middleware = options ? [callpact({ log: (line) => logs.push(line), ...options })] : [];
      const execute = async (input: unknown) => (ran.push(input), { removed: 1 });
      const request = {
        model: ai.wrapLanguageModel({ model: mock, middleware }),
        prompt: "Tidy up",
        tools: { [name]: ai.tool({ inputSchema: schema, execute, ...(strict && { strict }) }) },
        stopWhen: ai.stepCountIs(4),
        ...(output && { output: ai.Output.object({ schema: output }) }),
      };
      let answer: unknown;
      if (mode === "generateText") answer = (await ai.generateText(request)).output;
      else {
        const result = ai.streamText({ ...request, onError: () => {} });
        await result.consumeStream();
        if (output) answer = await result.output;
      }
      const requests = mode === "generateText" ? mock.doGenerateCalls : mock.doStreamCalls;
      const parts = requests[1]?.prompt.flatMap((it): object[] =>
        typeof it.content === "string" ? [] : it.content,
      );
      const [call, result] = JSON.parse(JSON.stringify(parts?.slice(1) ?? [])) as Record<string, unknown>[];
      return {
        ran,
        logs,
        requests,
        answer,
        call,
        told: result?.["output"] as { type: string; value: string },
      };
    }

    describe(`AI SDK ${version}, ${mode}`, () => {
      test("a stringified array and an extra key no longer lose the call", async () => {
        const turns = [{ tool: "remove", text: `{"paths": "[\\"a\\"]", "file_paths": ["a"]}` }];
        assert.deepEqual((await run(turns, { options: false })).ran, []);
        const events: CallEvent[] = [];
        const { ran, told, logs, call } = await run(turns, {
          options: { onEvent: (event) => events.push(event) },
        });
        assert.deepEqual(ran, [{ paths: ["a"] }]);
        assert.match(told.value, /^\{"removed":1\}\n\n.*file_paths/);
        assert.deepEqual(call, {
          type: "tool-call",
          toolCallId: "call_1",
          toolName: "remove",
          input: { paths: ["a"] },
        });
        const codes = events.flatMap(({ outcome }) =>
          outcome.ok ? outcome.repairs.map((it) => it.code) : [],
        );
        assert.deepEqual([codes.toSorted(), logs], [["decoded_string", "dropped_key"], []]);
      });

      test("a call whose key a union would strip does not run", async () => {
        const [Path, Dry] = [
          z.object({ path: z.string() }),
          z.object({ path: z.string(), dryRun: z.boolean() }),
        ];
        const turns = [{ tool: "remove", text: `{"at": {"path": "a", "dryRun": true}}` }];
        const { ran, told } = await run(turns, { schema: z.object({ at: z.union([Path, Dry]) }) });
        assert.deepEqual(ran, []);
        assert.match(told.value, /at.dryRun must be removed/);
        const ordered = await run(turns, { schema: z.object({ at: z.union([Dry, Path]) }) });
        assert.deepEqual(ordered.ran, [{ at: { path: "a", dryRun: true } }]);
      });

      test("a misspelt optional key is refused, and the model corrects it", async () => {
        const turns = [`{"paths": ["secret"], "dryRnu": true}`, `{"paths": ["secret"], "dryRun": true}`].map(
          (text) => ({ tool: "remove", text }),
        );
        const schema = z.object(Remove.shape);
        assert.deepEqual((await run(turns, { schema, options: false })).ran[0], { paths: ["secret"] });
        const { ran, told, call, logs } = await run(turns, { schema });
        assert.deepEqual(ran, [{ paths: ["secret"], dryRun: true }]);
        assert.equal(told.type, "error-text");
        assert.match(told.value, /dryRnu must be renamed to "dryRun"/);
        assert.doesNotMatch(told.value, /parsing failed/);
        assert.deepEqual(call?.["input"], { paths: ["secret"], dryRnu: true });
        assert.deepEqual(logs, ["callpact: remove: call refused: undeclared at /*"]);
      });

      test("a cut-off call never runs, whatever its label", async () => {
        const whole = `{"paths": ["a"]}`;
        const cut = Array.from(whole.slice(1), (_, at): Turn => ({
          text: whole.slice(0, at + 1),
          finish: "tool-calls",
        }));
        for (const turn of [...cut, { text: whole, finish: "length" } as const]) {
          const { ran, logs, told } = await run([{ tool: "remove", ...turn }]);
          assert.deepEqual(ran, []);
          assert.match(logs.join(), /call refused: truncated/);
          assert.equal(told.type, "error-text");
        }
        const filtered = await run([{ tool: "remove", text: whole, finish: "content-filter" }]);
        assert.deepEqual([filtered.ran, filtered.logs], [[], ["callpact: remove: call refused: stopped"]]);
        for (const fault of mode === "streamText" ? [{ finish: null }, { error: true }] : []) {
          const { ran, logs } = await run([{ tool: "remove", text: whole, ...fault }]);
          assert.deepEqual([ran, logs], [[], ["callpact: remove: call refused: truncated"]]);
        }
      });

      test("tools are encoded for the provider, and calls decoded", async () => {
        const schema = z.object({ note: z.string().optional(), labels: z.record(z.string(), z.number()) });
        const turns = [{ tool: "notes_add", text: `{"note": null, "labels": [{"key": "a", "value": 1}]}` }];
        const { ran, requests, call } = await run(turns, {
          provider: "openai.responses",
          name: "notes.add",
          schema,
          strict: true,
        });
        const [sent] = requests[0]?.tools ?? [];
        assert.ok(sent?.type === "function");
        assert.deepEqual(
          [sent.name, sent.strict, sent.inputSchema.required],
          ["notes_add", true, ["note", "labels"]],
        );
        assert.deepEqual([ran, call?.["toolName"]], [[{ labels: { a: 1 } }], "notes_add"]);
      });

      test("an unknown tool is refused, and its name is not logged", async () => {
        const { ran, told, logs } = await run([{ tool: "remove_all", text: `{"paths": []}` }]);
        assert.deepEqual([ran, logs], [[], ["callpact: (unknown tool): call refused: unknown_tool"]]);
        assert.match(told.value, /perhaps "remove"/);
      });

      test("an object that stands for any object keeps its keys", async () => {
        const { ran } = await run([{ tool: "remove", text: `{"meta": {"a": 1}}` }], {
          schema: type({ meta: "object" }),
        });
        assert.deepEqual(ran, [{ meta: { a: 1 } }]);
      });

      test("a destructive tool refuses an extra key, and a broken callback loses no call", async () => {
        const forced = [{ tool: "remove", text: `{"paths": ["a"], "force": true}` }];
        assert.deepEqual((await run(forced, { options: { destructive: ["remove"] } })).ran, []);
        const turns = [{ tool: "remove", text: `{"paths": "a"}` }];
        const { ran, logs } = await run(turns, { options: { onEvent: ({ text }) => assert.fail(text) } });
        assert.deepEqual([ran.length, logs], [1, ["callpact: remove: onEvent failed: AssertionError"]]);
      });

      test("structured output is repaired, decoded or refused", async () => {
        const fenced = [{ text: '```json\n{"paths": "a", "dryRun": null}\n```' }];
        await assert.rejects(run(fenced, { output: Remove, options: false }));
        assert.deepEqual((await run(fenced, { output: Remove })).answer, { paths: ["a"] });
        const wrapped = await run([{ text: `{"value": [1]}` }], {
          output: z.array(z.number()),
          provider: "openai.chat",
        });
        assert.deepEqual(wrapped.answer, [1]);
        for (const turn of [
          { text: `{"paths": [], "dryRnu": true}` },
          { text: `{"paths": []}`, finish: "length" } as const,
        ])
          await assert.rejects(
            run([turn], { output: z.object(Remove.shape) }),
            /No (object|output) generated/,
          );
      });

      test("a ledger gets every call, masked", async (context) => {
        const folder = mkdtempSync(join(tmpdir(), "callpact-"));
        const ledger = await Ledger.open(join(folder, "ledger.db"));
        context.after(() => ledger.close().then(() => rmSync(folder, { recursive: true })));
        const options = { ledger, sensitive: ["/cards/main"] };
        const schema = z.object({ cards: z.record(z.string(), z.string()), count: z.number() });
        const cards = `"cards": [{"key": "main", "value": "4111-secret"}]`;
        const turns = [`{${cards}}`, `{${cards}, "count": 1}`].map((text) => ({ tool: "remove", text }));
        await run(turns, { options, schema, strict: true, provider: "openai.chat" });
        await run([{ tool: "remove", text: `{"cards": {"main": "4111-secret"}, "count": "1"}` }], {
          options,
          schema,
        });
        const records = await ledger.records();
        assert.deepEqual(
          records.map((it) => it.value !== undefined && it.value !== null),
          [false, true, true],
        );
        assert.deepEqual(
          records[2]?.repairs?.map((it) => it.code),
          ["string_to_number"],
        );
        assert.doesNotMatch(JSON.stringify(records), /secret/);
      });
    });
  }

  test(`AI SDK ${version}: a version 1 result is read by version 2 code`, async () => {
    const V2 = z.object({ celsius: z.number() });
    const migrate = (old: { temp: number }) => ({ celsius: old.temp });
    const weather = contract({
      contract: "weather",
      versions: { 1: { schema: z.object({ temp: z.number() }) }, 2: { schema: V2, migrate } },
    });
    const tools = { weather: ai.tool({ inputSchema: z.object({}), outputSchema: V2 }) };
    const stored = (output: object) => [
      {
        id: "1",
        role: "assistant",
        parts: [{ type: "tool-weather", toolCallId: "c", state: "output-available", input: {}, output }],
      },
    ];
    const validate = (messages: unknown) => ai.safeValidateUIMessages({ messages, tools: tools as never });
    const contracts = { weather: { output: { contract: weather, from: 1 } } };
    assert.equal((await validate(stored({ temp: 3 }))).success, false);
    assert.deepEqual(await validate(migrateMessages(stored({ temp: 3 }), contracts)), {
      success: true,
      data: stored({ celsius: 3 }),
    });
    const message = (value: object) => [
      {
        role: "tool",
        content: [
          { type: "tool-result", toolCallId: "c", toolName: "weather", output: { type: "json", value } },
        ],
      },
    ];
    assert.deepEqual(migrateMessages(message({ temp: 3 }), contracts), message({ celsius: 3 }));
    assert.throws(() => migrateMessages(stored({ temp: "warm" }), contracts), MigrationError);
  });
}

test("a misspelt option is refused at set-up", () => {
  assert.throws(() => callpact({ destructve: true } as MiddlewareOptions), /no option `destructve`/);
  assert.throws(() => callpact({ unknown: "discard" as never }), TypeError);
});
