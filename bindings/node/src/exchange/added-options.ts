/** How the options of a request, or of a second `guardedFetch`, add to those that a client has already. */

import { entryFor } from "../frameworks/versions.js";
import type { ToolSettings } from "../guard.js";
import { isRecord } from "../values.js";
import type { FetchOptions } from "./setup.js";

export function joined(...lists: (readonly string[] | undefined)[]): string[] {
  return lists.flatMap((list) => list ?? []);
}

function bothMarks(...marks: FetchOptions["destructive"][]): FetchOptions["destructive"] {
  return marks.includes(true) || joined(...marks.filter((mark) => typeof mark !== "boolean"));
}

function defined<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;
}

/** The settings of a tool that is described twice. It keeps its schema, its masks and its destructive marks. */
export function addedSettings<T extends ToolSettings>(
  name: string,
  earlier: ToolSettings | undefined,
  later: T,
): T {
  // What is not an object is left for `offerOf` to refuse.
  if (!earlier || !isRecord(later as unknown)) return later;
  if (earlier.schema !== undefined && later.schema !== undefined && earlier.schema !== later.schema)
    throw new TypeError(
      `\`${name}\` is given two different schemas or contracts; give both places the same one`,
    );
  const { destructiveHint } = Object(earlier.annotations) as { destructiveHint?: unknown };
  return {
    ...earlier,
    ...defined(later),
    sensitive: joined(earlier.sensitive, later.sensitive),
    aliases: joined(earlier.aliases, later.aliases),
    destructive: earlier.destructive || later.destructive,
    annotations: {
      ...earlier.annotations,
      ...later.annotations,
      ...(destructiveHint === true && { destructiveHint }),
    },
  };
}

/** `later` options, which can take away no mask, destructive mark, schema or contract of the `earlier` ones. */
export function addedOptions(earlier: FetchOptions, later: FetchOptions): FetchOptions {
  const options = {
    ...earlier,
    ...defined(later),
    sensitive: joined(earlier.sensitive, later.sensitive),
    destructive: bothMarks(earlier.destructive, later.destructive),
  };
  if (earlier.tools && isRecord(later.tools as unknown)) {
    const tools = Object.entries(later.tools ?? {}).map(
      ([name, settings]) => [name, addedSettings(name, entryFor(earlier.tools, name), settings)] as const,
    );
    options.tools = { ...earlier.tools, ...Object.fromEntries(tools) };
  }
  if (earlier.aliases && isRecord(later.aliases as unknown))
    options.aliases = { ...earlier.aliases, ...later.aliases };
  if (later.output) options.output = addedSettings("output", earlier.output, later.output);
  return options;
}
