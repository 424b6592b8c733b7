// What a reviewer does, from the first page to the stored correction.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, field, go, launchBrowser, link, projectFor, sees, visit } from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

const TICKET = {
  contract: "ticket",
  sensitive: ["/customerId"],
  versions: {
    1: { def: { title: "string", priority: "'low' | 'high'", "hours?": "1 <= number.integer <= 8", customerId: "string" } },
  },
};

function ticket(id, day, changes) {
  const value = { title: `Ticket ${id}`, priority: "low", customerId: "C-31337", ...changes };
  return { request_id: id, time: `2026-03-${day}T09:00:00Z`, model: "small", text: JSON.stringify(value) };
}

/** Good calls on three days, one with too many hours, and a group of 200 with an invented priority. */
async function queue(t) {
  const project = projectFor(t);
  const group = Array.from({ length: 200 }, (_, n) => ticket(`g${n}`, "04", { priority: n % 4 ? "urgent" : "minor" }));
  const good = ["02", "03", "04"].map((day) => ticket(`ok${day}`, day));
  project.record(TICKET, [...good, ticket("long", "03", { hours: 40 }), ...group]);
  return { project, url: await project.serve("--contract", "contract.json") };
}

async function previewGroup(page) {
  await go(page, "review");
  await link(page, /^200 Priority is not one of the allowed choices/).click();
  await field(page, "Change urgent to").selectOption("high");
  await field(page, "Change minor to").selectOption("low");
  await button(page, "Preview the replacements").click();
  await sees(page, "Correct 200 calls?");
}

test("a chart leads to a call, which is corrected with the form", async (t) => {
  const { project, url } = await queue(t);
  const page = await visit(t, browser, url);
  await link(page, "3 Mar 2026, 50% refused: 1 of 2 calls").click();
  await link(page, "long").click();
  assert.equal(await page.locator("mark.fault").textContent(), "40");
  assert.ok(!(await page.content()).includes("C-31337"));

  await field(page, "Hours").fill("9");
  await sees(page, "Must be at most 8 (was 9).");
  assert.equal(await field(page, "Hours").getAttribute("aria-invalid"), "true");
  await field(page, "Hours").fill("4");
  await sees(page, /^Ready to save/);
  assert.match(await page.locator("#verdict").innerText(), /Hours 40 → 4$/);
  assert.equal(project.stored("long").state, "manual_review");

  await field(page, "Your name").fill("Reviewer A");
  await button(page, "Save correction").click();
  await sees(page, "1 call corrected.");
  const { correction, corrected_by: by } = project.stored("long");
  assert.deepEqual(correction.value, { title: "Ticket long", priority: "low", customerId: "[masked]", hours: 4 });
  assert.equal(by, "Reviewer A");
});

test("a group of 200 is previewed, corrected and undone", async (t) => {
  const { project, url } = await queue(t);
  const page = await visit(t, browser, url);
  await previewGroup(page);
  assert.match(await page.getByRole("row", { name: /^g1 / }).innerText(), /Priority "urgent" → "high"/);
  assert.equal(project.waiting(), 201);

  await field(page, "Your name").fill("Reviewer A");
  await button(page, "Correct 200 calls").click();
  await sees(page, "200 calls corrected.");
  assert.equal(project.waiting(), 1);
  assert.deepEqual(["g0", "g199"].map((id) => project.stored(id).correction.value.priority), ["low", "high"]);

  await button(page, "Undo").click();
  await sees(page, "200 calls went back to review");
  assert.equal(project.waiting(), 201);
  assert.equal(project.stored("g199").correction, undefined);
});

test("two reviewers cannot overwrite each other", async (t) => {
  const { project, url } = await queue(t);
  const [first, second, third] = await Promise.all([1, 2, 3].map(() => visit(t, browser, url)));
  await previewGroup(third);
  for (const [page, name, priority] of [[first, "Reviewer A", "high"], [second, "Reviewer B", "low"]]) {
    await go(page, "call?id=g7");
    await field(page, "Priority").selectOption(priority);
    await sees(page, /^Ready to save/);
    await field(page, "Your name").fill(name);
  }
  await button(first, "Save correction").click();
  await sees(first, "1 call corrected.");
  await button(second, "Save correction").click();
  await sees(second, "Nothing was saved. Reviewer A changed this call while you had it open.");
  assert.match(await second.getByRole("alert").locator("pre").textContent(), /"priority":"low"/);
  assert.equal(project.stored("g7").correction.value.priority, "high");

  await field(third, "Your name").fill("Reviewer C");
  await button(third, "Correct 200 calls").click();
  await sees(third, "Someone else changed some of these calls after your preview.");
  assert.equal(project.waiting(), 200);
  await button(third, "Correct 199 calls").click();
  await sees(third, "199 calls corrected.");
  assert.equal(project.stored("g7").corrected_by, "Reviewer A");
});

test("a call is reached and corrected with the keyboard alone", async (t) => {
  const { project, url } = await queue(t);
  const page = await visit(t, browser, url);
  const pressAndLoad = (key) => Promise.all([page.waitForEvent("load"), page.keyboard.press(key)]);
  const tabTo = async (control) => {
    for (let stops = 0; !(await control.evaluate((it) => it === document.activeElement)); stops += 1) {
      assert.ok(stops < 20, "the control is out of reach");
      await page.keyboard.press("Tab");
    }
  };
  await tabTo(page.getByRole("link", { name: "Review", exact: true }));
  await pressAndLoad("Enter");
  await page.keyboard.press("j");
  await pressAndLoad("Enter");
  await pressAndLoad("n");
  await page.keyboard.press("e");
  await page.keyboard.press("h");
  await sees(page, /^Ready to save/);
  await tabTo(field(page, "Your name"));
  await page.keyboard.type("Keyboard");
  await pressAndLoad("Control+Enter");
  assert.equal(project.stored("g0").correction.value.priority, "high");
  await pressAndLoad("n");
  await sees(page, "Call g1");
  assert.equal(await field(page, "Your name").inputValue(), "Keyboard");
});

const ORDER = {
  contract: "order",
  versions: {
    1: {
      def: {
        count: "number.integer > 0",
        "id?": "number",
        "price?": "number",
        "notes?": "string[]",
        "gift?": "boolean",
        "coupon?": "string | null",
        "delivery?": [{ by: "'post'", street: "string" }, "|", { by: "'pickup'", shop: "string" }],
      },
    },
  },
};

for (const javaScriptEnabled of [true, false]) {
  test(`what the reviewer does not touch stays exactly as it was, ${javaScriptEnabled ? "with" : "without"} the script`, async (t) => {
    const project = projectFor(t);
    const notes = ["a\r\nb\r\n", "\nmixed\r\nends\rhere\n", " \t\u0000\u202e⟦U+0041⟧ ", "", "007", "&amp; </textarea>"];
    const text = `{"count":0,"id":12345678901234567890123,"price":1.10,"notes":${JSON.stringify(notes)},"coupon":null}`;
    project.record(ORDER, [{ request_id: "exact", text }]);
    const page = await visit(t, browser, await project.serve("contract.json"), { javaScriptEnabled });
    await go(page, "call?id=exact");
    await button(page, "Edit as JSON").click();
    await button(page, "Use the form").click();
    await field(page, "Count").fill("2");
    await field(page, "Your name").fill("Reviewer A");
    await button(page, "Save correction").click();
    await sees(page, "1 call corrected.");
    const stored = project.run("review", "show", "exact", "--json");
    assert.ok(stored.includes('"value":{"count":2,"id":12345678901234567890123,"price":1.10,"notes":'), stored);
    assert.deepEqual(JSON.parse(stored).correction.value, { ...JSON.parse(text), count: 2 });
  });
}

test("the form edits lists, unions, nulls, absent keys and misspelt ones", async (t) => {
  const project = projectFor(t);
  const sent = { cuont: 3, notes: ["a", "b\r\nc"], coupon: "SPRING", delivery: { by: "post", street: "High St" } };
  project.record(ORDER, [{ request_id: "shapes", text: JSON.stringify(sent) }]);
  const page = await visit(t, browser, await project.serve("contract.json"));
  await go(page, "call?id=shapes");
  const gone = (name) => button(page, name).waitFor({ state: "detached" });
  await field(page, "Field to move cuont to").selectOption("To Count");
  await button(page, "Move cuont").click();
  await gone("Remove cuont");
  await button(page, "Remove Item 1").click();
  await gone("Remove Item 2");
  await field(page, "Item 1").press("Control+End");
  await page.keyboard.type("\nd");
  await button(page, "Add an item to Notes").click();
  await field(page, "Item 2").waitFor();
  await page.keyboard.type("typed where the focus went");
  await field(page, "Kind of Coupon").selectOption("No value (null)");
  await field(page, "Gift").selectOption("No");
  await field(page, "Kind of Delivery").selectOption("pickup");
  await field(page, "Shop").fill("North");
  await button(page, "Remove street").click();
  await sees(page, /^Ready to save/);
  await field(page, "Your name").fill("Reviewer A");
  await button(page, "Save correction").click();
  await sees(page, "1 call corrected.");
  assert.deepEqual(project.stored("shapes").correction.value, {
    count: 3,
    notes: ["b\r\nc\r\nd", "typed where the focus went"],
    gift: false,
    coupon: null,
    delivery: { by: "pickup", shop: "North" },
  });
});

test("a text that was cut off is finished as JSON", async (t) => {
  const project = projectFor(t);
  project.record(ORDER, [{ request_id: "cut", text: '{"count": 2, "notes": ["a' }]);
  const page = await visit(t, browser, await project.serve("contract.json"));
  await go(page, "call?id=cut");
  await button(page, "Edit the model’s text instead").click();
  await field(page, "The value as JSON").press("Control+End");
  await page.keyboard.type('"]}');
  await sees(page, /^Ready to save/);
  await field(page, "Your name").fill("Reviewer A");
  await button(page, "Save correction").click();
  await sees(page, "1 call corrected.");
  assert.deepEqual(project.stored("cut").correction.value, { count: 2, notes: ["a"] });
});

test("every page of the demo fits a narrow screen, names its controls and keeps its own policy", async (t) => {
  const page = await visit(t, browser, await projectFor(t).serve("--demo"), { viewport: { width: 360, height: 740 } });
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  await go(page, "review");
  const addresses = (selector) => page.locator(selector).evaluateAll((links) => links.map((it) => it.href));
  const pending = ["./", "calls", "changes", "rollout", "review", ...(await addresses("[data-row]"))];
  for (const address of pending) {
    assert.equal((await go(page, address)).status(), 200, address);
    if (address.includes("/group?")) pending.push(...(await addresses("a[rel=next]")));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
    const unnamed = await page
      .locator("input:not([type=hidden]), select, textarea")
      .evaluateAll((controls) => controls.filter((it) => !it.labels.length && !it.ariaLabel).map((it) => it.name));
    assert.deepEqual(unnamed, [], address);
  }
  assert.ok(pending.length > 15);
  assert.deepEqual(complaints, []);
});
