/** The options of an exchange, and what is built from them. */

import { isContract } from "../is-contract.js";
import { Offer, type OfferSetup, policyJson, type PolicyOptions, type ToolSettings } from "../guard.js";
import { optionsJson } from "../json.js";
import type { Held } from "../native.js";
import { native } from "../native/tools.js";
import { Listeners } from "../reporter.js";
import type { Limits } from "../surface.js";
import { isRecord, numberOf, remembered } from "../values.js";
import type { Api } from "../wire.js";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** What `guardedFetch`, `ask` and the tool loop all take. */
export interface ExchangeOptions extends PolicyOptions, Limits {
  /** How often the model is asked again after a refusal: 2 by default. */
  readonly retries?: number;
  /** Whether calls that the model writes in its text are recovered, and handed on as real calls. */
  readonly textCalls?: boolean;
  /** Whether the formats in a request's own schemas are asserted, as they are by default. */
  readonly formats?: boolean;
  /** The API of any `POST` whose URL does not show one. */
  readonly api?: Api;
  /** Whether an integer past the safe range is accepted. `JSON.parse` rounds it, so by default it is refused. */
  readonly bigint?: boolean;
  /** Takes a line for each repair, refusal and mended history, with codes and declared paths but no values. */
  readonly log?: ((line: string) => void) | false;
}

export interface FetchOptions extends ExchangeOptions {
  /** What requests do not say about their tools, by the tools' names. */
  readonly tools?: Readonly<Record<string, ToolSettings>>;
  /** The same for a request's structured output. */
  readonly output?: ToolSettings;
  /** Whether to judge, record and report only. Requests and replies then pass as they are. */
  readonly observe?: boolean;
  /** What sends each request. By default it is the global `fetch`, as that is when this one is made. */
  readonly fetch?: Fetch;
}

const OFFERS_KEPT = 1024;

/** The core knows a schema again by its address, so an exchange that is made anew must get the same offers. */
const offers = new Map<string, Offer>();

/** The offer for the tool or the answer `name`. */
export function offerOf(name: string, settings: ToolSettings, setup: OfferSetup = {}): Offer {
  if (!isRecord(settings) || "safeParse" in settings || isContract(settings))
    throw new TypeError(`\`${name}\` must be an object such as \`{ schema }\``);
  const { schema, ...rest } = settings as ToolSettings;
  const identity = Object(schema) === schema ? numberOf(schema as object) : JSON.stringify(schema);
  const key = `${identity} ${setup.isAnswer} ${optionsJson(rest)} ${name}`;
  const make = () => {
    const offer = new Offer({ name }, settings, setup);
    // A guard refuses a sensitive path that its schema does not have, which would otherwise mask nothing.
    if (rest.sensitive && (schema ?? setup.resolved) !== undefined) native.guard([offer.handle], undefined);
    return offer;
  };
  return setup.resolved ? make() : remembered(offers, OFFERS_KEPT, key, make);
}

/** The core's exchange, and what JavaScript keeps beside it. */
export class Setup {
  readonly handle: Held<"exchange">;
  readonly offers: readonly Offer[];
  readonly listeners: Listeners;
  readonly fetch: Fetch;
  readonly isObserved: boolean;
  /** Whether the program gave a `log`, which then takes every line. */
  readonly logsAll: boolean;
  readonly #bigint: boolean | undefined;
  readonly #added: readonly Offer[];

  /**
   * @param added The tools or the answer that are put into each request. Whoever adds them also sees each refusal,
   * so refusals are then logged only to a `log` that is given.
   */
  constructor(options: FetchOptions, added?: readonly Offer[]) {
    if (!isRecord(options)) throw new TypeError("options must be an object");
    const { tools = {}, output, fetch = globalThis.fetch, bigint, ...rest } = options as FetchOptions;
    if (typeof fetch !== "function") throw new TypeError("`fetch` must be a function");
    if (!isRecord(tools)) throw new TypeError("`tools` must be an object of settings by tool name");
    if (bigint !== undefined && typeof bigint !== "boolean")
      throw new TypeError("`bigint` must be a boolean");
    const listed = Object.entries(tools).map(([name, settings]) => offerOf(name, settings as ToolSettings));
    if (output !== undefined) listed.push(offerOf("output", output, { isAnswer: true }));
    this.listeners = new Listeners(rest, added !== undefined);
    this.handle = native.exchange(handlesOf(listed), handlesOf(added ?? []), policyJson(rest));
    this.offers = [...listed, ...(added ?? [])];
    this.fetch = fetch;
    this.#bigint = bigint;
    this.#added = added ?? [];
    this.isObserved = rest.observe === true;
    this.logsAll = rest.log !== undefined;
  }

  /**
   * Whether an integer past the safe range is accepted for `offer`. A contract's own `bigint` counts only where
   * callpact makes the value. The SDK reads the calls of a listed tool, and would round it.
   */
  takesBigint(offer: Offer | undefined): boolean {
    return this.#bigint ?? (offer !== undefined && offer.bigint && this.#added.includes(offer));
  }
}

function handlesOf(all: readonly Offer[]): Held<"offer">[] {
  return all.map((offer) => offer.handle);
}
