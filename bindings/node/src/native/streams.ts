/** The operations of `../../../operations/streams.rs`. */

import { compile } from "#code/streams";

import type { Bytes, Handle, Held, Options } from "../native.js";
import { operationsOf, translating } from "./load.js";

type Texts = Held<"text stream">;

interface Operations {
  schemaStream(schema: Handle): Texts;
  streamPush(stream: Texts, chunk: Bytes): void;
  streamPartialChanges(stream: Texts, hasEnded: boolean): string | null;
  streamFinish(stream: Texts, options: Options): string;
}

export const native = translating(operationsOf<Operations>("streams", compile));
