/** The same tools as they were in Zod 3, kept until the move has been audited. */

import { z } from "zod/v3";

const isbn = z
  .string()
  .regex(/^97[89][0-9]{10}$/)
  .describe("ISBN-13, without hyphens");
const card = z
  .string()
  .regex(/^M[0-9]{6}$/)
  .describe("The number on a member's card");
const barcode = z
  .string()
  .regex(/^C[0-9]{8}$/)
  .describe("The barcode of one copy");
const branch = z.enum(["central", "harbour", "north", "mobile"]);
const format = z.enum(["print", "large-print", "audio", "ebook"]);
const text = z.string().trim().min(1);
const id = z.string().uuid();
const day = z.string().date();
const email = z.string().email();
const whole = (least: number, most: number) => z.number().int().min(least).max(most);
const cents = whole(1, 1_000_000).describe("An amount in cents");
const page = { limit: whole(1, 100).default(20), cursor: z.string().optional() };
const address = z.object({ street: text, town: text, postcode: z.string().regex(/^[0-9]{4}$/) });
const period = z.object({ from: day, to: day });

interface Subject {
  name: string;
  narrower?: Subject[] | undefined;
}
const subject: z.ZodType<Subject> = z.lazy(() =>
  z.object({ name: text, narrower: z.array(subject).optional() }),
);

const reads = (description: string, input: z.AnyZodObject) => ({
  description,
  inputSchema: input,
  annotations: { readOnlyHint: true },
});
const writes = (description: string, input: z.AnyZodObject) => ({ description, inputSchema: input });

export const tools = {
  search_catalogue: reads(
    "Find titles by words in them",
    z.object({ query: text, formats: z.array(format).max(4).optional(), ...page }),
  ),
  get_title: reads("Get one title", z.object({ isbn })),
  list_new_titles: reads("List the titles that came in a period", z.object({ period, ...page })),
  suggest_titles: reads(
    "Suggest titles like these",
    z.object({ like: z.array(isbn).min(1).max(5), count: whole(1, 20).default(5) }),
  ),
  add_title: writes(
    "Add a title",
    z.object({ isbn, title: text, authors: z.array(text).min(1), year: whole(1450, 2100), format }),
  ),
  update_title: writes(
    "Correct a title",
    z.object({
      isbn,
      changes: z
        .object({ title: text, year: whole(1450, 2100) })
        .strict()
        .partial(),
    }),
  ),
  tag_title: writes(
    "Set a title's free-form tags",
    z.object({ isbn, tags: z.record(z.string(), z.union([z.string(), z.boolean()])) }),
  ),
  set_subjects: writes("Replace the tree of subjects", z.object({ subjects: z.array(subject) })),
  list_copies: reads("List the copies of a title", z.object({ isbn, branch: branch.optional() })),
  add_copies: writes("Add copies of a title", z.object({ isbn, copies: z.record(branch, whole(1, 50)) })),
  move_copy: writes("Send a copy to another branch", z.object({ barcode, to: branch })),
  shelve_copy: writes(
    "Give a copy its bay and shelf",
    z.object({ barcode, place: z.tuple([whole(1, 99), whole(1, 8)]) }),
  ),
  withdraw_copy: writes(
    "Take a copy out of stock",
    z.object({ barcode, reason: z.enum(["lost", "damaged", "outdated"]) }).strict(),
  ),
  find_member: reads("Find a member", z.object({ by: z.union([z.object({ card }), z.object({ email })]) })),
  register_member: writes("Register a member", z.object({ name: text, email, born: day, address })),
  update_address: writes("Change or remove an address", z.object({ card, address: address.nullable() })),
  set_preferences: writes(
    "Set what a member is told of",
    z.object({ card, reminders: z.boolean().default(true), language: z.enum(["en", "nb", "pl"]).nullish() }),
  ),
  suspend_member: writes(
    "Stop a member's borrowing",
    z.object({ card, until: day.nullable(), reason: text }),
  ),
  lend_copy: writes("Lend a copy", z.object({ card, barcode, days: whole(7, 56).multipleOf(7).default(28) })),
  return_copies: writes(
    "Take copies back",
    z.object({ barcodes: z.array(barcode).min(1).max(50), at: branch }),
  ),
  renew_loan: writes(
    "Renew a loan",
    z.object({ loan: id, weeks: z.union([z.literal(1), z.literal(2), z.literal(4)]) }),
  ),
  list_loans: reads("List a member's loans", z.object({ card, overdue: z.boolean().optional(), ...page })),
  place_hold: writes("Reserve a title", z.object({ card, isbn, collect: branch, expires: day.optional() })),
  cancel_hold: writes("Cancel a reservation", z.object({ hold: id })),
  list_fines: reads("List a member's fines", z.object({ card, period: period.optional() })),
  pay_fine: writes(
    "Record a payment",
    z.object({
      fine: id,
      payment: z.discriminatedUnion("method", [
        z.object({ method: z.literal("cash"), cents }),
        z.object({ method: z.literal("card"), cents, receipt: z.string().startsWith("R-") }),
        z.object({ method: z.literal("voucher"), code: z.string().regex(/^[a-z0-9]{8}$/i) }),
      ]),
    }),
  ),
  waive_fine: writes(
    "Waive a share of a fine",
    z.object({ fine: id, share: z.number().gt(0).max(1), reason: text }),
  ),
  list_rooms: reads(
    "List the free rooms",
    z.object({ branch, day, seats: z.coerce.number().min(1).max(80).optional() }),
  ),
  book_room: writes(
    "Book a room",
    z.object({
      card,
      room: id,
      day,
      hours: z
        .object({ from: whole(8, 20), to: whole(9, 21) })
        .refine(({ from, to }) => from < to, "must end after it starts"),
    }),
  ),
  create_event: writes(
    "Announce an event",
    z.object({
      title: text,
      day,
      branch,
      ages: z.tuple([whole(0, 99), whole(0, 99)]).optional(),
      extra: z.unknown(),
    }),
  ),
  send_notice: writes(
    "Write to members",
    z.object({ cards: z.array(card).min(1), subject: text, body: text }),
  ),
  request_title: writes(
    "Ask another library for a title",
    z.object({ card, isbn, details: z.object({ edition: z.string().optional() }).passthrough() }),
  ),
  loan_statistics: reads(
    "Count loans",
    z.object({ period, by: z.array(z.enum(["branch", "format", "month"])).default([]) }),
  ),
  opening_hours: reads("Get a branch's opening hours", z.object({ branch, day: day.optional() })),
};
