// Cuts a lowered plan into parts that each read only a few segments, and whose rows together are the plan's.
import { memoized, sumOf } from "../../base/collections.ts";
import { outerColumns } from "../../plan/columns.ts";
import { call, integer, newColumn } from "../../plan/expr.ts";
import { primitive, typeOfFirst } from "../../plan/functions/entry.ts";
import { type Join, kept, type Plan, project, type Read, unionAll } from "../../plan/plan.ts";
import { parquetFields } from "../../plan/relation.ts";
import { nodesOf, subqueriesOf } from "../../plan/traverse.ts";

const SHIFTED = primitive("shifted", typeOfFirst, "CAST($0 AS $T) + $1");

/** These give the same rows each time. A limit or a window may choose otherwise among equals. */
const repeatable: ReadonlySet<Plan["kind"]> = new Set(["read", "values", "filter", "project", "join", "set", "unnest"]);

export const filesIn: (plan: Plan) => readonly string[] = memoized((plan: Plan) => {
  const files = [...nodesOf(plan)].flatMap((node) =>
    node.kind === "read" && node.source.kind === "parquet" ? node.source.files : [],
  );
  return [...new Set(files)];
});

/** It can run by itself, and its own expressions read no other rows. */
export function standsAlone(plan: Plan): boolean {
  return outerColumns(plan).size === 0 && subqueriesOf(plan).length === 0;
}

export class Cutter {
  /** A part reads up to `partBytes` of its table, or one segment, and up to `sideBytes` of what it is joined to. */
  constructor(
    private readonly sizeOf: (file: string) => number,
    private readonly partBytes: number,
    private readonly sideBytes: number,
  ) {}

  bytesOf(plan: Plan): number {
    return sumOf(filesIn(plan), this.sizeOf);
  }

  /** Each part has the plan's own columns. A join that adds columns or rows is taken in only if they will be `reduced`. */
  parts(plan: Plan, reduced: boolean): Plan[] | undefined {
    if (!standsAlone(plan)) return undefined;
    // A named query is computed once for all who read it, so no part may compute it again.
    if (this.bytesOf(plan) <= this.partBytes && [...nodesOf(plan)].every(({ kind }) => kind !== "shared"))
      return [plan];
    switch (plan.kind) {
      case "read":
        return this.readParts(plan);
      case "filter":
      case "project":
      case "unnest":
        return this.parts(plan.input, reduced)?.map((input) => ({ ...plan, input }));
      case "join":
        return this.joinParts(plan, reduced);
      case "set": {
        if (plan.operator !== "union all") return undefined;
        const cut = plan.branches.map(({ input, columns }) =>
          this.parts(input, reduced)?.map((input) => ({ input, columns })),
        );
        if (!cut.every((branches) => branches !== undefined)) return undefined;
        // Two parts of one branch have the same columns, so they stay apart.
        const sized = cut.flatMap((all) => all.map((branch) => ({ branch, isAlone: all.length > 1 })));
        const groups = this.packed(sized, ({ branch, isAlone }) => (isAlone ? Infinity : this.bytesOf(branch.input)));
        return groups.map((group) =>
          unionAll(
            plan.columns,
            group.map(({ branch }) => branch),
          ),
        );
      }
      default:
        return undefined;
    }
  }

  private readParts(read: Read): Plan[] {
    if (read.source.kind !== "parquet") return [read];
    let earlier = 0;
    return this.packed(read.source.files, this.sizeOf).map((files) => {
      const first = earlier;
      earlier += files.length;
      const source = { kind: "parquet", files } as const;
      const index = read.columns.find(({ field }) => field === parquetFields.fileIndex);
      if (!index) return { ...read, source };
      // The engine numbers the files of each read from 0.
      const own = newColumn(index.column.name, index.column.type);
      const others = read.columns.filter((each) => each !== index);
      return project({ ...read, source, columns: [...others, { ...index, column: own }] }, [
        ...others.map(({ column }) => kept(column)),
        { column: index.column, expr: call(SHIFTED, own, integer(first)) },
      ]);
    });
  }

  private joinParts(join: Join, reduced: boolean): Plan[] | undefined {
    const { type, left, right } = join;
    if (type === "full" || !(reduced || type === "semi" || type === "anti")) return undefined;
    const isSide = (plan: Plan): boolean =>
      this.bytesOf(plan) <= this.sideBytes && [...nodesOf(plan)].every(({ kind }) => repeatable.has(kind));
    if (type === "inner" && this.bytesOf(left) < this.bytesOf(right))
      return isSide(left) ? this.parts(right, reduced)?.map((part) => ({ ...join, right: part })) : undefined;
    return isSide(right) ? this.parts(left, reduced)?.map((part) => ({ ...join, left: part })) : undefined;
  }

  private packed<T>(items: readonly T[], bytesOf: (item: T) => number): T[][] {
    const groups: T[][] = [];
    let room = -1;
    for (const item of items) {
      if (bytesOf(item) > room) {
        groups.push([]);
        room = this.partBytes;
      }
      groups.at(-1)?.push(item);
      room -= bytesOf(item);
    }
    return groups;
  }
}
