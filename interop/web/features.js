// One use of each part of the package. Every runtime must give the same report as Node's addon does.

import { contract, diff, guardedFetch, parse, stream, toolset, type, wire } from "callpact";
import { z } from "callpact/zod";

const thrice = (run) => [run(), run(), run(), run()];
const brief = (outcome) => (outcome.ok ? outcome.value : outcome.errors.map((it) => it.code).join());

async function exchanged(Order) {
  const call = { id: "1", type: "function", function: { name: "order", arguments: '{"count": "2"}' } };
  const message = { role: "assistant", content: null, tool_calls: [call] };
  const model = async () => Response.json({ choices: [{ index: 0, message, finish_reason: "tool_calls" }] });
  const tools = [{ type: "function", function: { name: "order", parameters: Order.toJsonSchema() } }];
  const response = await guardedFetch({ fetch: model, log: false })("http://127.0.0.1/v1/chat/completions", {
    method: "POST",
    body: JSON.stringify({ model: "m", messages: [], tools }),
  });
  return JSON.parse((await response.json()).choices[0].message.tool_calls[0].function.arguments);
}

/** `Order` may have been built before this module was loaded. */
export async function report(Order = type({ count: "number.integer > 0" })) {
  const text = stream(Order);
  text.push('{"count": 1');
  text.push("2}");
  const orders = contract({
    contract: "order",
    versions: {
      1: { schema: Order },
      2: { schema: type({ n: "number" }), migrate: (it) => ({ n: it.count }) },
    },
    decisions: { large: "self.n > 2", word: "'abc'.matches('^a\\\\w+$')" },
  });
  return JSON.stringify({
    tiers: thrice(() => [Order({ count: 1 }), Order({ count: 0 }).summary]),
    parsed: thrice(() => brief(parse(Order, '{"count": 3}'))),
    deep: brief(parse(true, "[".repeat(100_000))),
    unicode: ["https://bücher.example/", "https://xn--a.example/"].map((it) => type("string.url").allows(it)),
    zod: brief(parse(z.object({ name: z.string().transform((it) => it.length) }), "{name: 'Ada'}")),
    streamed: brief(text.finish()),
    wire: wire(Order, "openai-strict").schema,
    call: brief(toolset({ order: { schema: Order } }, { log: false }).parse("order", '{"count": "4"}')),
    exchanged: await exchanged(Order),
    breaking: diff(Order, type({ count: "number.integer > 1" })).backward,
    judged: orders.judge({ count: 3 }, { from: 1 }),
  });
}
