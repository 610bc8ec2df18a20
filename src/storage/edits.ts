// Changes to single rows: INSERT under a key, UPDATE and DELETE. Old rows get delete files, and new ones a segment.
import { join } from "node:path";
import { MortiseError, present } from "../base/errors.ts";
import type { Scratch } from "../base/scratch.ts";
import { printQuery } from "../engines/duckdb/print-plan.ts";
import type { Session } from "../engines/duckdb/session.ts";
import { type ParquetFile, writeParquet } from "../engines/duckdb/write-parquet.ts";
import type { NamedColumn } from "../plan/bind/scope.ts";
import { type Column, newColumn } from "../plan/expr.ts";
import { COUNT, SUM } from "../plan/functions/aggregates.ts";
import { type AggregateCall, aggregate, aggregateCall, type Branch, kept, type Plan } from "../plan/plan.ts";
import { parquetFields, type Relation } from "../plan/relation.ts";
import { BIGINT } from "../plan/types.ts";
import type { Description, NewSegment } from "./catalog.ts";
import { type Arriving, dependsOnOldRows, mergedByKey, repeatedKey, replacedBy } from "./keyed.ts";
import { fitted, type ObjectStore } from "./object-store.ts";
import { type Places, readFiles } from "./read-segments.ts";
import { locatedRelation } from "./relation.ts";
import { type FieldStatistics, statisticsOfConstant } from "./statistics/gather.ts";
import type { Table } from "./table.ts";
import { fieldsFor, NO_REMOVAL, type SegmentWriter } from "./write-segments.ts";
import type { Writes } from "./writes.ts";

export interface Edit {
  /** Lowered. Of its rows with one key, the last wins. */
  readonly plan: Plan;
  /** A new row: a value of the right type for each of the table's columns. A DELETE has none. */
  readonly values: readonly Column[];
  /**
   * What goes: every row, the one that each of the plan's names, or those that a plan of their own names.
   * Otherwise, those with the key of a new one.
   */
  readonly replaces?: "all" | (Omit<Places, "plan"> & { readonly plan?: Plan });
  /** The places of the columns in which a key that exists keeps its value. */
  readonly untouched?: readonly number[];
  /** A number for the caller, to be summed over the plan's rows. */
  readonly tally?: Column;
  /** Runs inside the commit. It may throw to refuse. */
  onCommit?(rows: number): void;
}

export interface Edited {
  readonly rows: number;
  readonly tally: number;
}

export class Edits {
  constructor(
    private readonly writes: Writes,
    private readonly store: ObjectStore,
    private readonly writer: SegmentWriter,
    private readonly scratch: Scratch,
  ) {}

  /** The table's columns, and after them the two that `replaces` takes. */
  located(table: Table): Relation {
    return locatedRelation(table, this.store);
  }

  /** The caller holds the table's turn. Without `before` the table is created. If it throws, nothing has changed. */
  apply(session: Session, before: Table | undefined, after: Description, edit: Edit): Promise<Edited> {
    const { plan, values, replaces, tally } = edit;
    const places = typeof replaces === "object" ? replaces : undefined;
    const fields = fieldsFor(values);
    const { plan: named, ...position } = places ?? {};
    const extras = Object.entries<Column | undefined>({ ...(!named && position), tally }).flatMap(([name, column]) =>
      column ? [{ name, column }] : [],
    );
    const segments = before?.segments ?? [];
    return this.scratch.using(async (directory) => {
      // The plan runs once, so that every later step sees the same rows. Most often this file is the new segment.
      const [staged] = await writeParquet(session, plan, [...fields, ...extras], join(directory, "staged"));
      let removal = replaces === "all" ? { ...NO_REMOVAL, removed: segments } : NO_REMOVAL;
      let added: NewSegment[] = [];
      try {
        const sum = staged && tally ? await total(session, read(staged, extras), aggregateCall(SUM, [tally])) : 0;
        const gone = named ?? (staged && read(staged, extras));
        if (places && gone) removal = await this.writer.writeDeletes(session, segments, { ...places, plan: gone });
        // The rows that a key may meet.
        const old = replaces || segments.length === 0 || !isKeyed(after) ? undefined : before;
        if (staged && fields.length > 0) {
          const merged = !places && isKeyed(after) && (await this.mergeKeys(session, after, old, edit, staged));
          const known = merged ? undefined : constantStatistics(plan, fields);
          added = await this.writer.adopt(session, merged || [staged], fields, known);
        }
        const replaced = old && added[0] && !after.declared?.refusesRepeats && replacedBy(this.store, old, added[0]);
        if (replaced) removal = await this.writer.writeDeletes(session, segments, replaced);
        session.signal?.throwIfAborted();
        const rows = staged?.rows ?? 0;
        if (staged || named || replaces === "all")
          this.writes.commit([{ before, after, added, ...removal }], () => edit.onCommit?.(rows));
        return { rows, tally: sum };
      } catch (error) {
        await this.store.remove([...added, ...removal.files].map(({ key }) => key));
        throw error;
      }
    });
  }

  /** A file with one row for each key, unless the staged one is that already. */
  private async mergeKeys(
    session: Session,
    table: Description,
    old: Table | undefined,
    edit: Edit,
    staged: ParquetFile,
  ): Promise<ParquetFile[] | undefined> {
    const { values, untouched = [] } = edit;
    const order = newColumn("order", BIGINT);
    const plan = read(staged, [...fieldsFor(values), { name: parquetFields.position, column: order }]);
    const arriving = { plan, values, order, untouched };
    if (table.declared?.refusesRepeats) {
      const { input, columns } = repeatedKey(this.store, table, arriving, old);
      await refuseRepeated(session, { input: await fitted(this.store, session, input), columns });
      return undefined;
    }
    const earlier = dependsOnOldRows(table, arriving) ? old : undefined;
    if (!earlier && !(await repeatsKeys(session, table, arriving, staged.rows))) return undefined;
    const { input, columns } = mergedByKey(this.store, table, arriving, earlier);
    return writeParquet(session, await fitted(this.store, session, input), fieldsFor(columns), `${staged.path}-merged`);
  }
}

function isKeyed({ declared }: Description): boolean {
  return declared !== undefined && declared.kind !== "DUPLICATE";
}

/** Reading one row back would cost as much as writing it. */
function constantStatistics(plan: Plan, fields: readonly NamedColumn[]): FieldStatistics[] | undefined {
  if (plan.kind !== "values" || plan.rows.length !== 1) return undefined;
  const cells = fields.map(({ column }) => plan.rows[0]?.[plan.columns.indexOf(column)]);
  return cells.every((cell) => cell?.kind === "literal") ? cells.map(statisticsOfConstant) : undefined;
}

function read({ path }: ParquetFile, fields: readonly NamedColumn[]): Plan {
  return readFiles(
    [path],
    fields.map(({ name, column }) => ({ field: name, column })),
  );
}

async function total(session: Session, rows: Plan, call: AggregateCall): Promise<number> {
  const [row] = await session.rows<[bigint]>(printQuery(aggregate(rows, [], [call]), [call.column]));
  return Number(present(row)[0]);
}

async function refuseRepeated(session: Session, { input, columns }: Branch): Promise<void> {
  const [key] = await session.rows<string[]>(printQuery(input, columns));
  if (!key) return;
  const message = `Duplicate entry '${key.join("-").slice(0, 200)}' for key 'PRIMARY'`;
  throw new MortiseError("INVALID_INPUT", message, { code: "DuplicateKey" });
}

async function repeatsKeys(session: Session, table: Description, arriving: Arriving, rows: number): Promise<boolean> {
  if (rows === 1) return false;
  const key = arriving.values.filter((_, place) => table.columns[place]?.declared?.isKey);
  return (await total(session, aggregate(arriving.plan, key.map(kept)), aggregateCall(COUNT, []))) < rows;
}
