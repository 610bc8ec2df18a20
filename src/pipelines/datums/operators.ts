// Joins, groups, crosses and unions, kept up to date by differences: a datum that comes or goes below is pushed up,
// and each operator passes on only what that changes.
import { getHeapStatistics } from "node:v8";
import { MortiseError, present } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { Entry } from "../../repos/content.ts";
import type { Input, Leaf } from "./input.ts";

export interface Item {
  readonly leaf: Leaf;
  readonly entry: Entry;
  readonly joinKey?: string;
  readonly groupKey?: string;
  /** Everything about it that user code can see, the commit aside. It sorts by input name and then path. */
  readonly signature: string;
}

export type Items = readonly Item[];
/** `count` copies of a datum come, or if it is negative, go. */
type Push = (items: Items, count: number) => void;

export const MOST_DATUMS = Math.floor(getHeapStatistics().heap_size_limit / limits.heapBytesADatum);

export function checkCount(count: number, most: number, what: string): void {
  if (count <= most) return;
  const remedy = "Let a glob match directories, or give the server more with NODE_OPTIONS=--max-old-space-size=MB";
  throw new MortiseError(
    "CAPACITY_EXCEEDED",
    `The input has more ${what} than the ${most} that fit in memory. ${remedy}`,
  );
}

export class Bag {
  readonly members = new Map<string, { readonly items: Items; count: number }>();

  add(key: string, items: Items, count: number): void {
    const member = this.members.get(key) ?? { items, count: 0 };
    member.count += count;
    if (member.count === 0) this.members.delete(key);
    else this.members.set(key, member);
    checkCount(this.members.size, MOST_DATUMS, "datums");
  }
}

/** Items that look alike to user code may still differ to a join. */
const identityOf = ({ leaf, signature }: Item): string => (leaf.isOuter ? `+${signature}` : signature);

export class Operators {
  /** Where each leaf's items enter. */
  readonly entrances = new Map<Leaf, Push>();
  /** Inner groups come before outer ones. */
  private readonly groups: (() => void)[] = [];

  constructor(input: Input, output: Push) {
    this.connect(input, output);
  }

  /** A group passes on its changes only now, so that each of its datums is rebuilt once. */
  settle(): void {
    for (const flush of this.groups) flush();
  }

  private connect(input: Input, output: Push): void {
    if (input.kind === "leaf") return void this.entrances.set(input, output);
    const { kind, children } = input;
    const grouping = kind === "group" ? group(output) : undefined;
    const entrance =
      kind === "join"
        ? join(children.length, output)
        : kind === "cross"
          ? cross(children.length, output)
          : () => grouping?.push ?? output;
    for (const [side, child] of children.entries()) this.connect(child, entrance(side));
    if (grouping) this.groups.push(grouping.flush);
  }
}

const bagsOf = (sides: number): Bag[] => Array.from({ length: sides }, () => new Bag());

/** Pushes `start` with every combination of one member from each bag. */
function product(bags: readonly Bag[], start: Items, count: number, output: Push, side = 0): void {
  if (side === 0 && bags.some(({ members }) => members.size === 0)) return;
  const bag = bags[side];
  if (!bag) output(start, count);
  for (const member of bag?.members.values() ?? [])
    product(bags, [...start, ...member.items], count * member.count, output, side + 1);
}

function cross(sides: number, output: Push): (side: number) => Push {
  const bags = bagsOf(sides);
  return (side) => (items, count) => {
    // A datum may leave with its items in another order than it came with.
    present(bags[side]).add(items.map(identityOf).sort().join("\0"), items, count);
    product(bags.toSpliced(side, 1), items, count, output);
  };
}

/** Where a side lacks a key, the datums are the product of the other sides' outer items. */
function join(sides: number, output: Push): (side: number) => Push {
  const buckets = new Map<string, { readonly all: Bag[]; readonly outer: Bag[] }>();
  const filled = (bags: readonly Bag[]): Bag[] => bags.filter(({ members }) => members.size > 0);
  const emit = (bags: readonly Bag[], count: number): void => {
    if (bags.length > 0) product(bags, [], count, output);
  };

  function change(side: number, item: Item, count: number): void {
    const key = item.joinKey ?? "";
    const { all, outer } = buckets.get(key) ?? { all: bagsOf(sides), outer: [] };
    if (item.leaf.isOuter && outer.length === 0) outer.push(...bagsOf(sides));
    const own = [all[side], item.leaf.isOuter ? outer[side] : undefined];
    const add = (copies: number): void => {
      for (const bag of own) bag?.add(identityOf(item), [item], copies);
    };
    const factors = (): Bag[] => (filled(all).length === sides ? all : filled(outer));

    const before = factors();
    add(count);
    const after = factors();
    if (before.length === after.length && before.every((bag, place) => bag === after[place])) {
      const others = after.filter((bag) => !own.includes(bag));
      if (others.length < after.length) product(others, [item], count, output);
    } else {
      add(-count);
      emit(before, -1);
      add(count);
      emit(after, 1);
    }
    if (filled(all).length === 0) buckets.delete(key);
    else buckets.set(key, { all, outer });
  }

  return (side) => (items, count) => {
    for (const item of items) change(side, item, count);
  };
}

function group(output: Push): { push: Push; flush(): void } {
  const groups = new Map<string, { readonly bag: Bag; pushed: Items }>();
  const changed = new Set<string>();
  return {
    push(items, count) {
      for (const item of items) {
        const key = item.groupKey ?? "";
        const found = groups.get(key) ?? { bag: new Bag(), pushed: [] };
        found.bag.add(identityOf(item), [item], count);
        groups.set(key, found);
        changed.add(key);
      }
    },
    flush() {
      for (const key of changed) {
        const found = present(groups.get(key));
        if (found.pushed.length > 0) output(found.pushed, -1);
        found.pushed = [...found.bag.members.values()].flatMap(({ items, count }) => Array(count).fill(items[0]));
        if (found.pushed.length > 0) output(found.pushed, 1);
        else groups.delete(key);
      }
      changed.clear();
    },
  };
}
