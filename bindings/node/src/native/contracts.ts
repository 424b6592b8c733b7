/** The operations of `../../../operations/contracts.rs`. */

import { compile } from "#code/contracts";

import type { Bytes, Handle, Held, Options } from "../native.js";
import { operationsOf, translating } from "./load.js";

type Contract = Held<"contract">;

interface Operations {
  contract(
    setup: string,
    schemas: Handle[],
    described: Handle[],
    server: Held<"server">,
    served: number,
  ): [Contract, string];
  contractWrite(contract: Contract): number;
  contractSetWrite(contract: Contract, version: string): void;
  contractRefresh(contract: Contract): string;
  contractSchema(contract: Contract, version: number): Handle;
  contractRun(contract: Contract, method: string, input: Bytes, options: Options): string;
  contractMask(contract: Held<"contract">): Held<"mask"> | null;
}

export const native = translating(operationsOf<Operations>("contracts", compile));
