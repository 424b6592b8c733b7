/** Middleware for the Vercel AI SDK, versions 6 and 7. It loads no part of the SDK. */

import { encodedRequest, guardOfRequest } from "./frameworks/ai-request.js";
import { ResponseReader } from "./frameworks/ai-response.js";
import type { Model, Params } from "./frameworks/ai-shapes.js";
import { checkSettings, Guards, type IntegrationOptions } from "./frameworks/guards.js";
import type { ToolSettings } from "./guard.js";

export { migrateMessages, MigrationError } from "./frameworks/ai-messages.js";
export type { ToolContracts } from "./frameworks/ai-messages.js";
export type { Versioned } from "./frameworks/versions.js";
export type { CallEvent, ToolSettings } from "./guard.js";

/** Without a `target`, the model's provider decides in which form schemas are sent. */
export interface MiddlewareOptions extends IntegrationOptions {
  /** What the SDK does not know about structured output. False leaves that alone, so that it streams as it comes. */
  readonly output?: boolean | ToolSettings;
}

type Wrap<Method extends string> = <Result>(
  call: { readonly params: object; readonly model: object } & Record<Method, () => PromiseLike<Result>>,
) => Promise<Result>;

export interface Middleware {
  readonly specificationVersion: "v3";
  readonly wrapGenerate: Wrap<"doGenerate">;
  readonly wrapStream: Wrap<"doStream">;
}

/**
 * Encodes tools and output formats for the provider, and repairs or refuses what comes back.
 *
 * ```ts
 * const model = wrapLanguageModel({ model: openai("gpt-5"), middleware: callpact() });
 * ```
 */
export function callpact({ output = true, ...options }: MiddlewareOptions = {}): Middleware {
  const [guards, answer] = [new Guards(options), output === true ? {} : output];
  if (answer !== false) checkSettings("output", answer);
  const begin = (call: { params: object; model: object }): [Model, Params, ResponseReader] => {
    const [model, params] = [call.model as Model, call.params as Params];
    const tools = guardOfRequest(guards, model, params, answer);
    return [model, encodedRequest(params, tools), new ResponseReader(tools, params, model.modelId)];
  };
  return {
    specificationVersion: "v3",
    async wrapGenerate(call) {
      const [model, params, reader] = begin(call);
      return reader.generated(await model.doGenerate(params)) as never;
    },
    async wrapStream(call) {
      const [model, params, reader] = begin(call);
      const result = await model.doStream(params);
      return { ...result, stream: reader.streamed(result.stream) } as never;
    },
  };
}
