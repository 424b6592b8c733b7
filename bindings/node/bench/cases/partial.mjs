// Asking for the partial value after every chunk, beside asking once at the end. The work is linear if the ratio
// does not grow with the size. `PARTIAL_KB=28,280,2800` gives other sizes, of which the last takes minutes.

import { askStream, fromJsonSchema, stream, toolset, wire } from "callpact";

const SIZES = (process.env.PARTIAL_KB ?? "28").split(",").map(Number);
const CHUNK = 16;
const SENTENCE = "The parcel left the harbour on time, and it should reach the market in two days. ";

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const text = { type: "string" };
const many = (bytes, each, make) => Array.from({ length: bytes / each }, (_, index) => make(index));
const SHAPES = {
  "long string": [text, (bytes) => SENTENCE.repeat(bytes / SENTENCE.length)],
  "long array": [
    { type: "array", items: object({ id: { type: "integer" }, name: text }) },
    (bytes) => many(bytes, 40, (id) => ({ id, name: SENTENCE.slice(0, 18) })),
  ],
  "wide object": [
    { type: "object", additionalProperties: text },
    (bytes) => Object.fromEntries(many(bytes, 32, (id) => [`key${id}`, SENTENCE.slice(0, 18)])),
  ],
};

const chunksOf = (value) => JSON.stringify(value).match(new RegExp(`.{1,${CHUNK}}`, "g"));
const event = (delta, finish_reason = null) =>
  JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] });

function textStream(schema, value) {
  const chunks = chunksOf(value);
  return (isWatched) => {
    const pieces = stream(schema);
    for (const chunk of chunks) {
      pieces.push(chunk);
      if (isWatched) pieces.partial();
    }
    return pieces.partial().partial;
  };
}

function replyStream(schema, value) {
  const tools = toolset({ save: { schema } });
  const call = (more) => event({ tool_calls: [{ index: 0, ...more }] });
  const events = chunksOf(value).map((chunk) => call({ function: { arguments: chunk } }));
  events.unshift(call({ id: "c", type: "function", function: { name: "save", arguments: "" } }));
  return (isWatched) => {
    const reply = tools.stream();
    for (const next of events) {
      reply.pushEvent(next);
      if (isWatched) reply.partialCalls();
    }
    return reply.partialCalls()[0].partial;
  };
}

/** A stand-in for OpenAI's client, whose upstream sends one of `events` at a time. */
function client(events, fetch) {
  const upstream = async () => {
    const left = events.values();
    const pull = (body) => {
      const { done, value } = left.next();
      return done ? body.close() : body.enqueue(value);
    };
    return new Response(new ReadableStream({ pull }), { headers: { "content-type": "text/event-stream" } });
  };
  const create = async (request) => {
    const init = { method: "POST", body: JSON.stringify(request) };
    return (await fetch("http://127.0.0.1/v1/chat/completions", init)).body;
  };
  const withOptions = (options) => client(events, options.fetch);
  return { fetch: upstream, withOptions, chat: { completions: { create } }, responses: { create } };
}

/** The answer comes in the strict wire form, in which an object with free keys is a list of pairs. */
function asking(schema, value) {
  const deltas = chunksOf(wire(schema, "openai-strict").encode(value)).map((content) => event({ content }));
  const events = [...deltas, event({}, "stop"), "[DONE]"].map((data) => Buffer.from(`data: ${data}\n\n`));
  return async (isWatched) => {
    const answer = askStream(client(events), schema, { model: "gpt-5", messages: [] }, { strict: true });
    if (!isWatched) return answer.value();
    let last;
    for await (const { unchecked } of answer) last = unchecked;
    return last;
  };
}

export default function* cases() {
  for (const [group, prepare] of Object.entries({ text: textStream, reply: replyStream, ask: asking })) {
    for (const [shape, [content, make]] of Object.entries(SHAPES)) {
      for (const size of SIZES) {
        const entrants = () => {
          const subject = prepare(fromJsonSchema(object({ content })), { content: make(size * 1000) });
          const entrant = (call) => ({ subject, call, result: call });
          return { callpact: entrant("await S(true)"), "at the end": entrant("await S(false)") };
        };
        yield { group, name: `${shape}, ${size} KB`, inputs: [null], entrants };
      }
    }
  }
}
