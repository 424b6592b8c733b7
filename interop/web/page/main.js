// A page that runs the README's example at once, and loads the rest of the package later.

import { type } from "callpact";

import "../example.ts";

const Order = type({ count: "number.integer > 0" });
globalThis.report = async () => (await import("../features.js")).report(Order);
