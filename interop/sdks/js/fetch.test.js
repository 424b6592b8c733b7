import { testEveryProgram } from "./scenarios.js";

import { guardedFetch } from "callpact";

testEveryProgram((url) => ({ url, fetch: guardedFetch({ log: false }) }));
