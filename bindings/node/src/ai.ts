/** Middleware for the Vercel AI SDK, versions 6 and 7. It loads no part of the SDK. */

import { Exchange } from "./frameworks/ai-exchange.js";
import { type Family, familyOf, Offer } from "./frameworks/ai-request.js";
import type { Model, Params } from "./frameworks/ai-shapes.js";
import { remembered, Watch, type WatchOptions } from "./frameworks/watch.js";

export { migrateMessages, MigrationError } from "./frameworks/ai-messages.js";
export type { ToolContracts } from "./frameworks/ai-messages.js";
export type { Versioned } from "./frameworks/versions.js";
export type { CallEvent } from "./frameworks/watch.js";

export interface MiddlewareOptions extends WatchOptions {
  /** The form in which schemas are sent. By default the model's provider decides. */
  readonly target?: Family;
  /** False leaves structured output alone, so that it streams as it comes. */
  readonly output?: boolean;
}

type Wrap<Method extends string> = <Result>(
  call: { readonly params: object; readonly model: object } & Record<Method, () => PromiseLike<Result>>,
) => Promise<Result>;

export interface Middleware {
  readonly specificationVersion: "v3";
  readonly wrapGenerate: Wrap<"doGenerate">;
  readonly wrapStream: Wrap<"doStream">;
}

const OFFERS_KEPT = 32;

/**
 * Encodes tools and output formats for the provider, and repairs or refuses what comes back.
 *
 * ```ts
 * const model = wrapLanguageModel({ model: openai("gpt-5"), middleware: callpact() });
 * ```
 */
export function callpact(options: MiddlewareOptions = {}): Middleware {
  const watch = new Watch(options, ["target", "output"]);
  const offers = new Map<string, Offer>();
  const begin = (call: { params: object; model: object }): [Model, Exchange] => {
    const [model, params] = [call.model as Model, call.params as Params];
    const [family, tools] = [options.target ?? familyOf(model), params.tools ?? []];
    const offer = remembered(
      offers,
      OFFERS_KEPT,
      JSON.stringify([family, tools]),
      () => new Offer(tools, family, watch),
    );
    const setting = { watch, offer, family, model: model.modelId, checksOutput: options.output ?? true };
    return [model, new Exchange(params, setting)];
  };
  return {
    specificationVersion: "v3",
    async wrapGenerate(call) {
      const [model, exchange] = begin(call);
      return exchange.generated(await model.doGenerate(exchange.params)) as never;
    },
    async wrapStream(call) {
      const [model, exchange] = begin(call);
      const result = await model.doStream(exchange.params);
      return { ...result, stream: result.stream.pipeThrough(exchange.streamed()) } as never;
    },
  };
}
