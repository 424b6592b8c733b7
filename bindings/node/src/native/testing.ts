/** The operations of `../../addon/testing.rs`. */

import type { Handle, Held, Options } from "../native.js";
import { onlyInAddon } from "./load.js";

type Server = Held<"server">;
export type Forms = Held<"wire forms">;

interface Operations {
  testingCheck(contracts: Held<"contract">[], options: Options): string;
  testingReplay(
    contract: Held<"contract">,
    fixtures: string,
    options: Options,
    server: Server,
    business: number | undefined,
  ): string;
  testingSamples(schema: Handle): string;
  testingForms(
    tools: Held<"guard"> | undefined,
    schema: Handle | undefined,
    written: string | undefined,
    options: Options,
  ): Forms;
  testingVerify(forms: Forms): string;
  testingStats(forms: Forms): string;
}

export const native = onlyInAddon<Operations>("`callpact/testing`");
