/** The guards of one integration. A framework writes its tools anew for each request, so they are kept by their text. */

import { addedSettings } from "../exchange/added-options.js";
import { isContract } from "../is-contract.js";
import { Guard, type Listed, Offer, policyJson, type PolicyOptions, type ToolSettings } from "../guard.js";
import type { Held } from "../native.js";
import { native } from "../native/tools.js";
import { NOT_PLAIN, plainCopy } from "../plain-copy.js";
import { Listeners } from "../reporter.js";
import { isRecord, numberOf, remembered } from "../values.js";
import type { Target } from "../wire.js";
import { givenSchema, markOfExport, ownBuilder, ownZod, ownZod3, zodBehind } from "./own-schemas.js";
import { Snapshot } from "./snapshot.js";
import { entryFor } from "./versions.js";

/** The options of both integrations. */
export interface IntegrationOptions extends PolicyOptions {
  /** What the framework does not know about its tools, by their names. */
  readonly tools?: Readonly<Record<string, ToolSettings>>;
}

/** A tool or an answer of a framework. */
export interface FrameworkTool {
  readonly listed: Listed;
  /** The schema that the framework will run, or JSON Schema that may lead to it. */
  readonly own?: unknown;
  /** Whether the listed schema was exported from one that may strip keys. */
  readonly isExported: boolean;
  /** Whether that schema may have a `preprocess` of which the listed one shows nothing. */
  readonly mayHideConverter?: boolean;
  /** Undoes what the framework has done to the listed schema. It runs only for a tool that is new. */
  readonly restore?: (schema: unknown) => unknown;
}

/** What a framework must send for one tool or answer. */
export interface WireForm {
  readonly name: string;
  readonly wireName: string;
  readonly target: Target | null;
  /** `null` where the framework's own schema is to be sent. */
  readonly schema: object | null;
  /** Whether the provider can enforce it, if it is to be asked to. */
  readonly strict: boolean | null;
}

/** A copy of a form's schema. Its receiver may change it, and the form serves other requests and integrations too. */
export function schemaToSend(schema: object): object {
  const copy = plainCopy(schema);
  return copy === NOT_PLAIN ? structuredClone(schema) : (copy as object);
}

/** A guard, and what to send so that it can read the calls. */
export interface FrameworkGuard {
  readonly guard: Guard;
  /** By the tools' own names. */
  readonly forms: ReadonlyMap<string, WireForm>;
  readonly answer: WireForm | null;
}

export interface GuardRequest {
  readonly tools: readonly FrameworkTool[];
  readonly answer?: (FrameworkTool & { readonly settings: ToolSettings }) | undefined;
  /** The names of all the framework's tools, of which `tools` may be some. */
  readonly names: readonly string[];
  readonly provider?: string;
  readonly model?: string;
  /** Whether this one guard both sends the tools and reads the calls, so that it may take a contract's new `write`. */
  readonly followsWrite?: boolean;
}

const OFFERS_KEPT = 1024;
const GUARDS_KEPT = 256;
const CORE_GUARDS_KEPT = 64;
const WARNINGS_KEPT = 1024;

/** All integrations share these, since a stateless server is set up anew for each request. */
const offers = new Map<string, Offer>();
/** The last offer under each name, with what it was made from. Most requests repeat the tools of the one before. */
const lastOffers = new Map<string, { readonly sources: Snapshot; readonly offer: Offer }>();
const coreGuards = new Map<string, Forms & { readonly handle: Held<"guard"> }>();

function identity(schema: unknown): unknown {
  return Object(schema) === schema ? numberOf(schema as object) : schema;
}

function offerOf(
  tool: FrameworkTool,
  settings: ToolSettings,
  isAnswer: boolean,
  followsWrite = false,
): Offer {
  const { listed, own, isExported, mayHideConverter = false, restore } = tool;
  const { schema, ...rest } = settings;
  // JSON Schema is a new object each time, and counts only by its text and by the schema that it came from.
  const source = isRecord(own) && !("safeParse" in own) ? markOfExport(own) : own;
  const sources = [
    listed,
    rest,
    isAnswer,
    isExported,
    mayHideConverter,
    identity(restore),
    identity(source),
    identity(schema),
    followsWrite && isContract(schema) && schema.write,
  ];
  const last = lastOffers.get(listed.name);
  if (last?.sources.matches(sources)) return last.offer;
  const offer = remembered(offers, OFFERS_KEPT, JSON.stringify(sources), () =>
    newOffer(tool, settings, isAnswer),
  );
  if (lastOffers.size === OFFERS_KEPT) lastOffers.clear();
  lastOffers.set(listed.name, { sources: new Snapshot(sources), offer });
  return offer;
}

function newOffer(tool: FrameworkTool, settings: ToolSettings, isAnswer: boolean): Offer {
  const { own, isExported, mayHideConverter = false, restore } = tool;
  const listed = restore ? { ...tool.listed, inputSchema: restore(tool.listed.inputSchema) } : tool.listed;
  const { schema, ...rest } = settings;
  if (isContract(schema)) return new Offer(listed, settings, { isAnswer });
  if (schema !== undefined) return new Offer(listed, settings, { isAnswer, resolved: givenSchema(schema) });
  const resolved = ownZod(zodBehind(own) ?? own) ?? ownBuilder(own);
  if (resolved) return new Offer(listed, rest, { isAnswer, resolved });
  return new Offer(listed, rest, {
    isAnswer,
    isExported,
    keepsTypes: mayHideConverter,
    resolved: ownZod3(own, listed.inputSchema),
  });
}

type SettingsByName = Readonly<Record<string, ToolSettings>>;

/** The new name of each tool that was renamed, by its old name. */
function renamesIn(tools: SettingsByName, aliases: IntegrationOptions["aliases"] = {}): Map<string, string> {
  const renames = new Map(Object.entries(aliases));
  for (const [name, settings] of Object.entries(tools))
    for (const old of Array.isArray(settings?.aliases) ? settings.aliases : []) renames.set(old, name);
  return renames;
}

/** The settings of each tool with those under its old names, so that a rename loses no contract, mark or mask. */
function byNewName(tools: SettingsByName, renames: ReadonlyMap<string, string>): SettingsByName {
  const joined = new Map<string, ToolSettings>();
  for (const [given, settings] of Object.entries(tools)) {
    // The old name keeps its settings too, for a framework that still lists it.
    const names = new Set([given]);
    for (const name of names) if (renames.has(name)) names.add(renames.get(name) as string);
    for (const name of names) joined.set(name, addedSettings(name, joined.get(name), settings));
  }
  return Object.fromEntries(joined);
}

export class Guards {
  readonly listeners: Listeners;
  /** Whether any tool is sent in another form than the framework's own. */
  readonly changesTools: boolean;
  readonly #settings: Readonly<Record<string, ToolSettings>>;
  readonly #renames: ReadonlyMap<string, string>;
  readonly #policy: string | undefined;
  readonly #guards = new Map<string, FrameworkGuard>();
  readonly #warnings = new Map<string, void>();

  constructor({ tools = {}, ...options }: IntegrationOptions) {
    this.listeners = new Listeners(options, false);
    this.#renames = renamesIn(tools, options.aliases);
    this.#settings = byNewName(tools, this.#renames);
    this.#policy = policyJson(options);
    this.changesTools =
      options.target !== undefined || Object.values(tools).some((it) => isContract(it.schema));
    // A mistake in an option shows now, and not at the first call.
    this.guardOf({ tools: [], names: [] });
    for (const [name, settings] of Object.entries(tools)) checkSettings(name, settings);
  }

  get oldNames(): string[] {
    return [...this.#renames.keys()];
  }

  guardOf({ tools, answer, followsWrite, ...request }: GuardRequest): FrameworkGuard {
    const all = tools.map((tool) =>
      offerOf(tool, entryFor(this.#settings, tool.listed.name) ?? {}, false, followsWrite),
    );
    if (answer) all.push(offerOf(answer, answer.settings, true, followsWrite));
    const [distinct, about] = [[...new Set(all)], JSON.stringify(request)];
    const key = distinct.map(numberOf).join() + about;
    return remembered(this.#guards, GUARDS_KEPT, key, () => {
      const { handle, ...forms } = remembered(coreGuards, CORE_GUARDS_KEPT, key + this.#policy, () => {
        const made = native.guard(
          distinct.map((offer) => offer.handle),
          this.#policy,
          about,
        );
        return { ...(JSON.parse(native.guardForms(made)) as Forms), handle: made };
      });
      for (const line of [...forms.warnings, ...this.#unusedSettings(request.names)])
        remembered(this.#warnings, WARNINGS_KEPT, line, () => this.listeners.log(line));
      return {
        guard: new Guard(handle, distinct, this.listeners),
        forms: new Map(forms.tools.map((form) => [form.name, form])),
        answer: forms.answer,
      };
    });
  }

  #unusedSettings(names: readonly string[]): string[] {
    const isUsed = (name: string) => names.length === 0 || names.includes(name) || this.#renames.has(name);
    const unused = Object.keys(this.#settings).filter((name) => !isUsed(name));
    return unused.map((name) => `${JSON.stringify(name)} is given in \`tools\`, but no tool has that name`);
  }
}

interface Forms {
  readonly tools: readonly WireForm[];
  readonly answer: WireForm | null;
  readonly warnings: readonly string[];
}

/** Throws if the settings of a tool or an answer cannot be used. */
export function checkSettings(name: string, settings: ToolSettings): void {
  if (!isRecord(settings) || "safeParse" in settings || isContract(settings))
    throw new TypeError(`\`${name}\` must be an object such as \`{ schema }\``);
  offerOf({ listed: { name }, isExported: false }, settings, false);
}
