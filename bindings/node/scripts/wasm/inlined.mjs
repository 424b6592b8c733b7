// Writes bytes as a string in a script, so that Brotli makes them almost as small as it would the bytes themselves.
//
// Base64 would hide most of what repeats, so each byte has its own code: one character for a common byte, and two for
// another. In text, Brotli predicts a character from the classes of the two before it, such as digit, vowel or opening
// bracket (RFC 7932, section 7.1). So bytes after which WebAssembly goes on alike get characters of one class.

/** Each class of characters that no minifier escapes, and the bytes that they stand for, in hexadecimal. */
const CLASSES = [
  [" ", "00"],
  [".", "10"], // call
  [",:;", "20 21 22"], // local.get, local.set and local.tee
  ["([{<", "02 03 12 15"],
  [")]}>", "1b 6a 6b 71"],
  ["0123456789", "0c 0d 11 13 17 19 23 24 2d 3a"],
  ["AEIOU", "41 42 80 81 a0"], // constants
  ["aeiou", "28 29 36 37 40"], // loads and stores
  ["BCDFGHJKLMNPQRSTVWXYZ", "45 46 47 49 83 84 88 90 98 b0 c0 c8 d0 d8 e0 e8 f0 f8 fc fd ff"],
  ["bcdfghjklmnpqrstvwxyz", "1c 2c 2f 30 38 61 63 64 65 68 69 6c 6e 6f 70 72 73 74 76 78 7f"],
  ["!#&*+-/?@^_|~", "01 04 05 06 07 08 09 0a 0b 0e 0f 14 18"],
];
/** The first characters of the longer codes. Each is a class by itself. */
const LEADING = "%=";

const SINGLE = CLASSES.map(([characters]) => characters).join("");
const COMMON = CLASSES.flatMap(([, bytes]) => bytes.split(" ").map((it) => Number.parseInt(it, 16)));
const ORDER = [...new Set([...COMMON, ...Array(256).keys()])];

/** The script of a part that has these `bytes`. See `decode` in `src/wasm/bytes.ts`. */
export function inlined(bytes) {
  const codes = [];
  for (const [rank, byte] of ORDER.entries())
    codes[byte] = (LEADING[Math.floor(rank / SINGLE.length) - 1] ?? "") + SINGLE[rank % SINGLE.length];
  const text = Array.from(bytes, (byte) => codes[byte]).join("");
  return (
    'import { compileBytes, decode } from "../wasm/bytes.js";\n' +
    `export const compile = () => compileBytes(decode("${text}", "${SINGLE}", "${LEADING}", [${ORDER}]));\n`
  );
}
