// Imported before any SDK. It turns tracing and telemetry off, and keeps each request on this machine.

Object.assign(process.env, {
  LANGSMITH_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  DO_NOT_TRACK: "1",
});

const send = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input.url ?? input);
  if (hostname !== "127.0.0.1") throw new Error(`a test tried to reach ${hostname}`);
  return send(input, init);
};
