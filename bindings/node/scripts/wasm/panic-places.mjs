// Drops the file, line and column that Rust keeps for each of the thousands of places where it could panic.
//
// They also name folders of the machine that made the build. Stable Rust has no option to leave them out.

import { RELOCATION } from "./linked.mjs";

/** A `core::panic::Location` is the address and the length of a file's name, a line and a column. */
function isPlace(piece) {
  if (piece?.bytes?.length !== 16 || piece.isWritable || piece.needs.length !== 1) return false;
  const [{ bytes: file }, length] = [piece.needs[0], Buffer.from(piece.bytes).readUInt32LE(4)];
  return file !== undefined && Buffer.from(file).toString("latin1", length - 3) === ".rs\0";
}

/** Makes all code name one and the same place, so that nothing needs the others. The panic hook does not show it. */
export function dropPanicPlaces({ functions, pieces }) {
  const places = new Set(pieces.filter(isPlace));
  // The standard library's own files have no folder of this machine in their names.
  const kept = [...places].find((it) =>
    /^(\/rustc|library)\//.test(Buffer.from(it.needs[0].bytes).toString()),
  );
  if (kept === undefined) return;
  for (const it of functions.filter(({ body }) => body)) {
    for (const relocation of it.relocations)
      if (relocation.kind === RELOCATION.address && relocation.addend === 0 && places.has(relocation.target))
        Object.assign(relocation, { target: kept, value: kept.address });
    it.needs = it.relocations.flatMap(({ target }) => target ?? []);
  }
}
