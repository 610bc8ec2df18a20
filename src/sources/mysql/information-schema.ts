// information_schema, in MySQL's shape.
import type { Catalog, Relation } from "../../plan/relation.ts";
import { BIGINT, VARCHAR } from "../../plan/types.ts";
import { mysql } from "../../sql/dialect.ts";
import type { Snapshot } from "../../storage/storage.ts";
import { tableKey } from "../../storage/table.ts";
import { type SystemTable, systemSchema, systemTable } from "../schema.ts";
import {
  CHARACTER_SET,
  COLLATION,
  COLLATION_ID,
  type ColumnDescription,
  Descriptions,
  ENGINE,
  INFORMATION_SCHEMA,
  isInformationSchema,
  portableType,
  type TableDescription,
} from "./describe.ts";

type Columns<Item> = SystemTable<Item>["columns"];
type TableColumn = { table: TableDescription; column: ColumnDescription };

const CATALOG = "def";

function always(value: string | number | null): Columns<unknown>[string] {
  return [typeof value === "number" ? BIGINT : VARCHAR, () => value];
}

/** Columns that Mortise has nothing to put in. A name that ends in `#` is that of a number. */
function blank(names: string): Columns<unknown> {
  const column = (name: string): Columns<unknown>[string] => [name.endsWith("#") ? BIGINT : VARCHAR, () => null];
  return Object.fromEntries(names.split(/\s+/).map((name) => [name.replace("#", ""), column(name)]));
}

const empty = (names: string): ReturnType<typeof systemTable> =>
  systemTable({ items: () => [], columns: blank(names) });
const oneRow = (columns: Columns<unknown>): ReturnType<typeof systemTable> =>
  systemTable({ items: () => [0], columns });

function allTables(snapshot: Snapshot, catalog: Catalog): { table: TableDescription }[] {
  return new Descriptions(catalog, (name) => snapshot.tables.get(tableKey(name))).tables().map((table) => ({ table }));
}

function allColumns(snapshot: Snapshot, catalog: Catalog): TableColumn[] {
  return allTables(snapshot, catalog).flatMap(({ table }) => table.columns().map((column) => ({ table, column })));
}

function keyColumns(snapshot: Snapshot, catalog: Catalog): (TableColumn & { place: number })[] {
  return allTables(snapshot, catalog).flatMap(({ table }) =>
    table
      .columns()
      .filter(({ isPrimary }) => isPrimary)
      .map((column, index) => ({ table, column, place: index + 1 })),
  );
}

const ofTable: Columns<{ table: TableDescription }> = {
  TABLE_CATALOG: always(CATALOG),
  TABLE_SCHEMA: [VARCHAR, ({ table }) => table.schema],
  TABLE_NAME: [VARCHAR, ({ table }) => table.name],
};
const ofConstraint: Columns<{ table: TableDescription }> = {
  CONSTRAINT_CATALOG: always(CATALOG),
  CONSTRAINT_SCHEMA: [VARCHAR, ({ table }) => table.schema],
  CONSTRAINT_NAME: always("PRIMARY"),
  ...ofTable,
};

const dataType = ({ column }: TableColumn): string => portableType(column).replace(/\W.*/, "");
const isText = (item: TableColumn): boolean => /char|text/.test(dataType(item));
/** The numbers in the type's parentheses. */
const sizes = ({ column }: TableColumn): number[] => (portableType(column).match(/\d+/g) ?? []).map(Number);
const precisions: Readonly<Record<string, number>> = {
  tinyint: 3,
  smallint: 5,
  int: 10,
  bigint: 19,
  float: 12,
  double: 22,
};

const schema = systemSchema(INFORMATION_SCHEMA, {
  SCHEMATA: systemTable({
    items: (_, catalog) => catalog.schemas(),
    columns: {
      CATALOG_NAME: always(CATALOG),
      SCHEMA_NAME: [VARCHAR, (name) => name],
      DEFAULT_CHARACTER_SET_NAME: always(CHARACTER_SET),
      DEFAULT_COLLATION_NAME: always(COLLATION),
      SQL_PATH: always(null),
      DEFAULT_ENCRYPTION: always("NO"),
    },
  }),
  TABLES: systemTable({
    items: allTables,
    columns: {
      ...ofTable,
      TABLE_TYPE: [VARCHAR, ({ table }) => table.type],
      ENGINE: [VARCHAR, ({ table }) => (table.type === "BASE TABLE" ? ENGINE : null)],
      ...blank("VERSION# ROW_FORMAT"),
      TABLE_ROWS: [BIGINT, ({ table }) => table.rows],
      ...blank("AVG_ROW_LENGTH#"),
      DATA_LENGTH: [BIGINT, ({ table }) => table.bytes],
      ...blank("MAX_DATA_LENGTH# INDEX_LENGTH# DATA_FREE# AUTO_INCREMENT# CREATE_TIME UPDATE_TIME CHECK_TIME"),
      TABLE_COLLATION: always(COLLATION),
      CHECKSUM: always(null),
      CREATE_OPTIONS: always(""),
      TABLE_COMMENT: [VARCHAR, ({ table }) => table.comment],
    },
  }),
  COLUMNS: systemTable({
    items: allColumns,
    columns: {
      ...ofTable,
      COLUMN_NAME: [VARCHAR, ({ column }) => column.name],
      ORDINAL_POSITION: [BIGINT, ({ column }) => column.position],
      COLUMN_DEFAULT: [VARCHAR, ({ column }) => column.defaultText],
      IS_NULLABLE: [VARCHAR, ({ column }) => (column.notNull ? "NO" : "YES")],
      DATA_TYPE: [VARCHAR, dataType],
      CHARACTER_MAXIMUM_LENGTH: [BIGINT, (item) => (isText(item) ? sizes(item)[0] : null)],
      CHARACTER_OCTET_LENGTH: [BIGINT, (item) => (isText(item) ? sizes(item)[0] : null)],
      NUMERIC_PRECISION: [
        BIGINT,
        (item) => (dataType(item) === "decimal" ? sizes(item)[0] : precisions[dataType(item)]),
      ],
      NUMERIC_SCALE: [
        BIGINT,
        (item) => (dataType(item) === "decimal" ? sizes(item)[1] : /int/.test(dataType(item)) ? 0 : null),
      ],
      DATETIME_PRECISION: [BIGINT, ({ column }) => (column.type.kind === "timestamp" ? 6 : null)],
      CHARACTER_SET_NAME: [VARCHAR, (item) => (isText(item) ? CHARACTER_SET : null)],
      COLLATION_NAME: [VARCHAR, (item) => (isText(item) ? COLLATION : null)],
      COLUMN_TYPE: [VARCHAR, ({ column }) => portableType(column)],
      COLUMN_KEY: [VARCHAR, ({ column }) => (column.isPrimary ? "PRI" : "")],
      EXTRA: [VARCHAR, ({ column }) => column.merge ?? ""],
      PRIVILEGES: always("select,insert,update"),
      COLUMN_COMMENT: [VARCHAR, ({ column }) => column.comment ?? ""],
      GENERATION_EXPRESSION: always(""),
      ...blank("SRS_ID#"),
    },
  }),
  VIEWS: systemTable({
    items: (snapshot, catalog) => allTables(snapshot, catalog).filter(({ table }) => table.type === "VIEW"),
    columns: {
      ...ofTable,
      VIEW_DEFINITION: [VARCHAR, ({ table }) => table.stored?.view?.sql],
      CHECK_OPTION: always("NONE"),
      IS_UPDATABLE: always("NO"),
      ...blank("DEFINER SECURITY_TYPE"),
      CHARACTER_SET_CLIENT: always(CHARACTER_SET),
      COLLATION_CONNECTION: always(COLLATION),
    },
  }),
  STATISTICS: systemTable({
    items: keyColumns,
    columns: {
      ...ofTable,
      NON_UNIQUE: always(0),
      INDEX_SCHEMA: [VARCHAR, ({ table }) => table.schema],
      INDEX_NAME: always("PRIMARY"),
      SEQ_IN_INDEX: [BIGINT, ({ place }) => place],
      COLUMN_NAME: [VARCHAR, ({ column }) => column.name],
      ...blank("COLLATION CARDINALITY# SUB_PART# PACKED"),
      NULLABLE: [VARCHAR, ({ column }) => (column.notNull ? "" : "YES")],
      INDEX_TYPE: always(""),
      COMMENT: always(""),
      INDEX_COMMENT: always(""),
      IS_VISIBLE: always("YES"),
      EXPRESSION: always(null),
    },
  }),
  KEY_COLUMN_USAGE: systemTable({
    items: keyColumns,
    columns: {
      ...ofConstraint,
      COLUMN_NAME: [VARCHAR, ({ column }) => column.name],
      ORDINAL_POSITION: [BIGINT, ({ place }) => place],
      ...blank("POSITION_IN_UNIQUE_CONSTRAINT# REFERENCED_TABLE_SCHEMA REFERENCED_TABLE_NAME REFERENCED_COLUMN_NAME"),
    },
  }),
  TABLE_CONSTRAINTS: systemTable({
    items: (snapshot, catalog) => keyColumns(snapshot, catalog).filter(({ place }) => place === 1),
    columns: { ...ofConstraint, CONSTRAINT_TYPE: always("PRIMARY KEY"), ENFORCED: always("YES") },
  }),
  CHARACTER_SETS: oneRow({
    CHARACTER_SET_NAME: always(CHARACTER_SET),
    DEFAULT_COLLATE_NAME: always(COLLATION),
    DESCRIPTION: always("UTF-8 Unicode"),
    MAXLEN: always(4),
  }),
  COLLATIONS: oneRow({
    COLLATION_NAME: always(COLLATION),
    CHARACTER_SET_NAME: always(CHARACTER_SET),
    ID: always(COLLATION_ID),
    IS_DEFAULT: always("Yes"),
    IS_COMPILED: always("Yes"),
    SORTLEN: always(1),
    PAD_ATTRIBUTE: always("NO PAD"),
  }),
  ENGINES: oneRow({
    ENGINE: always(ENGINE),
    SUPPORT: always("DEFAULT"),
    COMMENT: always("Columns in Parquet segments"),
    TRANSACTIONS: always("NO"),
    XA: always("NO"),
    SAVEPOINTS: always("NO"),
  }),
  KEYWORDS: systemTable({
    items: () => [...mysql.reserved],
    columns: { WORD: [VARCHAR, (word) => word], RESERVED: always(1) },
  }),
  CHECK_CONSTRAINTS: empty("CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME CHECK_CLAUSE"),
  REFERENTIAL_CONSTRAINTS: empty(`CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME UNIQUE_CONSTRAINT_CATALOG
    UNIQUE_CONSTRAINT_SCHEMA UNIQUE_CONSTRAINT_NAME MATCH_OPTION UPDATE_RULE DELETE_RULE TABLE_NAME REFERENCED_TABLE_NAME`),
  ROUTINES: empty(`SPECIFIC_NAME ROUTINE_CATALOG ROUTINE_SCHEMA ROUTINE_NAME ROUTINE_TYPE DATA_TYPE DTD_IDENTIFIER
    ROUTINE_BODY ROUTINE_DEFINITION IS_DETERMINISTIC SQL_DATA_ACCESS SECURITY_TYPE CREATED LAST_ALTERED SQL_MODE
    ROUTINE_COMMENT DEFINER`),
  PARAMETERS: empty(`SPECIFIC_CATALOG SPECIFIC_SCHEMA SPECIFIC_NAME ORDINAL_POSITION# PARAMETER_MODE PARAMETER_NAME
    DATA_TYPE CHARACTER_MAXIMUM_LENGTH# CHARACTER_OCTET_LENGTH# NUMERIC_PRECISION# NUMERIC_SCALE# DATETIME_PRECISION#
    CHARACTER_SET_NAME COLLATION_NAME DTD_IDENTIFIER ROUTINE_TYPE`),
  TRIGGERS: empty(`TRIGGER_CATALOG TRIGGER_SCHEMA TRIGGER_NAME EVENT_MANIPULATION EVENT_OBJECT_CATALOG
    EVENT_OBJECT_SCHEMA EVENT_OBJECT_TABLE ACTION_ORDER# ACTION_STATEMENT ACTION_TIMING CREATED SQL_MODE DEFINER`),
  EVENTS: empty("EVENT_CATALOG EVENT_SCHEMA EVENT_NAME DEFINER EVENT_DEFINITION EVENT_TYPE STATUS EVENT_COMMENT"),
  PARTITIONS: empty(`TABLE_CATALOG TABLE_SCHEMA TABLE_NAME PARTITION_NAME SUBPARTITION_NAME PARTITION_ORDINAL_POSITION#
    SUBPARTITION_ORDINAL_POSITION# PARTITION_METHOD PARTITION_EXPRESSION PARTITION_DESCRIPTION TABLE_ROWS#`),
  TABLE_PRIVILEGES: empty("GRANTEE TABLE_CATALOG TABLE_SCHEMA TABLE_NAME PRIVILEGE_TYPE IS_GRANTABLE"),
  COLUMN_PRIVILEGES: empty("GRANTEE TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME PRIVILEGE_TYPE IS_GRANTABLE"),
});

/** The same catalog, with this schema in the place of Druid's. Its tables may be named in any letter case. */
export function mysqlCatalog(base: Catalog, snapshot: Snapshot): Catalog {
  const known = new Map<string, Relation | undefined>();
  const catalog: Catalog = {
    schemas: () =>
      base
        .schemas()
        .map((name) => (isInformationSchema(name) ? INFORMATION_SCHEMA : name))
        .sort(),
    tables: (name) => (isInformationSchema(name) ? schema.tables(snapshot).toSorted() : base.tables(name)),
    relation(schemaName, table) {
      if (!isInformationSchema(schemaName)) return base.relation(schemaName, table);
      const name = table.toUpperCase();
      if (!known.has(name)) known.set(name, schema.relation(name, snapshot, catalog));
      return known.get(name);
    },
  };
  return catalog;
}
