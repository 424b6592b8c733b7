/** Symbols as keys. The core's keys are text, so each symbol has a text: see `callpact-host/src/js/symbols.rs`. */

const MARK = "\0symbol";
/** The mark and its number in JSON, also where a message quotes a key that has them. */
const MARK_IN_JSON = /\\+u0000symbol\d+:/g;

let lastNumber = 0;

/** The texts of some symbols. */
export class SymbolKeys {
  readonly #texts = new Map<symbol, string>();
  readonly #symbols = new Map<string, symbol>();

  textOf(symbol: symbol): string {
    let text = declaredSymbols.#texts.get(symbol) ?? this.#texts.get(symbol);
    if (text === undefined) {
      text = `${MARK}${++lastNumber}:${String(symbol).toWellFormed()}`;
      this.#texts.set(symbol, text);
      this.#symbols.set(text, symbol);
    }
    return text;
  }

  /** The symbol that `text` stands for, or else the text. */
  keyOf(text: string): string | symbol {
    return this.#symbols.get(text) ?? declaredSymbols.#symbols.get(text) ?? text;
  }
}

/** The symbols that definitions have as keys. Those that only a value has are kept for one check. */
export const declaredSymbols: SymbolKeys = new SymbolKeys();

/** The text that the core knows a declared key by. */
export function keyText(key: PropertyKey): string {
  return typeof key === "symbol" ? declaredSymbols.textOf(key) : String(key);
}

export function imitatesSymbol(key: string): boolean {
  return key.startsWith(MARK);
}

/** The JSON of paths or errors, in which each symbol is only its name, such as `Symbol(id)`. */
export function withSymbolNames(json: string): string {
  return json.replace(MARK_IN_JSON, "");
}
