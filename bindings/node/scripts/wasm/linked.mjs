// Reads the module that the linker wrote with `--emit-relocs`, as functions and pieces of data that refer to each other.
//
// The linker's own sections are described in WebAssembly's tool conventions, under "Linking". A symbol names a function
// or a range of data, and a relocation says that a number in the code or in the data stands for a symbol.

import { KIND, Reader, SECTION } from "./binary.mjs";

/** The kinds of relocation that a program with one memory and one thread has. */
export const RELOCATION = {
  call: 0,
  functionPointer: 1,
  functionPointerInData: 2,
  offset: 3,
  address: 4,
  addressInData: 5,
  type: 6,
  global: 7,
  table: 20,
};
const WITH_ADDEND = [RELOCATION.offset, RELOCATION.address, RELOCATION.addressInData];

const SYMBOL = { function: 0, data: 1, section: 3 };
const FLAG = { undefined: 0x10, explicitName: 0x40, absolute: 0x200 };
const [SEGMENT_INFO, SYMBOL_TABLE] = [5, 8];

/** The sections by their number, or by their name where they have one. */
function sectionsOf(bytes) {
  const [reader, sections] = [new Reader(bytes.subarray(8)), new Map()];
  while (!reader.isDone) {
    const [id, content] = [reader.byte(), new Reader(reader.block())];
    sections.set(id === SECTION.custom ? content.name() : id, content);
  }
  return sections;
}

function readFunctions(sections) {
  const [imports, types, code] = [SECTION.import, SECTION.function, SECTION.code].map((id) =>
    sections.get(id),
  );
  const imported = imports.list(() => {
    const [module, name, kind] = [imports.name(), imports.name(), imports.byte()];
    if (kind !== KIND.function) throw new Error(`the import ${name} is not a function`);
    return { module, name, type: imports.number(), needs: [] };
  });
  types.number();
  const own = code.list(() => {
    const body = code.block();
    return { type: types.number(), body, start: code.at - body.length, relocations: [], needs: [] };
  });
  return [...imported, ...own];
}

function readSymbols(linking, functions, segments) {
  linking.number();
  const parts = new Map();
  while (!linking.isDone) parts.set(linking.byte(), new Reader(linking.block()));
  const [table, about] = [parts.get(SYMBOL_TABLE), parts.get(SEGMENT_INFO)];
  const segmentNames = about.list(() => [about.name(), about.number(), about.number()][0]);
  return table.list(() => {
    const [kind, flags] = [table.byte(), table.number()];
    if (kind === SYMBOL.data) {
      const name = table.name();
      if (flags & FLAG.undefined) return undefined;
      const [index, offset, size] = [table.number(), table.number(), table.number()];
      const [segment, isWritable] = [segments[index], segmentNames[index] !== ".rodata"];
      if (flags & FLAG.absolute || size === 0) return undefined;
      // Memory starts as zeros, so the linker leaves out a segment of nothing else.
      if (segment === undefined) return undefined;
      const bytes = segment.bytes.subarray(offset, offset + size);
      return {
        name,
        isWritable,
        segment,
        bytes,
        address: segment.address + offset,
        start: segment.start + offset,
        needs: [],
      };
    }
    const index = table.number();
    const hasName = kind !== SYMBOL.section && (!(flags & FLAG.undefined) || flags & FLAG.explicitName);
    const name = hasName ? table.name() : undefined;
    if (kind !== SYMBOL.function) return undefined;
    if (functions[index]) functions[index].name ??= name;
    return functions[index];
  });
}

/** The relocations of a section, in the order of their offsets in it. */
function readRelocations(reader, symbols) {
  reader.number();
  const all = reader.list(() => {
    const [kind, offset, index] = [reader.byte(), reader.number(), reader.number()];
    if (!Object.values(RELOCATION).includes(kind)) throw new Error(`unknown relocation ${kind}`);
    const addend = WITH_ADDEND.includes(kind) ? reader.number(true) : 0;
    return { kind, offset, addend, target: kind === RELOCATION.type ? undefined : symbols[index] };
  });
  return all.toSorted((left, right) => left.offset - right.offset);
}

/** Those of the sorted `relocations` that lie in a range. */
function within(relocations, start, length) {
  const firstFrom = (offset) => {
    let [low, high] = [0, relocations.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (relocations[middle].offset < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return relocations.slice(firstFrom(start), firstFrom(start + length));
}

/**
 * Each function and each piece of data has the others that it `needs`. A function whose address is taken has its
 * `slot` in the table.
 */
export function readLinked(bytes) {
  const sections = sectionsOf(bytes);
  const functions = readFunctions(sections);
  const [data, elements, exported] = [SECTION.data, SECTION.element, SECTION.export].map((id) =>
    sections.get(id),
  );
  const segments = data.list(() => {
    if (data.number() !== 0) throw new Error("a segment of data has no fixed address");
    const [address, content] = [data.constant(), data.block()];
    return { address, bytes: content, start: data.at - content.length };
  });
  if (elements.number() !== 1 || elements.number() !== 0) throw new Error("the table is not one plain list");
  const firstSlot = elements.constant();
  const table = elements.list(() => functions[elements.number()]);
  for (const [at, it] of table.entries()) it.slot = firstSlot + at;

  const symbols = readSymbols(sections.get("linking"), functions, segments);
  const pieces = symbols.filter((it) => it?.segment);
  const [inCode, inData] = ["CODE", "DATA"].map((it) =>
    readRelocations(sections.get(`reloc.${it}`), symbols),
  );
  for (const item of [...functions.filter((it) => it.body), ...pieces]) {
    item.relocations = within(item.body ? inCode : inData, item.start, (item.body ?? item.bytes).length);
    item.needs = item.relocations.flatMap((it) => it.target ?? []);
  }

  const exports = exported.list(() => [exported.name(), exported.byte(), exported.number()]);
  const globals = sections.get(SECTION.global);
  // The first global is the stack pointer, after its type and mutability. The others only name addresses.
  const stackTop = (globals.number(), globals.byte(), globals.byte(), globals.constant());
  const memory = sections.get(SECTION.memory);
  const pages = (memory.number(), memory.byte(), memory.number());
  return {
    types: sections.get(SECTION.type).bytes,
    functions,
    pieces,
    exports: exports.filter(([, kind]) => kind === KIND.function).map(([it, , at]) => [it, functions[at]]),
    slots: firstSlot + table.length,
    stackTop,
    pages,
  };
}
