// The schemas and values of the cases for values. `value(n)` gives the n-th of a schema's different values.

const string = (more) => ({ type: "string", ...more });
const integer = (more) => ({ type: "integer", ...more });
const number = (more) => ({ type: "number", ...more });
const boolean = (more) => ({ type: "boolean", ...more });
const format = (name) => string({ format: name });
const array = (items, more) => ({ type: "array", items, ...more });
const map = (values) => ({ type: "object", additionalProperties: values });

/** Every key is required, unless it has a default or ends in `?`. */
function object(shape, more) {
  const entries = Object.entries(shape);
  const isRequired = ([key, it]) => !key.endsWith("?") && it.default === undefined;
  const properties = Object.fromEntries(entries.map(([key, it]) => [key.replace(/\?$/, ""), it]));
  return { type: "object", properties, required: entries.filter(isRequired).map(([key]) => key), ...more };
}
const stripping = (shape) => object(shape, { strip: true });
const closed = (shape) => object(shape, { additionalProperties: false });

const pick = (list, n) => list[n % list.length];
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const NAMES = ["Oslo", "San Francisco", "Buenos Aires", "Nairobi", "Kuala Lumpur", "Reykjavik", "Lima"];
const hex = (n, length) => (Math.imul(n + 1, 2654435761) >>> 0).toString(16).repeat(3).slice(0, length);
const uuid = (n) => `${hex(n, 8)}-${hex(n + 1, 4)}-4${hex(n + 2, 3)}-a${hex(n + 3, 3)}-${hex(n + 4, 12)}`;
const email = (n) =>
  `${pick(["sales", "no.reply", "team+alerts"], n)}${n}@${pick(["example.com", "mail.example.org"], n)}`;
const instant = (n) => new Date(1.7e12 + n * 987654321).toISOString();
const url = (n) => `https://${pick(["example.com", "docs.example.org"], n)}/guides/page-${n}?lang=en`;

/** 200 of the shape's values in an array. */
function rows({ schema, value }) {
  return {
    schema: object({ rows: array(schema) }),
    value: (n) => ({ rows: times(200, (row) => value(n * 200 + row)) }),
  };
}

const forecast = {
  schema: object({
    city: string({ minLength: 1 }),
    days: integer({ minimum: 1, maximum: 14 }),
    units: { enum: ["metric", "imperial"], default: "metric" },
    hourly: boolean({ default: false }),
  }),
  value: (n) => ({ city: pick(NAMES, n), days: 1 + (n % 14) }),
};
const item = {
  schema: object({
    sku: string(),
    price: number({ minimum: 0 }),
    "note?": string(),
    quantity: integer({ default: 1 }),
    gift: boolean({ default: false }),
  }),
  value: (n) => ({
    sku: `A-${n}`,
    price: n + 0.5,
    ...(n % 3 ? {} : { note: "fragile" }),
    ...(n % 4 ? {} : { quantity: 3 }),
  }),
};
const settings = times(24, (n) => [
  `option${n}`,
  pick([string({ default: "auto" }), integer({ default: 5 })], n),
]);

export const DEFAULTS = {
  "two defaults": forecast,
  "keys in another order": {
    ...forecast,
    value: (n) => ({ hourly: true, days: 1 + n, city: pick(NAMES, n) }),
  },
  "none to fill": { ...forecast, value: (n) => ({ ...forecast.value(n), units: "imperial", hourly: true }) },
  nested: {
    schema: object({
      query: string(),
      page: object({ size: integer({ default: 20 }), number: integer({ default: 1 }) }),
      sort: object({ by: string(), order: { enum: ["asc", "desc"], default: "asc" } }),
    }),
    value: (n) => ({ query: pick(NAMES, n), page: { number: n }, sort: { by: "date" } }),
  },
  factories: {
    schema: object({
      title: string(),
      labels: array(string(), { default: () => [] }),
      rank: integer({ default: () => 3 }),
    }),
    value: (n) => ({ title: pick(NAMES, n) }),
  },
  "24 settings": {
    schema: object(Object.fromEntries(settings)),
    value: (n) => ({ option0: pick(NAMES, n), option7: n, option12: "on" }),
  },
  "200 rows": rows(item),
};

const user = {
  schema: stripping({ id: integer(), name: string(), active: boolean(), "role?": string() }),
  value: (n) => ({ id: n, etag: hex(n, 8), name: pick(NAMES, n), active: n % 2 === 0, links: { self: "/" } }),
};

export const STRIPPING = {
  "two keys": user,
  "none to strip": { ...user, value: (n) => ({ id: n, name: pick(NAMES, n), active: true }) },
  nested: {
    schema: stripping({
      status: integer(),
      author: user.schema,
      place: stripping({ lat: number(), lon: number() }),
    }),
    value: (n) => ({
      status: 200,
      trace: hex(n, 12),
      author: user.value(n),
      place: { lat: n / 7, lon: 2.5, alt: 1 },
    }),
  },
  "with defaults": {
    schema: { ...forecast.schema, strip: true },
    value: (n) => ({ reason: "asked", ...forecast.value(n) }),
  },
  "200 rows": rows(user),
};

const one = (schema, value) => ({ schema: object({ it: schema }), value: (n) => ({ it: value(n) }) });
const event = {
  schema: object({ id: format("uuid"), email: format("email"), at: format("date-time"), count: integer() }),
  value: (n) => ({ id: uuid(n), email: email(n), at: instant(n), count: n }),
};

export const FORMATS = {
  "uuid, email and date-time": event,
  uuid: one(format("uuid"), uuid),
  email: one(format("email"), email),
  "date-time": one(format("date-time"), instant),
  date: one(format("date"), (n) => instant(n).slice(0, 10)),
  url: one(format("uri"), url),
  "200 rows": rows(event),
};

const pattern = (source, value) => one(string({ pattern: source }), value);
const shape = {
  schema: {
    anyOf: [
      object({ radius: number() }),
      object({ width: number(), height: number() }),
      object({ points: array(number()) }),
    ],
  },
  value: (n) => pick([{ radius: n }, { width: n, height: 2.5 }, { points: [n, 1, 2, 3] }], n),
};
const nullable = (schema) => ({ anyOf: [schema, { type: "null" }] });

export const OTHERS = {
  "a simple pattern": pattern("^[A-Z]{3}-[0-9]{1,6}$", (n) => `ABC-${n * 77}`),
  "a pattern with a repeated group": pattern("^[a-z0-9]+(?:-[a-z0-9]+)*$", (n) => `release-notes-${n}`),
  "a pattern with look-ahead": pattern("^(?=.*[A-Z])(?=.*[0-9]).{8,}$", (n) => `correct Horse ${n}`),
  "a plain union of scalars": {
    schema: object({
      id: { anyOf: [string(), number()] },
      parent: nullable(string()),
      size: nullable(integer()),
    }),
    value: (n) => ({ id: pick([n, "a"], n), parent: pick([null, "root", "top"], n), size: n }),
  },
  "a plain union of objects": shape,
  "a plain union in 200 rows": rows(shape),
  "a small record": {
    schema: map(string()),
    value: (n) => ({ accept: "text/html", host: pick(NAMES, n), etag: "1" }),
  },
  "a record of 100 objects": {
    schema: map(object({ count: integer(), label: string() })),
    value: (n) => Object.fromEntries(times(100, (key) => [`key_${key}`, { count: key + n, label: "x" }])),
  },
  "Japanese text": {
    schema: object({
      title: string({ minLength: 1, maxLength: 40 }),
      body: string({ minLength: 10, maxLength: 4000 }),
    }),
    value: (n) => ({ title: `東京の天気 ${n}`, body: "明日は晴れ、ときどき曇りでしょう。🌤".repeat(20 + n) }),
  },
};

/** The shape with `change` made to each value. */
function spoilt({ schema, value }, change) {
  return { schema, value: (n) => ((it) => (change(it, n), it))(value(n)) };
}

const ticket = {
  schema: closed({
    title: string({ minLength: 1, maxLength: 80 }),
    priority: { enum: ["low", "normal", "high"] },
    estimate: integer({ minimum: 1, maximum: 40 }),
    owner: closed({ name: string(), team: nullable(string()) }),
    labels: array(string()),
  }),
  value: (n) => ({
    title: pick(NAMES, n),
    priority: "low",
    estimate: 1 + (n % 40),
    owner: { name: "operations", team: null },
    labels: ["bug", "urgent"],
  }),
};
const action = {
  schema: {
    oneOf: [
      object({ type: { const: "click" }, x: number() }),
      object({ type: { const: "write" }, text: string() }),
    ],
  },
  value: (n) => ({ type: "click", x: n }),
};

export const INVALID = {
  "a wrong type": spoilt(ticket, (it, n) => (it.estimate = String(n))),
  "a number too large": spoilt(ticket, (it, n) => (it.estimate = 41 + n)),
  "a wrong literal": spoilt(ticket, (it, n) => (it.priority = pick(["urgent", "medium", "High"], n))),
  "a missing key": spoilt(ticket, (it) => delete it.priority),
  "an undeclared key": spoilt(ticket, (it, n) => (it[pick(["due", "reason"], n)] = "soon")),
  "a nested fault": spoilt(ticket, (it, n) => (it.owner.team = n)),
  "three faults": spoilt(ticket, (it, n) => Object.assign(it, { title: "", estimate: -n, labels: ["a", n] })),
  "a wrong format": spoilt(event, (it, n) => (it.email = `team${n} at example.com`)),
  "beside defaults": spoilt(forecast, (it, n) => (it.days = 15 + n)),
  "a wrong tag": spoilt(action, (it, n) => (it.type = pick(["tap", "press"], n))),
  "no branch of a plain union": { ...shape, value: (n) => ({ width: n }) },
  "one bad row in 200": spoilt(rows(ticket), (it, n) => (it.rows[12 + n * 25].estimate = 99)),
  "one bad row in 200, with defaults": spoilt(rows(item), (it, n) => (it.rows[12 + n * 25].price = "free")),
  "20 bad rows in 200": spoilt(rows(ticket), (it) => times(20, (n) => (it.rows[n * 10].priority = "none"))),
};
