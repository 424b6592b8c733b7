/**
 * A Zod 3 schema, seen as the tree of a Zod 4 schema.
 *
 * All that callpact knows of Zod is written for version 4. So a Zod 3 schema gets a view with the members that callpact
 * reads, whose parts are made as they are asked for. Its `safeParse` is still Zod 3's own.
 */

import type { Foreign } from "../foreign.js";
import { isRecord } from "../values.js";
import { isZod, type ZodSchema } from "../zod-tree.js";
import { type CheckDefinition, checksOfScalar, type Zod3Check } from "./checks.js";
import { toJsonSchema } from "./json-schema.js";

export type Zod3Schema = Pick<ZodSchema, "safeParse" | "safeParseAsync"> & {
  readonly _def: Record<string, unknown>;
};

/** What the view has beside the members of Zod 4's definitions that the rest of callpact reads. */
export interface ViewDefinition {
  readonly type: string;
  readonly checks?: readonly { readonly _zod: { readonly def: CheckDefinition } }[];
  readonly description?: string | undefined;
  readonly isOfZod3?: true;
  readonly coerce?: boolean;
  readonly values?: readonly unknown[];
  readonly defaultValue?: unknown;
  readonly catchValue?: unknown;
  readonly shape?: Readonly<Record<string, View>>;
  readonly options?: readonly View[];
  readonly items?: readonly View[];
  readonly rest?: View | undefined;
  readonly catchall?: View | undefined;
  readonly element?: View;
  readonly keyType?: View;
  readonly valueType?: View;
  readonly innerType?: View;
  readonly in?: View;
  readonly out?: View;
  readonly left?: View;
  readonly right?: View;
  readonly transform?: object;
  readonly discriminator?: unknown;
}

export type View = ZodSchema &
  Foreign & { readonly _zod: { readonly def: ViewDefinition; readonly innerType?: View } };

export function isZod3(schema: unknown): schema is Zod3Schema {
  return isRecord(schema) && "_def" in schema && "safeParse" in schema && !isZod(schema);
}

/** A `lazy` that builds its schema anew each time has no end. */
const MOST_PARTS = 10_000;

/** Whether any part of `whole` passes `test`. A schema with no end is taken to have such a part. */
export function hasPart(whole: Zod3Schema, test: (definition: Record<string, unknown>) => boolean): boolean {
  const parts = new Set([whole]);
  for (const { _def: definition } of parts) {
    const { shape, getter } = definition;
    if (test(definition) || parts.size > MOST_PARTS) return true;
    const members: unknown[] = typeof shape === "function" ? Object.values(shape()) : [];
    const inner = [...Object.values(definition).flat(), ...members, typeof getter === "function" && getter()];
    for (const part of inner) if (isZod3(part)) parts.add(part);
  }
  return false;
}

const views = new WeakMap<object, View>();

/** `schema` as Zod 4 would have it, if it is of Zod 3. */
export function asZod4<S>(schema: S): S | View {
  return isZod3(schema) ? viewOf(schema) : schema;
}

function viewOf(given: unknown): View {
  const schema = given as Zod3Schema;
  let view = views.get(schema);
  if (view === undefined) {
    const description = schema["_def"]["description"] as string | undefined;
    view = newView(schema, () =>
      Object.assign(definitionFor(schema), { description, isOfZod3: true as const }),
    );
    views.set(schema, view);
  }
  return view;
}

function newView(parser: Omit<Zod3Schema, "_def">, define: () => ViewDefinition): View {
  let definition: ViewDefinition | undefined;
  let isOptional: boolean | undefined;
  const view = {
    _zod: {
      get def() {
        return (definition ??= define());
      },
      get innerType() {
        return this.def.innerType;
      },
      get values() {
        return this.def.values && new Set(this.def.values);
      },
      get optin() {
        isOptional ??= takesNothing(view);
        return isOptional ? "optional" : undefined;
      },
    },
    safeParse: (value: unknown) => parser.safeParse(value),
    safeParseAsync: (value: unknown) => parser.safeParseAsync(value),
    "~standard": { vendor: "zod", jsonSchema: { input: (options: never) => toJsonSchema(view, options) } },
  } as unknown as View;
  return view;
}

/** Zod 3 requires a key just where its schema refuses `undefined`, and only running the schema tells that. */
function takesNothing(view: View): boolean {
  const { type, coerce, innerType, in: first } = view["_zod"].def;
  // It would make the text "undefined" of an absent key, which is a guess.
  if (coerce) return false;
  // Code that is given no value only when the key is absent need not run here.
  const inner = type === "refined" ? innerType : first?.["_zod"].def.transform ? undefined : first;
  if (inner && !inner["_zod"].optin) return false;
  try {
    return !view.safeParse(undefined).error;
  } catch {
    // It is asynchronous, or cannot bear `undefined`. The check that threw is named for `diff`, and runs in `parse`.
    return inner !== undefined || type === "default" || type === "optional";
  }
}

function withChecks(type: string, checks: readonly CheckDefinition[]): ViewDefinition {
  return { type, checks: checks.map((def) => ({ _zod: { def } })) };
}

/** The function of a `preprocess` or a `transform`, which in Zod 4 is a schema of its own. */
function transforming(transform: (value: unknown, context: object) => unknown): View {
  const safeParse = (value: unknown) => ({ data: transform(value, { addIssue() {}, path: [] }) });
  const safeParseAsync = async (value: unknown) => safeParse(value);
  return newView({ safeParse, safeParseAsync }, () => ({ type: "transform", transform }));
}

function constant(type: "unknown" | "never"): View {
  const safeParse = (data: unknown) =>
    type === "unknown" ? { data } : { error: { issues: [{ message: "never", path: [] }] } };
  return newView({ safeParse, safeParseAsync: async (value) => safeParse(value) }, () => ({ type }));
}

function objectDefinition({ shape, catchall, unknownKeys }: Zod3Schema["_def"]): ViewDefinition {
  const members = Object.entries((shape as () => object)()).map(([key, part]) => [key, viewOf(part)]);
  const byPolicy =
    unknownKeys === "strip" ? undefined : constant(unknownKeys === "strict" ? "never" : "unknown");
  const hasCatchall = (catchall as Zod3Schema)["_def"]["typeName"] !== "ZodNever";
  return {
    type: "object",
    shape: Object.fromEntries(members),
    catchall: hasCatchall ? viewOf(catchall) : byPolicy,
  };
}

function arrayDefinition({ type, minLength, maxLength, exactLength }: Zod3Schema["_def"]): ViewDefinition {
  const bound = (check: string, key: string, given: unknown) =>
    isRecord(given) ? [{ check, [key]: given["value"] }] : [];
  const checks = [
    ...bound("min_length", "minimum", minLength),
    ...bound("max_length", "maximum", maxLength),
    ...bound("length_equals", "length", exactLength),
  ];
  return { ...withChecks("array", checks), element: viewOf(type) };
}

function effectDefinition({ schema, effect }: Zod3Schema["_def"]): ViewDefinition {
  const { type, transform, refinement } = effect as {
    type: string;
    transform: () => unknown;
    refinement: object;
  };
  if (type === "preprocess") return { type: "pipe", in: transforming(transform), out: viewOf(schema) };
  if (type === "transform") return { type: "pipe", in: viewOf(schema), out: transforming(transform) };
  return { ...withChecks("refined", [{ check: "custom", fn: refinement }]), innerType: viewOf(schema) };
}

/** Whether a part's output may differ from its input in more than the keys that it strips. */
function converts({ typeName, coerce, effect, checks }: Zod3Schema["_def"]): boolean {
  const hasOverwrite = (checks as Zod3Check[] | undefined)?.some(({ kind }) => /^(trim|to)/.test(kind));
  const hasFunction = isRecord(effect) && effect["type"] !== "refinement";
  return Boolean(
    coerce || hasOverwrite || hasFunction || typeName === "ZodDefault" || typeName === "ZodCatch",
  );
}

function definitionFor(schema: Zod3Schema): ViewDefinition {
  const own = schema["_def"];
  const type = String(own["typeName"]).replace(/^Zod/, "").toLowerCase();
  switch (type) {
    case "string":
    case "number":
    case "bigint":
    case "boolean":
    case "date": {
      const checks = checksOfScalar(type, (own["checks"] ?? []) as Zod3Check[]);
      const asDates = (def: CheckDefinition) => ({ ...def, value: new Date(def.value as number) });
      return {
        ...withChecks(type, type === "date" ? checks.map(asDates) : checks),
        coerce: own["coerce"] === true,
      };
    }
    case "null":
    case "any":
    case "unknown":
      return { type };
    // JSON has no value of these.
    case "never":
    case "undefined":
    case "void":
    case "nan":
    case "symbol":
    case "map":
    case "set":
    case "function":
    case "promise":
      return { type: "never" };
    case "literal":
      return { type, values: [own["value"]] };
    case "enum":
      return { type, values: own["values"] as string[] };
    case "nativeenum": {
      // TypeScript also maps each number of an enum back to its name.
      const members = own["values"] as Record<string, string | number>;
      return { type: "enum", values: Object.values(members).filter((it) => typeof members[it] !== "number") };
    }
    case "object":
      return objectDefinition(own);
    case "array":
      return arrayDefinition(own);
    case "tuple":
      return {
        type,
        items: (own["items"] as unknown[]).map(viewOf),
        rest: own["rest"] ? viewOf(own["rest"]) : undefined,
      };
    case "record":
      return { type, keyType: viewOf(own["keyType"]), valueType: viewOf(own["valueType"]) };
    case "union":
      return { type, options: (own["options"] as unknown[]).map(viewOf) };
    case "discriminatedunion":
      return {
        type: "union",
        options: (own["options"] as unknown[]).map(viewOf),
        discriminator: own["discriminator"],
      };
    case "intersection": {
      // It refuses a value of which its two sides make different things.
      const checks = hasPart(schema, converts) ? [{ check: "custom", fn: schema }] : [];
      return { ...withChecks(type, checks), left: viewOf(own["left"]), right: viewOf(own["right"]) };
    }
    case "optional":
    case "nullable":
    case "readonly":
      return { type, innerType: viewOf(own["innerType"]) };
    case "catch":
      return { type, innerType: viewOf(own["innerType"]), catchValue: own["catchValue"] };
    case "branded":
      return { type: "readonly", innerType: viewOf(own["type"]) };
    case "default":
      return {
        type,
        innerType: viewOf(own["innerType"]),
        get defaultValue() {
          return (own["defaultValue"] as () => unknown)();
        },
      };
    case "lazy":
      return { type, innerType: viewOf((own["getter"] as () => unknown)()) };
    case "effects":
      return effectDefinition(own);
    case "pipeline":
      return { type: "pipe", in: viewOf(own["in"]), out: viewOf(own["out"]) };
    default:
      return withChecks("custom", [{ check: "custom", fn: schema }]);
  }
}
