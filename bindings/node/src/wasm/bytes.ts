/** Compiling WebAssembly from bytes, which edge runtimes forbid. */

import type { Code } from "./engine.js";

declare const WebAssembly: { Module: new (bytes: Uint8Array) => Code };

export function compileBytes(bytes: Uint8Array): Code {
  try {
    return new WebAssembly.Module(bytes);
  } catch (cause) {
    throw new Error(
      `callpact cannot compile its WebAssembly: ${(cause as Error).message}. ` +
        "A Content-Security-Policy must have 'wasm-unsafe-eval' in `script-src`",
      { cause },
    );
  }
}

/**
 * The bytes that `scripts/wasm/inlined.mjs` has written as `text`. A character of `single` stands for one of the commonest
 * bytes, and a character of `leading` with one of `single` for another. `order` has all bytes, in the order of their codes.
 */
export function decode(text: string, single: string, leading: string, order: readonly number[]): Uint8Array {
  const ranks = new Uint8Array(128);
  for (let at = 0; at < single.length; at++) ranks[single.charCodeAt(at)] = at;
  for (let at = 0; at < leading.length; at++) ranks[leading.charCodeAt(at)] = (at + 1) * single.length;
  // Each byte is written over characters that have been read.
  const [bytes, plain] = [new TextEncoder().encode(text), single.length];
  let length = 0;
  for (let at = 0; at < bytes.length;) {
    let rank = ranks[bytes[at++] as number] as number;
    if (rank >= plain) rank += ranks[bytes[at++] as number] as number;
    bytes[length++] = order[rank] as number;
  }
  return bytes.subarray(0, length);
}
