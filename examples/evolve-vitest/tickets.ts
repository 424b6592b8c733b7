/** The program: two versions of a schema, and their contract. */

import { openContract } from "callpact";
import { z } from "zod";

export const TicketV1 = z.object({
  subject: z.string().min(1),
  priority: z.enum(["low", "medium", "high"]),
  tags: z.array(z.string()).default([]),
});

export const Ticket = z.object({
  title: z.string().min(1),
  priority: z.int().min(1).max(3),
  tags: z.array(z.string()).default([]),
});

export const FILE = new URL("ticket.yaml", import.meta.url);

export const ticket = openContract(FILE, { schemas: { 1: TicketV1, 2: Ticket } });
