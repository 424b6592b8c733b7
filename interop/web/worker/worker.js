import { Ledger } from "callpact";

import "../example.ts";
import { report } from "../features.js";

export default {
  async test() {
    console.log(await report());
    await Ledger.open().catch((error) => console.log(error.message));
  },
};
