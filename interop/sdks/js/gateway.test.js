// Every program with nothing changed but its base URL. $CALLPACT is the command.

import { testEveryProgram } from "./scenarios.js";

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

testEveryProgram(async (upstream) => {
  const args = ["gateway", "--upstream", upstream, "--listen", "0"];
  const gateway = spawn(process.env.CALLPACT, args, { stdio: ["ignore", "ignore", "pipe"] });
  const [line] = await once(createInterface(gateway.stderr), "line");
  const close = () => (gateway.kill(), once(gateway, "exit"));
  return { url: line.replace("listening on ", ""), close };
});
