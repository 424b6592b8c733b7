/** The addon's part of the command, as `../../addon/command.rs` defines it. */

import type { Handle, Held } from "../native.js";
import { onlyInAddon } from "../native/load.js";

export type Terms = Held<"terms">;

interface CommandAddon {
  commandRun(
    args: string[],
    node: string,
    script: string,
    server: Held<"server">,
    served: number,
  ): Promise<number>;
  commandLoaded(description: string, terms: Terms[], policy: string | undefined): void;
  commandSchema(shown: Handle, compared: Handle, server: Held<"server">, served: number | undefined): Terms;
  commandContract(contract: Held<"contract">): Terms;
}

export const addon = onlyInAddon<CommandAddon>("the command");
