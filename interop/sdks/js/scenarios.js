// What must hold for every program, whichever transport of the exchange stands under it.

import { PROGRAMS } from "./programs.js";
import { startUpstream } from "./upstream.js";

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

const PAID = { to: "Ada", amount: 1500, dry_run: true };
const GOOD = ["pay", JSON.stringify(PAID)];
const SLOPPY = [
  "pay",
  { text: `{'to': 'Ada', amount: "1500", "dry_run": true,}`, value: { ...PAID, amount: "1500" } },
];
const MISSPELT = ["pay", '{"to":"Ada","amount":1500,"dry_rnu":true}'];
const CUT = ["pay", { text: '{"to":"Ada","amount":15', value: { to: "Ada", amount: 15 } }];
const LOOK_UP = ["look_up", '{"name":"Ada"}'];
const DONE = { text: "Done." };

/** `connect(url)` gives the `{ url, fetch, close }` through which programs reach the upstream at `url`. */
export function testEveryProgram(connect) {
  let upstream, connection;
  before(async () => {
    upstream = await startUpstream();
    connection = await connect(upstream.url);
  });
  after(async () => {
    await connection.close?.();
    upstream.close();
  });

  for (const [name, program] of Object.entries(PROGRAMS)) {
    for (const isStreamed of [false, true]) {
      /** Runs the program against `script`, and gives the calls that ran and what it threw. */
      const outcome = async (script, options) => {
        upstream.play(...script);
        const ran = [];
        const run = (...call) => (ran.push(call), "ok");
        const error = await program({ ...connection, ...options }, isStreamed, run).then(
          () => undefined,
          (thrown) => thrown,
        );
        assert.equal(
          JSON.stringify(upstream.requests[0]).includes('"stream":true'),
          isStreamed && !name.includes("gemini"),
        );
        return { ran, error };
      };

      describe(`${name}, ${isStreamed ? "streamed" : "whole"}`, () => {
        test("a sloppy call runs repaired", async () => {
          assert.deepEqual(await outcome([{ calls: [SLOPPY] }, DONE]), {
            ran: [["pay", PAID]],
            error: undefined,
          });
        });

        test("a misspelt key is corrected on the second try, and the call runs once", async () => {
          const script = [{ text: "Paying.", calls: [MISSPELT] }, { calls: [GOOD] }, DONE];
          assert.deepEqual(await outcome(script), { ran: [["pay", PAID]], error: undefined });
          assert.match(JSON.stringify(upstream.requests[1]), /dry_rnu.*the tool did not run/);
          assert.doesNotMatch(JSON.stringify(upstream.requests.slice(2)), /dry_rnu/);
        });

        test("a call that is cut off at the limit on tokens never runs", async () => {
          const { ran } = await outcome([{ text: "Paying.", calls: [CUT], isCutOff: true }, DONE]);
          assert.deepEqual(ran, []);
        });

        test("a call whose body breaks off never runs", async () => {
          const { ran, error } = await outcome([{ text: "Paying.", calls: [CUT], breaksOff: true }], {
            maxRetries: 0,
          });
          assert.deepEqual(ran, []);
          assert.match(String(error?.message), /callpact got no usable reply/);
        });

        test("a good call beside a refused one does not run twice", async () => {
          const { ran, error } = await outcome([
            { calls: [LOOK_UP, MISSPELT] },
            { calls: [LOOK_UP, GOOD] },
            DONE,
          ]);
          assert.ifError(error);
          assert.deepEqual(ran.toSorted(), [
            ["look_up", { name: "Ada" }],
            ["pay", PAID],
          ]);
        });

        test("when the tries are spent there is one clear error, which nothing retries", async () => {
          const { ran, error } = await outcome([{ calls: [LOOK_UP, MISSPELT] }]);
          assert.deepEqual(ran, []);
          assert.match(
            String(error?.message),
            /callpact refused the model's reply after 3 tries: pay: .*dry_rnu/,
          );
          assert.equal(upstream.requests.length, 3);
        });
      });
    }
  }
}
