/**
 * What differs between Node and other runtimes. The `imports` of package.json choose the files of this folder:
 *
 * - `#platform` is a {@link Platform}.
 * - `#generated` makes a function of code, or refuses to.
 * - `#code/PART` compiles one part of the WebAssembly build. For ES modules, `scripts/wasm/package.mjs` writes these.
 */

export interface Platform {
  /** The native addon, or the reason why there is none. */
  addon(): object | string;
  readFile(path: string): Uint8Array;
  /** The path of a file as Rust needs it. */
  pathOf(file: string | URL): string;
  /** The package `zod/v4/core`. */
  zodCore(): unknown;
}
