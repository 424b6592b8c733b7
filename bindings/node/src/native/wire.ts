/** The operations of `../../../operations/wire.rs`. */

import { compile } from "#code/wire";

import type { Bytes, Handle, Held, Options } from "../native.js";
import { operationsOf, translating } from "./load.js";

type Wire = Held<"wire">;

interface Operations {
  wire(schema: Handle, target: string): [Wire, string];
  wireParse(wire: Wire, text: Bytes, options: Options): string | null;
  wireParseValue(wire: Wire, json: string, options: Options): string;
  wireEncode(wire: Wire, json: string): string;
  wireOutputFormat(wire: Wire, name: string, options: Options): string;
  wireStream(wire: Wire): Held<"text stream">;
}

export const native = translating(operationsOf<Operations>("wire", compile));
