// Servers on loopback, and Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { format } from "node:util";

import { chromium } from "playwright-core";

/** Runs a program of `node_modules`, and gives what it prints. */
export function run(program, args, cwd = ".") {
  const path = join(import.meta.dirname, "node_modules/.bin", program);
  try {
    return execFileSync(path, args, { cwd, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    throw new Error(`${program} failed:\n${error.stdout}${error.stderr}`, { cause: error });
  }
}

/** Serves by `answer` until the test ends, and gives the address. */
async function listen(context, answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function serveFolder(context, folder, headers = {}) {
  return listen(context, async ({ url }, response) => {
    const file = url === "/" ? "index.html" : url;
    const content = await readFile(join(folder, file)).catch(() => undefined);
    const kind = file.endsWith(".html") ? "text/html" : "text/javascript";
    response.writeHead(content ? 200 : 404, { "content-type": kind, ...headers }).end(content);
  });
}

/** Opens a page. It gives what the page logs as Node would print it, the bodies that it loads, and its `report`. */
export async function visit(url) {
  const executablePath =
    process.env.CALLPACT_CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // No name but that of loopback resolves, so that the browser reaches nothing else.
  const args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const [page, logged, errors, loaded] = [await browser.newPage(), [], [], []];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("response", (response) => loaded.push(response.body().catch(() => Buffer.of())));
    page.on("console", (message) => {
      if (message.type() === "log") logged.push(Promise.all(message.args().map((it) => it.jsonValue())));
    });
    await page.goto(url);
    // Playwright's own wait needs generated code, which a strict policy forbids.
    for (
      let tries = 0;
      errors.length === 0 && !(await page.evaluate(() => "report" in globalThis));
      tries++
    ) {
      assert.ok(tries < 600, "the page never became ready");
      await page.waitForTimeout(100);
    }
    const printed = (await Promise.all(logged)).map((values) => format(...values));
    const firstLoad = await Promise.all(loaded);
    const report = errors.length === 0 ? await page.evaluate(() => globalThis.report()) : undefined;
    return { printed, firstLoad, report, errors };
  } finally {
    await browser.close();
  }
}
