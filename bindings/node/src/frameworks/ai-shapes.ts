/** The members of the AI SDK's provider interface that the middleware uses. Versions 6 and 7 agree on them. */

export type Metadata = Readonly<Record<string, Readonly<Record<string, unknown>> | undefined>>;

export interface FunctionTool {
  readonly type: string;
  readonly name: string;
  readonly inputSchema?: unknown;
  readonly inputExamples?: readonly { readonly input: unknown }[];
  readonly strict?: boolean;
}

export interface PromptPart {
  readonly type: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly output?: { readonly type: string; readonly value?: unknown };
  readonly providerOptions?: Metadata | undefined;
}

export interface Message {
  readonly content: string | readonly PromptPart[];
}

export interface Params {
  readonly prompt: readonly Message[];
  readonly tools?: readonly FunctionTool[];
  readonly toolChoice?: { readonly type: string; readonly toolName?: string };
  readonly responseFormat?: { readonly type: string; readonly schema?: unknown; readonly name?: string };
  readonly providerOptions?: Metadata;
}

export interface FinishReason {
  readonly unified: string;
  readonly raw?: string | undefined;
}

/** A part of a result or of a stream. */
export interface Part {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: string;
  readonly providerExecuted?: boolean;
  readonly providerMetadata?: Metadata | undefined;
  readonly finishReason?: FinishReason;
}

export interface Generated {
  readonly content: readonly Part[];
  readonly finishReason: FinishReason;
  readonly structuredOutputText?: string;
}

export interface Model {
  readonly provider: string;
  readonly modelId: string;
  doGenerate(params: Params): PromiseLike<Generated>;
  doStream(params: Params): PromiseLike<{ readonly stream: ReadableStream<Part> }>;
}
