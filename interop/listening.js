// Starting a server that prints its address, for the tests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** Starts `command`, and gives its MCP address and the function that stops it. */
export async function listening([program, ...args], env = process.env) {
  const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const address = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (line) => {
      if (line.startsWith("listening on ")) resolve(line.split(" ")[2]);
    });
    exited.then(() => reject(new Error(`${program} ended before it listened`)), reject);
  });
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { url: `${address}/mcp`, stop };
}
