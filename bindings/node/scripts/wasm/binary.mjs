// The numbers, names, lists and sections of WebAssembly's binary format.

export const SECTION = {
  custom: 0,
  type: 1,
  import: 2,
  function: 3,
  table: 4,
  memory: 5,
  global: 6,
  export: 7,
  element: 9,
  code: 10,
  data: 11,
};
export const KIND = { function: 0, table: 1, memory: 2, global: 3 };

export class Reader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  get isDone() {
    return this.at >= this.bytes.length;
  }

  byte() {
    return this.bytes[this.at++];
  }

  /** A number in LEB128. */
  number(isSigned = false) {
    let [value, scale, byte] = [0, 1, 0];
    do {
      byte = this.byte();
      value += (byte & 0x7f) * scale;
      scale *= 128;
    } while (byte & 0x80);
    return isSigned && byte & 0x40 ? value - scale : value;
  }

  /** Bytes that follow their count. */
  block() {
    const length = this.number();
    return this.bytes.subarray(this.at, (this.at += length));
  }

  name() {
    return Buffer.from(this.block()).toString();
  }

  list(item) {
    return Array.from({ length: this.number() }, item);
  }

  /** The value of the expression `i32.const N`. */
  constant() {
    const [opcode, value, end] = [this.byte(), this.number(true), this.byte()];
    if (opcode !== 0x41 || end !== 0x0b) throw new Error("an offset is not a constant");
    return value;
  }
}

// What follows gives arrays of bytes, of `Uint8Array`s and of further such arrays, which `joined` makes one.

export function joined(pieces) {
  const chunks = [pieces].flat(Infinity);
  const bytes = new Uint8Array(chunks.reduce((length, chunk) => length + (chunk.length ?? 1), 0));
  let at = 0;
  for (const chunk of chunks) {
    if (typeof chunk === "number") bytes[at] = chunk;
    else bytes.set(chunk, at);
    at += chunk.length ?? 1;
  }
  return bytes;
}

export function unsigned(value) {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...unsigned(value >>> 7)];
}

export function signed(value) {
  return value >= -0x40 && value < 0x40 ? [value & 0x7f] : [(value & 0x7f) | 0x80, ...signed(value >> 7)];
}

export function block(pieces) {
  const bytes = joined(pieces);
  return [unsigned(bytes.length), bytes];
}

export const name = (text) => block(Buffer.from(text));
export const list = (items) => [unsigned(items.length), items];
export const constant = (value) => [0x41, signed(value), 0x0b];
