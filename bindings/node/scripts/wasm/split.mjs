// Splits the linked WebAssembly into one module for each part of `bindings/operations`.
//
// The first module has every function and piece of data that its operations can reach, directly or through a pointer.
// So it never needs another. Each further module has what its own operations can reach beyond that. Nothing moves:
// data keeps its address and a function its slot in the table, so all modules together are the program that was linked.
// Two further modules may both have a function or a constant, which does no harm. What can change must be set only
// once, and so the first module has all of that.

import { block, constant, joined, KIND, list, name, Reader, SECTION, signed, unsigned } from "./binary.mjs";
import { RELOCATION } from "./linked.mjs";

export const PARTS = ["schemas", "printing", "streams", "wire", "tools", "compared", "diff", "contracts"];

const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const [I32, FUNCTION_REFERENCE, MUTABLE, NO_MAXIMUM] = [0x7f, 0x70, 1, 0];
/** The linker writes each number that it may have to change in this many bytes. */
const PADDED = 5;
/** Starting a new segment of data takes about this many bytes, so a shorter gap is filled. */
const SEGMENT_HEADER = 8;

/** The exports of a part, by the names that `src/wasm/engine.ts` and `src/native.ts` know. */
function exportsOf(linked, part) {
  const found = [];
  for (const [path, target] of linked.exports) {
    const [crate, ...steps] = path.split("::");
    if (crate === "callpact_wasm" && (steps.find((it) => PARTS.includes(it)) ?? PARTS[0]) === part)
      found.push([steps.at(-1).replace(/_(.)/g, (_, letter) => letter.toUpperCase()), target]);
    else if (steps.length === 0 && crate.startsWith("callpact_") && part === PARTS[0])
      found.push([crate.replace("callpact_", "$"), target]);
  }
  return found;
}

/** All that `roots` need, but for what is `known`. */
function reach(roots, known = new Set()) {
  const reached = new Set(roots.filter((it) => !known.has(it)));
  for (const item of reached) for (const next of item.needs) if (!known.has(next)) reached.add(next);
  return reached;
}

/** A function's code, with the `indexes` of its module and with no number padded. */
function bodyOf({ body, start, relocations }, indexes) {
  const pieces = [];
  let done = 0;
  for (const { kind, offset, target, value: replaced } of relocations) {
    const isSigned = kind === RELOCATION.functionPointer || kind === RELOCATION.address;
    const old = new Reader(body.subarray(offset - start)).number(isSigned);
    const value = kind === RELOCATION.call ? indexes.get(target) : (replaced ?? old);
    if (kind === RELOCATION.global && value !== 0)
      throw new Error("code uses a global beside the stack pointer");
    pieces.push(body.subarray(done, offset - start), isSigned ? signed(value) : unsigned(value));
    done = offset - start + PADDED;
  }
  return block([pieces, body.subarray(done)]);
}

function elementsOf(functions, slots, indexes) {
  const rows = [];
  const placed = functions.filter((it) => slots.has(it)).toSorted((a, b) => slots.get(a) - slots.get(b));
  for (const it of placed) {
    const row = rows.at(-1);
    if (row && row.first + row.indexes.length === slots.get(it)) row.indexes.push(unsigned(indexes.get(it)));
    else rows.push({ first: slots.get(it), indexes: [unsigned(indexes.get(it))] });
  }
  return rows.map((row) => [0, constant(row.first), list(row.indexes)]);
}

function dataOf(pieces) {
  const ranges = [];
  for (const { segment, address, bytes } of pieces.toSorted((a, b) => a.address - b.address)) {
    const [range, end] = [ranges.at(-1), address + bytes.length];
    if (range?.segment === segment && address <= range.end + SEGMENT_HEADER)
      range.end = Math.max(range.end, end);
    else ranges.push({ segment, address, end });
  }
  return ranges.map(({ segment, address, end }) => [
    0,
    constant(address),
    block(segment.bytes.subarray(address - segment.address, end - segment.address)),
  ]);
}

/** In this order the copies of one generic function stand together, where they compress better. */
function byName(left, right) {
  return Number(left.name > right.name) - Number(left.name < right.name);
}

/** One module. `slots` has the place in the table of each function that has one. */
function moduleOf(linked, { items, exports, calls }, slots, isFirst) {
  const own = linked.functions.filter((it) => it.body && items.has(it)).toSorted(byName);
  const imported = linked.functions.filter((it) => calls.has(it));
  const indexes = new Map([...imported, ...own].map((it, index) => [it, index]));
  const functionImports = imported.map((it) => {
    if (!it.body && it.module !== "host") throw new Error(`the code needs ${it.name} from ${it.module}`);
    const from = it.body ? ["functions", String(slots.get(it))] : [it.module, it.name];
    return [from.map(name), KIND.function, unsigned(it.type)];
  });
  const table = [FUNCTION_REFERENCE, NO_MAXIMUM, unsigned(slots.size + 1)];
  const memory = [NO_MAXIMUM, unsigned(linked.pages)];
  const shared = [
    ["$table", KIND.table, table],
    ["$memory", KIND.memory, memory],
    ["$stack", KIND.global, [I32, MUTABLE]],
  ];
  const onlyFirst = (entries) => (isFirst ? entries : []);
  const sections = [
    [
      SECTION.import,
      [
        ...functionImports,
        ...(isFirst ? [] : shared.map(([it, ...type]) => [name("shared"), name(it), type])),
      ],
    ],
    [SECTION.function, own.map((it) => unsigned(it.type))],
    [SECTION.table, onlyFirst([table])],
    [SECTION.memory, onlyFirst([memory])],
    [SECTION.global, onlyFirst([[I32, MUTABLE, constant(linked.stackTop)]])],
    [
      SECTION.export,
      [
        ...onlyFirst(shared.map(([it, kind]) => [name(it), kind, 0])),
        ...exports.map(([it, target]) => [name(it), KIND.function, unsigned(indexes.get(target))]),
      ],
    ],
    [SECTION.element, elementsOf([...imported.filter((it) => !it.body), ...own], slots, indexes)],
    [SECTION.code, own.map((it) => bodyOf(it, indexes))],
    [SECTION.data, dataOf(linked.pieces.filter((it) => (it.isWritable ? isFirst : items.has(it))))],
  ];
  return joined([
    HEADER,
    SECTION.type,
    block(linked.types),
    sections.map(([id, all]) => [id, block(list(all))]),
  ]);
}

/** For each part, the functions and data that it has, its exports, and the functions of others that it calls. */
export function plan(linked) {
  const parts = [];
  for (const part of PARTS) {
    const exports = exportsOf(linked, part);
    const roots = exports.map(([, target]) => target);
    const items = reach(roots, parts[0]?.items);
    const relocations = [...items].flatMap((it) => it.relocations ?? []);
    const called = [
      ...roots,
      ...relocations.filter((it) => it.kind === RELOCATION.call).map((it) => it.target),
    ];
    const calls = new Set([...called, ...items].filter((it) => "type" in it && !(it.body && items.has(it))));
    parts.push({ part, items, exports, calls });
  }
  return parts;
}

/** The bytes of each part's module, by its name. */
export function split(linked) {
  const parts = plan(linked);
  const slots = new Map(linked.functions.filter((it) => it.slot).map((it) => [it, it.slot]));
  if (slots.size + 1 !== linked.slots) throw new Error("the table has a gap");
  // A further module finds the functions of the first in the table, which takes far fewer bytes than exports do.
  for (const it of linked.functions)
    if (it.body && !slots.has(it) && parts.some(({ calls }) => calls.has(it))) slots.set(it, slots.size + 1);
  return new Map(parts.map((it) => [it.part, moduleOf(linked, it, slots, it === parts[0])]));
}
