// Tables and segments as rows of the catalog, and the current version of them all in memory.
import { groupBy } from "../base/collections.ts";
import { invalidInput } from "../base/errors.ts";
import { commonType, type SqlType, typeName } from "../plan/types.ts";
import type { Database } from "./database.ts";
import {
  type DeleteFile,
  type Field,
  inScanOrder,
  type Segment,
  type SegmentFile,
  type StoredColumn,
  type Table,
  type TableName,
  tableKey,
} from "./table.ts";

/** A durable file that no table refers to yet. Its fields are in the order of the change's columns. */
export interface NewSegment extends SegmentFile {
  readonly fields: readonly (Field | undefined)[];
}

export interface Change extends TableName {
  /** The columns of the new segments. They join the table's by name, or take their place if `replacesAll`. */
  readonly columns: readonly { readonly name: string; readonly type: SqlType }[];
  readonly replacesAll: boolean;
  readonly added: readonly NewSegment[];
  readonly removed: readonly Segment[];
  readonly deletes: ReadonlyMap<Segment, DeleteFile>;
  readonly properties?: Table["properties"];
}

export class TableCatalog {
  /** A commit replaces the map, so whoever holds it has one version of every table. */
  tables: ReadonlyMap<string, Table>;
  version: number;

  constructor(private readonly database: Database) {
    database.run("DELETE FROM segments WHERE removed IS NOT NULL");
    this.version = database.current("version");
    this.tables = new Map(this.load().map((table) => [tableKey(table), table]));
  }

  /** Commits a change and whatever `alongside` writes, together. Gives the segments that are no longer the table's. */
  commit(change: Change, alongside?: () => void): readonly Segment[] {
    const before = this.tables.get(tableKey(change));
    const removed = change.replacesAll ? (before?.segments ?? []) : change.removed;
    const [table, version] = this.database.transaction(() => {
      const version = this.database.next("version");
      const id = before?.id ?? this.database.next("table");
      const columns = this.mergeColumns(change.replacesAll ? [] : (before?.columns ?? []), change.columns);
      const properties = change.properties ?? before?.properties ?? {};
      const { schema, name } = change;
      const row = [id, schema, name, JSON.stringify(columns), JSON.stringify(properties)];
      this.database.run("INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", ...row);
      this.retire(removed, version);
      const gone = new Set(removed);
      const remaining = (before?.segments ?? [])
        .filter((segment) => !gone.has(segment))
        .map((segment) => this.addDeleteFile(segment, change.deletes.get(segment), version));
      const idOf = new Map(columns.map((column) => [column.name, column.id]));
      const columnIds = change.columns.map((column) => idOf.get(column.name) as number);
      const added = change.added.map((segment) => this.addSegment(segment, id, columnIds, version));
      alongside?.();
      return [{ id, schema, name, columns, properties, segments: inScanOrder([...remaining, ...added]) }, version];
    });
    this.tables = new Map(this.tables).set(tableKey(table), table);
    this.version = version;
    return removed;
  }

  drop(table: Table): void {
    this.version = this.database.transaction(() => {
      const version = this.database.next("version");
      this.database.run("DELETE FROM tables WHERE id = ?", table.id);
      this.retire(table.segments, version);
      return version;
    });
    this.tables = new Map([...this.tables].filter(([, other]) => other !== table));
  }

  /** Forgets the segments that were removed up to `version`, once their files are gone. */
  forgetRemoved(version: number): void {
    this.database.run("DELETE FROM segments WHERE removed <= ?", version);
  }

  private retire(segments: readonly Segment[], version: number): void {
    for (const { id } of segments) this.database.run("UPDATE segments SET removed = ? WHERE id = ?", version, id);
  }

  /** A column that arrives with another type widens to one that holds both. Segments keep what they were given. */
  private mergeColumns(existing: readonly StoredColumn[], arriving: Change["columns"]): StoredColumn[] {
    const columns = new Map(existing.map((column) => [column.name, column]));
    for (const { name, type } of arriving) {
      const known = columns.get(name);
      const merged = known ? commonType(known.type, type) : type;
      if (!merged) {
        throw invalidInput(
          `Column '${name}' is ${typeName(known?.type ?? type)} in the table, which cannot hold ${typeName(type)}`,
        );
      }
      columns.set(name, { id: known?.id ?? this.database.next("column"), name, type: merged });
    }
    return [...columns.values()];
  }

  private addSegment(segment: NewSegment, tableId: number, columnIds: readonly number[], version: number): Segment {
    const id = this.database.next("segment");
    const fields = Object.fromEntries(
      segment.fields.flatMap((field, index) => (field ? [[columnIds[index], field]] : [])),
    );
    const content = { ...segment, fields };
    this.database.run("INSERT INTO segments VALUES (?, ?, ?, NULL, ?)", id, tableId, version, JSON.stringify(content));
    return { ...content, id, added: version, deletes: [] };
  }

  private addDeleteFile(segment: Segment, file: DeleteFile | undefined, version: number): Segment {
    if (!file) return segment;
    this.database.run("INSERT INTO delete_files VALUES (?, ?, ?, ?)", file.key, segment.id, version, file.rows);
    return { ...segment, deletes: [...segment.deletes, file] };
  }

  private load(): Table[] {
    const { database } = this;
    const deleteRows = database.all<DeleteFile & { segment_id: number }>("SELECT * FROM delete_files ORDER BY added");
    const deletes = groupBy(deleteRows, (row) => row.segment_id);
    const segmentRows = database.all<{ id: number; table_id: number; added: number; content: string }>(
      "SELECT * FROM segments",
    );
    const segments = groupBy(segmentRows, (row) => row.table_id);
    return database
      .all<TableName & { id: number; columns: string; properties: string }>("SELECT * FROM tables")
      .map((row) => ({
        ...row,
        columns: JSON.parse(row.columns),
        properties: JSON.parse(row.properties),
        segments: inScanOrder(
          (segments.get(row.id) ?? []).map(({ id, added, content }) => ({
            ...JSON.parse(content),
            id,
            added,
            deletes: deletes.get(id) ?? [],
          })),
        ),
      }));
  }
}
