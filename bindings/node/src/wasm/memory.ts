/** Text and bytes, to and from the memory of the WebAssembly build. */

/** Up to this length, a loop is faster than a call of the encoder. */
const SHORT = 24;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Memory {
  private view = new Uint8Array();

  constructor(private readonly memory: { readonly buffer: ArrayBuffer }) {}

  /** A view is emptied when the memory grows. */
  private bytes(): Uint8Array {
    return this.view.length > 0 ? this.view : (this.view = new Uint8Array(this.memory.buffer));
  }

  /** A view that is good until the module next runs. WebAssembly gives its numbers as signed. */
  part(address: number, length: number): Uint8Array {
    return this.bytes().subarray(address >>> 0, (address >>> 0) + (length >>> 0));
  }

  text(address: number, length: number): string {
    return decoder.decode(this.part(address, length));
  }

  /** See `copy` in `bindings/wasm/src/imports.rs`. */
  write(value: unknown, address: number, room: number, isLossy: boolean): number {
    if (typeof value !== "string") {
      if (!ArrayBuffer.isView(value) || value.byteLength > room) return -1;
      this.bytes().set(value as Uint8Array, address >>> 0);
      return value.byteLength;
    }
    if (value.length <= SHORT && this.writeAscii(value, address >>> 0)) return value.length;
    const target = this.part(address, room);
    const { read, written } = encoder.encodeInto(value, target);
    if (read < value.length) return -1;
    if (written > read && !isLossy && !value.isWellFormed()) markHalfPairs(value, target);
    return written;
  }

  private writeAscii(text: string, address: number): boolean {
    const bytes = this.bytes();
    for (let at = 0; at < text.length; at++) {
      const unit = text.charCodeAt(at);
      if (unit >= 0x80) return false;
      bytes[address + at] = unit;
    }
    return true;
  }
}

/** The encoder hides half a surrogate pair as U+FFFD. This puts its own three bytes there, which the core refuses. */
function markHalfPairs(text: string, bytes: Uint8Array): void {
  let at = 0;
  for (const character of text) {
    const code = character.codePointAt(0) as number;
    if (code >= 0xd800 && code < 0xe000)
      bytes.set([0xed, 0x80 | ((code >> 6) & 0x3f), 0x80 | (code & 0x3f)], at);
    at += code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  }
}
