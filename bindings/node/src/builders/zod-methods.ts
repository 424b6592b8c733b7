/** The methods of Zod-style schemas. `zod-surface.ts` has their static types. */

import type { Context, FaultInfo } from "../callback.js";
import { type Path, problemFor, TypeErrors } from "../errors.js";
import { AsynchronousError, DefinitionError } from "../faults.js";
import { FOR_MODELS, type Use } from "../resolve.js";
import type { Policy } from "../surface.js";
import { fromJsonSchema, type } from "../type.js";
import { deferred, withMethods } from "./deferred.js";
import {
  built,
  converting,
  escaped,
  expectKind,
  leaf,
  literals,
  type ObjectParts,
  objectPart,
  once,
  type Operator,
  orElse,
  type ZodPart,
  required,
  traitsIn,
  unionPart,
  withDefault,
} from "./zod-parts.js";
import type { IssueContext, Message, RefineOptions } from "./zod-surface.js";

const parts = new WeakMap<object, ZodPart>();

export function partOf(schema: unknown): ZodPart {
  const part = parts.get(schema as object);
  if (part) return part;
  throw new DefinitionError("expected a schema that `callpact/zod` built");
}

/** The schema of `part`. Its static type is the caller's to give. */
export function schemaFor(part: ZodPart): never {
  const schema = deferred(PROTOTYPE, () => built(part));
  parts.set(schema, part);
  Object.defineProperty(schema, FOR_MODELS, {
    value: { built: (use: Use) => built(part, use), traits: () => traitsIn(part) },
  });
  return schema as never;
}

export function mapValues<A, B>(record: Readonly<Record<string, A>>, change: (value: A, key: string) => B) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** The shape is read at its first use, since a getter in it may name the object itself. */
export function shapeOf(shape: object): ObjectParts["shape"] {
  return once(() => mapValues(shape as Record<string, unknown>, partOf));
}

function textOf(message: Message | undefined): string | undefined {
  return typeof message === "string" ? message : (message?.error ?? message?.message);
}

function ruled(part: ZodPart, rule: unknown, message?: Message): never {
  const text = textOf(message);
  if (part.isPiped) {
    const worded = text === undefined ? rule : [rule, "@", { problem: problemFor(text) }];
    return schemaFor({ ...part, write: followed(part, "|>", worded) });
  }
  const joined: ZodPart["write"] = (assembly) => [assembly.of(part), "&", rule];
  if (text === undefined) return schemaFor({ ...part, write: joined });
  // The rules become one node with one wording, which must tell whose fault it is given.
  const alone = type.raw(rule);
  const problem = (fault: FaultInfo) => {
    const own = alone(fault.data);
    const isOwn =
      own instanceof TypeErrors && own.some((it) => it.code === fault.code && it.code !== "domain");
    return isOwn ? problemFor(text) : (part.problem?.(fault) ?? fault.problem);
  };
  return schemaFor({ ...part, problem, write: (assembly) => [joined(assembly), "@", { problem }] });
}

function followed(part: ZodPart, operator: Operator, operand: unknown): ZodPart["write"] {
  return (assembly) => {
    assembly.traits.hasSteps = true;
    assembly.traits.transforms ||= operator === "=>";
    return assembly.step(assembly.of(part), operator, operand);
  };
}

function sized(method: string, length: "atLeastLength" | "atMostLength" | "exactlyLength", number?: Bound) {
  return function (this: object, limit: number, message?: Message) {
    const part = expectKind(partOf(this), method, "string", "array", ...(number ? ["number"] : []));
    if (number && part.kind === "number") return ruled(part, bounded("number", number, limit), message);
    return ruled(part, bounded(part.kind === "string" ? "string" : "Array", length, limit), message);
  };
}

const COMPARATORS = {
  atLeast: ">=",
  atMost: "<=",
  moreThan: ">",
  lessThan: "<",
  atLeastLength: ">=",
  atMostLength: "<=",
  exactlyLength: "==",
};

/** The usual limit is written as text, which needs no call of the core until the whole schema is built. */
function bounded(
  keyword: "number" | "string" | "Array",
  method: keyof typeof COMPARATORS,
  limit: number,
): unknown {
  const isUsual = Number.isInteger(limit) && limit >= 0 && limit < 2 ** 31;
  return isUsual ? `${keyword} ${COMPARATORS[method]} ${limit}` : type.raw(keyword)[method](limit);
}

type Bound = "atLeast" | "atMost" | "moreThan" | "lessThan";
type Rules<Argument> = Record<string, (argument: Argument) => unknown>;

const matching = (format: string, pattern: RegExp, formats = false) =>
  fromJsonSchema({ type: "string", format, pattern: pattern.source }, { formats });
const HEX = "[0-9A-Fa-f]";

const STRING_RULES: Rules<never> = {
  regex: (pattern: RegExp) => new RegExp(pattern.source, pattern.flags.replace(/[^ims]/g, "")),
  startsWith: (text: string) => new RegExp(`^${escaped(text)}`),
  endsWith: (text: string) => new RegExp(`${escaped(text)}$`),
  includes: (text: string) => new RegExp(escaped(text)),
};
const FORMATS: Rules<void> = {
  email: () => matching("email", /^([\w'+-]+\.)*[\w'+-]*[\w+-]@([A-Za-z\d][A-Za-z\d-]*\.)+[A-Za-z]{2,}$/),
  uuid: () =>
    matching(
      "uuid",
      new RegExp(
        `^(${HEX}{8}-${HEX}{4}-[1-8]${HEX}{3}-[89ABab]${HEX}{3}-${HEX}{12}|0{8}(-0{4}){3}-0{12}|f{8}(-f{4}){3}-f{12})$`,
      ),
    ),
  date: () => fromJsonSchema({ type: "string", format: "date" }),
  datetime: () => matching("date-time", /T\d\d:\d\d:[0-5]\d(\.\d+)?Z$/, true),
};
const NUMBER_RULES: Rules<number> = {
  gt: (limit) => bounded("number", "moreThan", limit),
  gte: (limit) => bounded("number", "atLeast", limit),
  lt: (limit) => bounded("number", "lessThan", limit),
  lte: (limit) => bounded("number", "atMost", limit),
  multipleOf: (divisor) => fromJsonSchema({ type: "number", multipleOf: divisor }),
};
const NUMBER_KINDS: Rules<void> = {
  int: () => "number.integer & number.safe",
  positive: () => "number > 0",
  negative: () => "number < 0",
  nonnegative: () => "number >= 0",
  nonpositive: () => "number <= 0",
};
const STRING_CONVERSIONS = { trim: "string.trim", toLowerCase: "string.lower", toUpperCase: "string.upper" };

function withArgument(kind: string, rules: Rules<never>) {
  return mapValues(
    rules,
    (rule, method) =>
      function (this: object, argument: never, message?: Message) {
        return ruled(expectKind(partOf(this), method, kind), rule(argument), message);
      },
  );
}

function withoutArgument(kind: string, rules: Rules<void>) {
  return mapValues(
    rules,
    (rule, method) =>
      function (this: object, message?: Message) {
        // An option such as `offset` would change what passes, so that it must not be ignored.
        const option = Object.keys(typeof message === "object" ? message : {}).find(
          (key) => key !== "message" && key !== "error",
        );
        if (option) throw new DefinitionError(`\`${method}\` has no option \`${option}\``);
        return ruled(expectKind(partOf(this), method, kind), rule(), message);
      },
  );
}

function converted(schema: object, method: string, keyword: string): never {
  const part = expectKind(partOf(schema), method, "string");
  return schemaFor({ ...part, write: followed(part, "|>", keyword), isPlain: false, isPiped: true });
}

function complain(context: Context, message = "must be valid", path: Path = []): false {
  return context.reject({ problem: problemFor(message), relativePath: path });
}

/** Adapts a callback that reports through `addIssue`. */
function reporting(run: (value: never, context: IssueContext) => unknown) {
  return (value: never, context: Context) => {
    const result = run(value, {
      addIssue: (issue) =>
        void (typeof issue === "string"
          ? complain(context, issue)
          : complain(context, issue.message, issue.path)),
    });
    if (result instanceof Promise) throw new AsynchronousError("a schema's callback must be synchronous");
    return result;
  };
}

function objectOf(schema: object, method: string): ObjectParts {
  return expectKind(partOf(schema), method, "object").object as ObjectParts;
}

function reshaped(
  schema: object,
  method: string,
  change: (shape: Record<string, ZodPart>) => Record<string, ZodPart>,
) {
  const { shape, rest } = objectOf(schema, method);
  // The new object would lose the refinement in silence.
  if (partOf(schema).isRefined)
    throw new DefinitionError(`\`${method}\` must come before an object's refinements`);
  return schemaFor(objectPart({ shape: once(() => change(shape())), rest }));
}

function withRest(schema: object, method: string, rest: Policy | ZodPart): never {
  const { shape } = partOf(reshaped(schema, method, (same) => same)).object as ObjectParts;
  return schemaFor(objectPart({ shape, rest }));
}

type Mask = Readonly<Record<string, boolean | undefined>>;

function chosen(shape: Record<string, ZodPart>, mask: Mask, isChosen: boolean): Record<string, ZodPart> {
  const unknown = Object.keys(mask).find((key) => !Object.hasOwn(shape, key));
  if (unknown !== undefined) throw new DefinitionError(`the object has no key \`${unknown}\``);
  return Object.fromEntries(Object.entries(shape).filter(([key]) => (mask[key] === true) === isChosen));
}

function changedKeys(
  schema: object,
  method: string,
  mask: Mask | undefined,
  change: (part: ZodPart) => ZodPart,
) {
  return reshaped(schema, method, (shape) => ({
    ...shape,
    ...mapValues(mask ? chosen(shape, mask, true) : shape, change),
  }));
}

export function arrayPart(item: ZodPart): ZodPart {
  const write: ZodPart["write"] = (assembly) => [assembly.of(item), "[]"];
  return { kind: "array", domains: ["array"], inner: item, isPlain: item.isPlain ?? false, write };
}

export function intersectionPart(a: ZodPart, b: ZodPart): ZodPart {
  return {
    kind: "intersection",
    domains: a.domains,
    write: (it) => [it.stripping.of(a), "&", it.stripping.of(b)],
  };
}

/** A part that converts what `part` gives. An absent key that `part` allows is converted too. */
function conversion(part: ZodPart, write: ZodPart["write"]): never {
  return schemaFor({
    kind: "pipe",
    write,
    domains: part.domains,
    absent: part.absent && "runs",
    make: part.make,
  });
}

const PROTOTYPE = withMethods({
  min: sized("min", "atLeastLength", "atLeast"),
  max: sized("max", "atMostLength", "atMost"),
  length: sized("length", "exactlyLength"),
  nonempty(message?: Message) {
    return this.min(1, message);
  },
  ...withArgument("string", STRING_RULES),
  ...withArgument("number", NUMBER_RULES),
  ...withoutArgument("string", mapValues(FORMATS, once)),
  ...withoutArgument("number", NUMBER_KINDS),
  ...mapValues(
    STRING_CONVERSIONS,
    (keyword, method) =>
      function (this: object) {
        return converted(this, method, keyword);
      },
  ),
  url(message?: Message) {
    const shown = fromJsonSchema({ type: "string", format: "uri" }, { formats: false });
    const trimmed = converted(ruled(expectKind(partOf(this), "url", "string"), shown), "url", "string.trim");
    return ruled(partOf(trimmed), "string.url", message);
  },

  optional() {
    return schemaFor(orElse(partOf(this), "undefined"));
  },
  nullable() {
    return schemaFor(orElse(partOf(this), "null"));
  },
  nullish() {
    return schemaFor(orElse(orElse(partOf(this), "null"), "undefined"));
  },
  default(value: unknown) {
    return schemaFor(withDefault(partOf(this), value));
  },
  catch(fallback: unknown) {
    const part = partOf(this);
    const caught = converting(part, (value) => {
      const output = built(part)(value);
      if (!(output instanceof TypeErrors)) return output;
      return typeof fallback === "function" ? fallback() : fallback;
    });
    // For a model, the fallback stands in only for an absent key, and never for a repair or a refusal.
    const careful = part.absent
      ? part
      : withDefault(part, typeof fallback === "function" ? fallback : () => fallback);
    const write: ZodPart["write"] = (it) => (it.form === "direct" ? caught(it) : it.of(careful));
    return schemaFor({ kind: "catch", write, absent: careful.absent, make: careful.make });
  },
  unwrap() {
    return schemaFor(
      expectKind(partOf(this), "unwrap", "optional", "nullable", "default", "array").inner as ZodPart,
    );
  },
  describe(description: string) {
    return this.meta({ description });
  },
  meta(notes: object) {
    const part = partOf(this);
    return schemaFor({ ...part, write: (assembly) => [assembly.of(part), "@", notes], notes });
  },
  array() {
    return schemaFor(arrayPart(partOf(this)));
  },
  or(other: object) {
    return schemaFor(unionPart([partOf(this), partOf(other)]));
  },
  and(other: object) {
    return schemaFor(intersectionPart(partOf(this), partOf(other)));
  },

  refine(test: (value: never) => unknown, options?: RefineOptions) {
    return this.superRefine((value, context) => {
      const path = typeof options === "object" ? options.path : undefined;
      const verdict = test(value);
      if (!verdict) context.addIssue({ message: textOf(options), path });
      return verdict;
    });
  },
  superRefine(check: (value: never, context: IssueContext) => unknown) {
    const [part, run] = [partOf(this), reporting(check)];
    const narrow = (value: never, context: Context) => (run(value, context), true);
    return schemaFor({ ...part, write: followed(part, ":", narrow), isRefined: true, fill: undefined });
  },
  transform(convert: (value: never, context: IssueContext) => unknown) {
    return conversion(partOf(this), followed(partOf(this), "=>", reporting(convert)));
  },
  pipe(next: object) {
    const [part, then] = [partOf(this), partOf(next)];
    // No repair can stand in for a coercion here, since the model must write what `part` takes.
    if (then.coerces && part.kind !== then.kind) return conversion(part, followed(part, "=>", next));
    // Keys that a transform or a stripping object gave are the author's to drop.
    const isOwn = part.kind === "pipe" || part.object?.rest === "delete";
    return conversion(part, (it) => {
      it.traits.hasSteps = true;
      // The core reports no key that is stripped after a pipe.
      const isInCore = it.form === "shown" || it.form === "stored";
      return it.step(it.of(part), "|>", (isInCore ? it.inputs : isOwn ? it.stripping : it).of(then));
    });
  },

  get shape() {
    return partOf(this).object && mapValues(objectOf(this, "shape").shape(), schemaFor);
  },
  get options() {
    return partOf(this).values;
  },
  strict() {
    return withRest(this, "strict", "reject");
  },
  strip() {
    return withRest(this, "strip", "delete");
  },
  passthrough() {
    return withRest(this, "passthrough", "ignore");
  },
  loose() {
    return withRest(this, "loose", "ignore");
  },
  catchall(rest: object) {
    return withRest(this, "catchall", partOf(rest));
  },
  extend(more: object) {
    return reshaped(this, "extend", (shape) => ({ ...shape, ...shapeOf(more)() }));
  },
  merge(other: object) {
    const { shape, rest } = objectOf(other, "merge");
    return withRest(
      reshaped(this, "merge", (own) => ({ ...own, ...shape() })),
      "merge",
      rest,
    );
  },
  pick(mask: Mask) {
    return reshaped(this, "pick", (shape) => chosen(shape, mask, true));
  },
  omit(mask: Mask) {
    return reshaped(this, "omit", (shape) => chosen(shape, mask, false));
  },
  partial(mask?: Mask) {
    return changedKeys(this, "partial", mask, (part) => orElse(part, "undefined"));
  },
  required(mask?: Mask) {
    return changedKeys(this, "required", mask, required);
  },
  keyof() {
    return schemaFor(literals(Object.keys(objectOf(this, "keyof").shape())));
  },
});

/** `z.coerce`: JavaScript's own conversion, and then the rules. A model's value is repaired instead. */
export function coerced(kind: string, convert: (value: never) => unknown, definition = kind): never {
  const attempt = (value: unknown, context: Context) => {
    try {
      return convert(value as never);
    } catch {
      return context.error(`convertible to a ${kind}`);
    }
  };
  const head = converting(leaf(kind, definition), attempt);
  const careful: ZodPart["write"] = (it) =>
    kind === "date" ? it.step("string.date", "|>", "string.date.parse") : kind;
  const write: ZodPart["write"] = (it) =>
    it.form === "direct" ? it.step(head(it), "|>", definition) : careful(it);
  return schemaFor({ kind, isPiped: true, coerces: true, write });
}
