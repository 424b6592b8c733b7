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
import { canQuote, type Explanation, joined, quotedOf, quotesOnlyKinds, type Words } from "./explanation.js";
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

/** The subjects of `explain.rs`. */
const [VALUE, MISSING_KEY, UNDECLARED_KEY, TAG, MISSING_TAG] = [0, 1, 2, 3, 4];
/** Past this many branches in one run, the interpreter explains unions in fewer words. */
const EXPLAINED_BRANCHES = 256;
/** With less room than this, the limit on errors may change what is said about a value that has a signature. */
const AMPLE_ROOM = 32;
const KINDS = 16;
/** An outline may hold keys of the value, so that a site keeps only a few short ones. */
const MOST_OUTLINES = 64;
const LONGEST_OUTLINE = 256;
const ROOT: Path = [];

/** A place in the generated code, with what has been learnt there. */
class Site {
  /** By signature and kind. */
  readonly known: (Explanation | undefined)[] = [];
  /** For a union of objects, by how each branch fails. */
  byOutline: Map<string, Explanation> | undefined = undefined;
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

/** What the generated code knows of its schema. */
export interface Generated {
  /** For each site its node, or the complement of that for a union's tag. The first is the root. */
  readonly nodes: readonly number[];
  readonly signature: (node: number, value: unknown) => number;
  /** For a union of several objects: what each branch finds in an object. */
  readonly rivals: (node: number, value: unknown, depth: number) => (Finding | undefined)[] | undefined;
  readonly mostErrors: number;
  /** The length up to which an error quotes a text. */
  readonly shownLength: number;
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

  constructor(
    private readonly schema: Reporting,
    private readonly code: Generated,
  ) {
    this.sites = code.nodes.map(() => undefined);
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
    return isCut && list.length < this.code.mostErrors ? bail() : list;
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
    const node = this.code.nodes[number] as number;
    return (this.sites[number] = new Site(node < 0 ? ~node : node, node < 0));
  }

  private addChain(report: Report, last: Finding, path: Path, place: string): void {
    let finding: Finding | undefined = last.first;
    for (; finding !== undefined && report.list.length < this.code.mostErrors; finding = finding.next) {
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
    const room = this.code.mostErrors - list.length;
    const slot = this.slotOf(site, value);
    let explanation = slot < 0 ? undefined : site.known[slot];
    if (
      explanation === undefined ||
      (explanation.branches > 0 && room < AMPLE_ROOM) ||
      !canQuote(explanation, value)
    )
      explanation = this.learn(report, site, slot, value, path);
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

  /** Where the site keeps the words for values like this one, or -1. */
  private slotOf(site: Site, value: unknown): number {
    const kind = kindOf(value, this.code.shownLength);
    const signature = site.isTag || typeof value === "symbol" ? 0 : this.code.signature(site.node, value);
    return kind < 0 || signature < 0 ? -1 : signature * KINDS + kind;
  }

  /** Asks the interpreter, and keeps its words if they will do for other values. */
  private learn(report: Report, site: Site, slot: number, value: unknown, path: Path): Explanation {
    const room = this.code.mostErrors - report.list.length;
    const mayKeep = room >= AMPLE_ROOM;
    const outline =
      mayKeep && !site.isTag && isRecord(value) ? this.rivalsOutline(site, value, path) : undefined;
    const known = outline === undefined ? undefined : site.byOutline?.get(outline);
    if (known !== undefined) return known;
    const explanation = this.ask(report, site, value, path, room);
    if (slot >= 0 && mayKeep && explanation.isReusable) site.known[slot] = explanation;
    if (outline !== undefined && explanation.errors.every(quotesOnlyKinds)) {
      site.byOutline ??= new Map();
      if (site.byOutline.size >= MOST_OUTLINES) site.byOutline.clear();
      site.byOutline.set(outline, explanation);
    }
    return explanation;
  }

  /** A text that says where and how each branch of the site's union fails `value`, if all of that has signatures. */
  private rivalsOutline(site: Site, value: object, path: Path): string | undefined {
    let outline = "";
    const add = (last: Finding | undefined): boolean => {
      for (let it = last?.first; it !== undefined; it = it.next) {
        const slot = it.inner === undefined ? this.slotOf(this.site(it.site), it.value) : 0;
        const key = String(it.key);
        outline += `${it.site},${slot},${key.length},${key}(`;
        if (slot < 0 || outline.length > LONGEST_OUTLINE || (it.inner && !add(it.inner))) return false;
        outline += ")";
      }
      outline += ";";
      return last !== undefined;
    };
    return this.code.rivals(site.node, value, path.length)?.every(add) ? outline : undefined;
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
