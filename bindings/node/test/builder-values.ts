/** The values that every schema of the Zod and TypeBox tables is tried on. */

// prettier-ignore
export const VALUES: readonly unknown[] = [
  undefined, null, true, false, 0, 1, -1, 2, 3, 5, 10, 1.5, 0.25, 2 ** 53, Number.NaN, Infinity, 5n, new Date(0),
  "", " ", "a", "b", "A", "ab", "abc", "ABC", " ab ", "abcdef", "a.b", "5", "1.5", "true", "é",
  "a@example.org", "a'b+c@mail.example.org", "a..b@example.org", "a@b", "https://example.org/ö?q=1", " https://example.org ",
  "example.org", "123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-02d3-a456-426614174000",
  "00000000-0000-0000-0000-000000000000", "2024-02-29", "2023-02-29", "2024-02-29T12:00:00Z", "2024-02-29T12:00:00.5Z",
  "2024-02-29T12:00:00+01:00", "2024-02-29T25:00:00Z",
  [], ["a"], ["a", "a"], ["a", "b"], ["a", 1], ["a", 1, 2], ["a", "b", "c"], [1], [1, 2], [null], [["a"]],
  [{ a: "x" }], [{ a: "x", b: 1 }, { a: "y", c: 1 }],
  {}, { a: "x" }, { a: " x " }, { a: 1 }, { a: null }, { a: undefined }, { b: 1 }, { b: "x" }, { a: "x", b: 1 },
  { a: "x", b: undefined }, { a: "x", b: "y" }, { a: 1, b: 2 }, { a: "x", c: true }, { a: "x", b: 1, c: 2 }, { 1: 1 },
  { a: { b: 1 } }, { a: { b: 1, c: 2 } }, { a: {} }, { a: [] }, { "a?": "x", "+": 1, "[k]": 2 },
  { kind: "circle", r: 1 }, { kind: "circle", r: 1, side: 2 }, { kind: "square", side: 2 }, { kind: "square", r: 1 },
  { kind: "line" }, { a: "x", kids: [] }, { a: "x", kids: [{ a: "y", kids: [], c: 1 }] }, { a: "x", kids: [{ a: 1, kids: [] }] },
  { a: "x", next: { a: "y", next: null, c: 1 } }, { a: "x", next: { a: "y" } },
];
