// The fixture on standard input and output.
import { createInterface } from "node:readline";

import { respond, takeAnswer } from "./fixture.js";

const send = (message) => console.log(JSON.stringify(message));
const open = new Map();

createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  if (message.method === "notifications/cancelled") open.get(message.params.requestId)?.abort();
  if (message.id === undefined) return;
  if (!message.method) return takeAnswer(message);
  open.set(message.id, new AbortController());
  send(await respond(message, { send, signal: open.get(message.id).signal }));
});
