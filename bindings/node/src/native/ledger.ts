/** The operations of `../../addon/ledger.rs`. */

import type { Handle, Held } from "../native.js";
import { onlyInAddon } from "./load.js";

interface Operations {
  ledger(): Held<"ledger">;
  ledgerRun(
    ledger: Held<"ledger">,
    method: string,
    json: string,
    contract?: Held<"contract">,
    schema?: Handle,
    judged?: Held<"recordable">,
    server?: Held<"server">,
  ): Promise<string>;
}

export const native = onlyInAddon<Operations>("the ledger");
