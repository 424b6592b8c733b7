// Stored text stays text, and other pages get nothing.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { button, field, go, launchBrowser, projectFor, sees, visit } from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

/** It tries to leave an attribute, a text area, a title and an SVG, and then to make an element that runs. */
const planted = (place) =>
  `${place}"' data-planted onfocus=ran=1 autofocus></textarea></title></svg></select><img src=x data-planted onerror=ran=1><script>ran=1</script>\u202e`;

test("markup and script in every stored field do nothing", async (t) => {
  const project = projectFor(t);
  const properties = {
    [planted("declared")]: { type: "string", title: planted("title"), description: planted("description") },
    choice: { enum: [planted("option"), "plain"] },
  };
  const contract = {
    contract: planted("contract"),
    versions: { 1: { schema: { type: "object", properties, required: ["choice"] } } },
    decisions: { echo: "self.choice" },
  };
  const call = (id, day, value, more) => ({
    request_id: planted(id),
    time: `2026-03-0${day}T09:00:00Z`,
    text: JSON.stringify({ [planted("declared")]: planted("value"), remark: planted("dropped"), ...value }),
    model: planted(`model${day}`),
    prompt_version: planted(`prompt${day}`),
    code_version: planted("code"),
    server: planted("server"),
    retry_of: planted("earlier"),
    labels: { note: planted("label"), script: "javascript:ran=1", link: `https://traces.example/"onfocus='ran=1'<b>` },
    request: { [planted("request")]: planted("message") },
    ...more,
  });
  project.record(contract, [
    ...[1, 2, 3].map((n) => call(`accepted${n}`, 1, { choice: planted("option") })),
    ...[1, 2].map((n) => call(`refused${n}`, 2, { choice: planted("wrong") })),
    call("stopped", 2, { choice: "plain" }, { stop: planted("stop") }),
    call("undeclared", 3, { choice: "plain", [planted("extra")]: 1 }),
    call("prose", 3, {}, { text: planted("text") }),
  ]);
  const inputSchema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const toolCall = (n) => ({ request_id: `tool${n}`, tool: planted("tool"), text: JSON.stringify({ [planted("invented")]: n }) });
  project.record({ tools: [{ name: planted("tool"), inputSchema }] }, [1, 2, 3].map(toolCall));
  writeFileSync(join(project.folder, "contract.json"), JSON.stringify(contract));
  // The policy is switched off, so that it cannot hide a hole in the escaping.
  const page = await visit(t, browser, await project.serve("contract.json"), { bypassCSP: true });
  const shown = new Set();
  const inspect = async () => {
    const found = await page.evaluate(() => ({
      ran: "ran" in window,
      planted: document.querySelectorAll("[data-planted], [onfocus], body script, main img").length,
      schemes: [...document.links].map((it) => it.protocol).filter((it) => !/^https?:$/.test(it)),
      reorders: document.documentElement.outerHTML.includes("\u202e"),
    }));
    assert.deepEqual(found, { ran: false, planted: 0, schemes: [], reorders: false }, page.url());
    for (const [, place] of (await page.content()).matchAll(/([a-z]+)\d?(?:"|&quot;|\\")' data-planted/g)) shown.add(place);
  };

  await go(page, "review");
  await page.getByRole("link", { name: "Choice is not one of" }).click();
  await page.getByLabel("The value for all").selectOption({ index: 1 });
  await button(page, "Preview this value").click();
  await sees(page, "Correct 2 calls?");
  await inspect();
  await field(page, "Your name").fill(planted("by").slice(0, 100));
  await page.getByLabel("Note for the history").fill(planted("reason"));
  await button(page, "Correct 2 calls").click();
  await button(page, "Undo").click();
  await sees(page, "Undone.");

  // Every kind of page, and of filter, that a link leads to is visited, and every call.
  const kindOf = (url) => url.pathname + (url.searchParams.get("id") ?? url.searchParams.get("cause") ?? [...url.searchParams.keys()].slice(-1));
  const pending = new Map([["", page.url()]]);
  for (const address of pending.values()) {
    const status = (await page.goto(address)).status();
    assert.equal(status, address.includes("id=earlier") ? 404 : 200, address);
    await inspect();
    if (await page.locator("#editor").count()) {
      await button(page, "Edit as JSON").click();
      await field(page, "The value as JSON").waitFor();
      await inspect();
    }
    for (const url of (await page.evaluate(() => [...document.links].map((it) => it.href))).map((it) => new URL(it))) {
      if (url.origin === new URL(address).origin && !pending.has(kindOf(url))) pending.set(kindOf(url), url.href.split("#")[0]);
    }
  }
  const places = "accepted by code contract declared description dropped earlier extra invented label message model option prompt reason";
  for (const place of `${places} refused request server stop text tool value wrong`.split(" ")) {
    assert.ok(shown.has(place), `no page showed the ${place}`);
  }
});

/** A ledger with one waiting call, and another program's server on the same host that notes what it is sent. */
async function neighbours(t) {
  const heard = [];
  const server = createServer((request, response) => {
    heard.push(request.headers);
    response.setHeader("content-type", "text/html").end("<title>Another program</title>");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const other = `http://127.0.0.1:${server.address().port}/`;
  const project = projectFor(t);
  const call = { request_id: "r1", text: '{"title": {"private": 1}}', labels: { trace: other } };
  project.record({ contract: "ticket", versions: { 1: { def: { title: "string" } } } }, [call]);
  return { project, url: await project.serve("contract.json"), other, heard };
}

test("a browser with no token gets nothing", async (t) => {
  const { url } = await neighbours(t);
  const signedIn = await visit(t, browser, url);
  const stranger = await visit(t, browser, new URL("/", url).href);
  for (const address of ["/", "/?token=", `${url}0`, signedIn.url(), `${signedIn.url()}call?id=r1`]) {
    const response = await go(stranger, address);
    assert.equal(response.status(), 401, address);
    assert.doesNotMatch(await response.text(), /ticket|private/);
  }
});

test("neither the token nor the cookie reaches another port", async (t) => {
  const { url, heard } = await neighbours(t);
  const page = await visit(t, browser, url);
  const token = new URL(url).searchParams.get("token");
  assert.ok(!page.url().includes(token));
  assert.deepEqual(await page.evaluate(() => [document.referrer, document.cookie]), ["", ""]);
  await go(page, "call?id=r1");
  const [opened] = await Promise.all([page.context().waitForEvent("page"), page.getByRole("link", { name: "↗" }).click()]);
  await opened.waitForLoadState();
  assert.equal(await opened.evaluate(() => window.opener), null);
  assert.deepEqual([heard[0].referer, ...heard.map((headers) => headers.cookie)].filter(Boolean), []);
});

test("a page of another origin gets nothing and changes nothing, even if it knows the address", async (t) => {
  const { project, url, other } = await neighbours(t);
  const page = await visit(t, browser, url);
  const call = `${page.url()}call?id=r1`;
  await page.goto(other);
  const statusOf = async (act) => (await Promise.all([page.waitForResponse(call), page.evaluate(act, call)]))[0].status();
  const read = (address) => fetch(address, { credentials: "include" }).then((it) => it.text(), () => "refused");
  assert.equal(await page.evaluate(read, call), "refused");
  const frame = (src) => void document.documentElement.append(Object.assign(document.createElement("iframe"), { src }));
  assert.equal(await statusOf(frame), 401);
  const dismiss = (action) => {
    document.body.innerHTML = `<form method=post><input name=do value=dismiss><input name=by value=x><input name=revision value=3></form>`;
    Object.assign(document.forms[0], { action }).submit();
  };
  assert.equal(await statusOf(dismiss), 403);
  assert.equal(project.stored("r1").state, "manual_review");

  // The same form does its work from the pages' own origin, so it was the origin that was refused.
  await page.waitForURL(call);
  await page.goto(call);
  assert.equal(await statusOf(dismiss), 303);
  assert.equal(project.stored("r1").state, "dismissed");
});

test("the policy stops script and style that found their way into a page", async (t) => {
  const page = await visit(t, browser, (await neighbours(t)).url);
  await assert.rejects(page.addScriptTag({ content: "window.ran = 1" }), /Content Security Policy/);
  await assert.rejects(page.addStyleTag({ content: "body { display: none }" }), /Content Security Policy/);
});
