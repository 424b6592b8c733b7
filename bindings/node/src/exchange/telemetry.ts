/**
 * The current OpenTelemetry span, with no import of `@opentelemetry/api`. Every copy of that package in a process
 * shares its state under these two registered symbols, so they are as stable as its major version.
 */

const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

export interface Span {
  isRecording(): boolean;
  addEvent(name: string, attributes: object): unknown;
}

interface Registered {
  readonly context?: { active(): { getValue(key: symbol): Span | undefined } };
}

export function currentSpan(): Span | undefined {
  return (Reflect.get(globalThis, API) as Registered | undefined)?.context?.active().getValue(SPAN);
}
