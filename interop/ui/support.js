// A ledger, the command that serves it, and a browser.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const { CALLPACT, CHROMIUM } = process.env;
if (!CALLPACT || !CHROMIUM) throw new Error("CALLPACT and CHROMIUM must name the two programs; .ci/ui sets them");

export function launchBrowser() {
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}

/** A folder with a ledger in it, and the servers that were started on that. */
export class Project {
  folder = mkdtempSync(join(tmpdir(), "callpact-ui-"));
  #options = { cwd: this.folder, env: { HOME: this.folder } };
  #servers = [];

  /** Records `calls` under `contract`, which is kept as contract.json. */
  record(contract, calls, ...options) {
    writeFileSync(join(this.folder, "contract.json"), JSON.stringify(contract));
    writeFileSync(join(this.folder, "calls.jsonl"), calls.map((call) => JSON.stringify(call)).join("\n"));
    this.run("record", "contract.json", "calls.jsonl", ...options);
  }

  run(...args) {
    return execFileSync(CALLPACT, args, { ...this.#options, encoding: "utf8", stdio: "pipe" });
  }

  /** A call as the command shows it, which is a witness apart from the pages. */
  stored(id) {
    return JSON.parse(this.run("review", "show", id, "--json"));
  }

  waiting() {
    return this.run("review", "list", "--json").split("\n").filter(Boolean).length;
  }

  /** Starts `callpact ui`, and gives the link that it prints. */
  async serve(...options) {
    const args = ["ui", "--listen", "0", "--json", ...options];
    const child = spawn(CALLPACT, args, { ...this.#options, stdio: ["ignore", "pipe", "pipe"] });
    let log = "";
    child.stderr.on("data", (data) => (log += data));
    this.#servers.push({ child, closed: once(child, "close") });
    for await (const line of createInterface({ input: child.stdout })) return JSON.parse(line).url;
    await this.#servers.at(-1).closed;
    throw new Error(`callpact ui ended before it listened: ${log}`);
  }

  async remove() {
    for (const { child, closed } of this.#servers) {
      child.kill("SIGKILL");
      await closed;
    }
    rmSync(this.folder, { recursive: true });
  }
}

/** A project that is removed after the test `t`. */
export function projectFor(t) {
  const project = new Project();
  t.after(() => project.remove());
  return project;
}

/** Opens `link` as a new person with cookies of their own. An error in a page's script fails the test `t`. */
export async function visit(t, browser, link, options = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await context.close();
    if (errors.length > 0) throw errors[0];
  });
  await page.goto(link);
  return page;
}

/** Goes to `address`, which is relative to the pages. */
export function go(page, address) {
  return page.goto(new URL(address, page.url()).href);
}

export const link = (page, name) => page.getByRole("link", { name });
export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
export const field = (page, name) => page.getByLabel(name, { exact: true });
export const sees = (page, text) => page.getByText(text).first().waitFor();
