// This only has to compile with `--declaration`, for which the compiler must be able to name each inferred type.

import { contract, parse, scope, stream, toolset, type, wire } from "callpact";
import { Type } from "callpact/typebox";
import { z } from "callpact/zod";

export const Zod = z.object({ n: z.number().nullable(), tags: z.array(z.string()).optional().default([]) });
export const Box = Type.Object({ n: Type.Optional(Type.Number()) });
export const Order = type({ count: "number = 1", at: "string.date.parse" });
export const aliases = scope({ Node: { "next?": "Node" } });
export const exported = aliases.export();
export const boxed = type("<t>", { box: "t" });
export const made = [
  parse(Zod, ""),
  stream(Order),
  wire(Order, "anthropic"),
  type.string,
  type.keywords,
] as const;
export const tools = toolset({ order: { schema: Order } });
export const orders = contract({ contract: "order", versions: { 1: { schema: Order } } });
