/**
 * The errors of a value that the generated code has refused.
 *
 * That code finds the parts that fail. The interpreter is asked about each of them alone, and its answer is kept for
 * later parts that break the same rules of the same node: see `explain.rs` and `signature.rs` in
 * `callpact-host/src/js/hot`. The errors are complete when the call returns, so that no change of the value reaches them.
 */

import { COMPUTED, type Hosts, reworded } from "./callback.js";
import { errorList, type Path, type Shown, TypeErrors, TypeFault } from "./errors.js";
import { type Call, Journal, type Trail } from "./journal.js";
import { bare, type Handle } from "./native.js";
import { bridge, Session } from "./session.js";
import { bail, count, isRecord } from "./values.js";

/** These stand in a finding for the value of a key that is absent, or that should be. */
export const MISSING: unique symbol = Symbol("missing");
export const UNDECLARED: unique symbol = Symbol("undeclared");

/** A member or an item that has failed. Those of one array or object form a chain. */
export class Finding {
  declare readonly first: Finding;
  declare next: Finding | undefined;

  /**
   * @param site The number of the place in the code that found it.
   * @param inner The last of its own parts that failed, if they are the whole reason.
   */
  constructor(
    previous: Finding | undefined,
    readonly site: number,
    readonly key: string | number,
    readonly value: unknown,
    readonly inner: Finding | undefined,
  ) {
    this.first = previous === undefined ? this : previous.first;
    this.next = undefined;
    if (previous !== undefined) previous.next = this;
  }
}

/** A whole text, or what stands before and after the quoted part of the value. */
type Halves = readonly [string] | readonly [string, string];

/** One error of a part. */
interface Words {
  readonly code: string;
  /** The path inside the part, and how a message writes that after the part's own. */
  readonly path: Path;
  readonly place: string;
  readonly expected: string;
  readonly quotes: "nothing" | "number" | "text" | "length";
  readonly actual: Halves;
  readonly problem: Halves;
  /** The message that the schema's author wrote. */
  readonly message: string | null;
}

interface Explanation {
  readonly errors: readonly Words[];
  /** At most how many branches of unions the interpreter has explained for it. */
  readonly branches: number;
  readonly isReusable: boolean;
}

/** The subjects of `explain.rs`. */
const [VALUE, MISSING_KEY, UNDECLARED_KEY, TAG, MISSING_TAG] = [0, 1, 2, 3, 4];
/** Past this many branches in one run, the interpreter explains unions in fewer words. */
const EXPLAINED_BRANCHES = 256;
/** With less room than this, the limit on errors may change what is said about a value that has a signature. */
const AMPLE_ROOM = 32;
const KINDS = 16;
const ROOT: Path = [];

/** A place in the generated code, with what has been learnt there. */
class Site {
  /** By signature and kind. */
  readonly known: (Explanation | undefined)[] = [];
  /** The last key that failed here, as a message writes it first in a path and later in one. */
  key: string | undefined = undefined;
  first = "";
  later = "";

  constructor(
    readonly node: number,
    readonly isTag: boolean,
  ) {}

  meet(key: string): void {
    this.later = /^[\w$-]+$/.test(key) ? `.${key}` : key.isWellFormed() ? bare.keyInPath(key) : bail();
    this.first = withoutDot(this.later);
    this.key = key;
  }
}

function withoutDot(place: string): string {
  return place.startsWith(".") ? place.slice(1) : place;
}

/** A code point takes one or two units, which mostly settles this without counting. */
function isLonger(text: string, points: number): boolean {
  return text.length > points && (text.length > 2 * points || count(text) > points);
}

/** A number below {@link KINDS} for values that errors describe alike, or -1. */
function kindOf(value: unknown, shownLength: number): number {
  if (typeof value === "string") return isLonger(value, shownLength) ? 1 : 0;
  if (typeof value === "number") return Number.isInteger(value) ? 2 : Number.isFinite(value) ? 3 : -1;
  if (typeof value === "symbol") return value === MISSING ? 4 : value === UNDECLARED ? 5 : -1;
  if (typeof value === "boolean") return value ? 6 : 7;
  if (value === undefined) return 8;
  if (value === null) return 9;
  return Array.isArray(value) ? 10 : isRecord(value) ? 11 : -1;
}

/** Whether JSON writes the text as it is. */
function needsNoEscape(text: string): boolean {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code === 0x22 || code === 0x5c) return false;
  }
  return true;
}

/** Whether the words that were learnt from another value can quote this one. */
function canQuote({ errors }: Explanation, value: unknown): boolean {
  if (typeof value !== "string") return true;
  for (let at = 0; at < errors.length; at++)
    if ((errors[at] as Words).quotes === "text") return needsNoEscape(value);
  return true;
}

function quotedOf(value: unknown, { quotes }: Words): string {
  if (quotes === "nothing") return "";
  if (quotes === "text") return value as string;
  if (quotes === "number") return `${value as number}`;
  return `${typeof value === "string" ? count(value) : (value as unknown[]).length}`;
}

function joined(halves: Halves, quoted: string): string {
  return halves.length === 1 ? halves[0] : halves[0] + quoted + halves[1];
}

/** A literal is much quicker than a copy, and most paths are short. */
function extended(path: Path, key: string | number): Path {
  if (path.length === 0) return [key];
  if (path.length === 1) return [path[0], key] as Path;
  return path.length === 2 ? ([path[0], path[1], key] as Path) : [...path, key];
}

/** What a schema's generated code needs to make errors. */
export interface Reporting {
  readonly handle: Handle;
  readonly hosts: Hosts;
  readonly shown: Shown;
}

/** The making of one value's errors. */
interface Report {
  readonly list: TypeErrors;
  readonly root: unknown;
  readonly lastCall: Call | undefined;
  journal: Journal | undefined;
  /** How many branches of unions have been explained. */
  branches: number;
}

export class Reporter {
  private readonly sites: (Site | undefined)[];
  /** Whether any words have come from a node that `configure` gave functions. */
  private hasComputedWords = false;

  /**
   * @param nodes For each site its node, or the complement of that for a union's tag. The first is the root.
   * @param shownLength The length up to which an error quotes a text.
   */
  constructor(
    private readonly schema: Reporting,
    private readonly nodes: readonly number[],
    private readonly signature: (node: number, value: unknown) => number,
    private readonly mostErrors: number,
    private readonly shownLength: number,
  ) {
    this.sites = nodes.map(() => undefined);
  }

  /**
   * The errors of `root`, of which there is at least one. It throws if the interpreter must check the whole value.
   *
   * @param isCut Whether the search may have stopped because it had found enough.
   */
  errors(root: unknown, last: Finding | undefined, isCut: boolean, trail: Trail | undefined): TypeErrors {
    const list = TypeErrors.printingAs(this.schema.shown);
    const report = { list, root, lastCall: trail?.lastCall, journal: undefined, branches: 0 };
    if (last === undefined) this.addPart(report, this.site(0), root, [], "");
    else this.addChain(report, last, ROOT, "");
    return isCut && list.length < this.mostErrors ? bail() : list;
  }

  /** Runs the functions that word errors. They may run only once, so nothing can go to the interpreter after this. */
  worded(list: TypeErrors, root: unknown): TypeErrors {
    if (!this.hasComputedWords) return list;
    const { hosts, shown } = this.schema;
    return errorList(
      list.map((it) => reworded({ ...it }, hosts, root)),
      root,
      shown,
    );
  }

  private site(number: number): Site {
    const known = this.sites[number];
    if (known !== undefined) return known;
    const node = this.nodes[number] as number;
    return (this.sites[number] = new Site(node < 0 ? ~node : node, node < 0));
  }

  private addChain(report: Report, last: Finding, path: Path, place: string): void {
    let finding: Finding | undefined = last.first;
    for (; finding !== undefined && report.list.length < this.mostErrors; finding = finding.next) {
      const { key, inner } = finding;
      const site = this.site(finding.site);
      let ownPlace: string;
      if (typeof key === "number") {
        ownPlace = `${place}[${key}]`;
      } else {
        if (site.key !== key) site.meet(key);
        ownPlace = path.length === 0 ? site.first : place + site.later;
      }
      if (inner === undefined) this.addPart(report, site, finding.value, extended(path, key), ownPlace);
      else this.addChain(report, inner, extended(path, key), ownPlace);
    }
  }

  private addPart(report: Report, site: Site, value: unknown, path: Path, place: string) {
    const { list, root } = report;
    const room = this.mostErrors - list.length;
    const kind = kindOf(value, this.shownLength);
    const signature = site.isTag || typeof value === "symbol" ? 0 : this.signature(site.node, value);
    const slot = kind < 0 || signature < 0 ? -1 : signature * KINDS + kind;
    let explanation = slot < 0 ? undefined : site.known[slot];
    if (
      explanation === undefined ||
      (explanation.branches > 0 && room < AMPLE_ROOM) ||
      !canQuote(explanation, value)
    ) {
      explanation = this.ask(report, site, value, path, room);
      if (slot >= 0 && room >= AMPLE_ROOM && explanation.isReusable) site.known[slot] = explanation;
    }
    const { errors, branches } = explanation;
    if (branches > 0) {
      if (report.branches > 0 && report.branches + branches > EXPLAINED_BRANCHES) bail();
      report.branches += branches;
    }
    for (let at = 0; at < errors.length && at < room; at++) {
      const words = errors[at] as Words;
      const quoted = quotedOf(value, words);
      const problem = joined(words.problem, quoted);
      const isInside = words.path.length > 0;
      const where = !isInside ? place : path.length > 0 ? place + words.place : withoutDot(words.place);
      const error = {
        code: words.code,
        path: isInside || at > 0 ? [...path, ...words.path] : path,
        expected: words.expected,
        actual: joined(words.actual, quoted),
        problem,
        message: words.message ?? (where === "" ? problem : where + (" " + problem)),
      };
      // `push` is many times slower on a subclass.
      list[list.length] = new TypeFault(error, root, list);
    }
  }

  private ask(report: Report, { node, isTag }: Site, value: unknown, path: Path, room: number): Explanation {
    let subject = isTag ? TAG : VALUE;
    if (value === MISSING) subject = isTag ? MISSING_TAG : MISSING_KEY;
    if (value === UNDECLARED) subject = UNDECLARED_KEY;
    const session = new Session(this.schema.hosts);
    session.replay((report.journal ??= new Journal(report.lastCall)), path);
    const description = value === MISSING || value === UNDECLARED ? "null" : session.start(value);
    const answer = session.run(() =>
      bare.explain(
        this.schema.handle,
        node,
        subject,
        path.length,
        Math.min(room, 2 ** 30),
        description,
        bridge,
      ),
    );
    // A getter or a callback may have made the value valid meanwhile, and the interpreter then has no errors.
    const explanation = answer === null ? bail() : (session.parse(answer) as Explanation);
    this.hasComputedWords ||= explanation.errors.some((it) => it.message?.startsWith(COMPUTED));
    return explanation;
  }
}
