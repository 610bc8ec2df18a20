// The syntax of the MySQL dialect's statements that define tables and change their rows.
import type { Span } from "../base/errors.ts";
import type { Expression, Name, Query, TableExpression, TypeName } from "./syntax.ts";

export type KeyKind = "DUPLICATE" | "PRIMARY" | "UNIQUE" | "AGGREGATE";
export type MergeFunction = "SUM" | "MIN" | "MAX" | "REPLACE" | "REPLACE_IF_NOT_NULL";

export interface ColumnClause {
  readonly name: string;
  readonly type: TypeName;
  readonly isKey: boolean;
  readonly merge?: MergeFunction;
  /** Absent if neither NULL nor NOT NULL is written. */
  readonly nullable?: boolean;
  readonly default?: { readonly text: string } | "now";
  readonly comment?: string;
  readonly at: Span;
}

export interface CreateTable {
  readonly kind: "create table";
  readonly table: Name;
  readonly ifNotExists: boolean;
  readonly source:
    | { readonly columns: readonly ColumnClause[] }
    | { readonly like: Name }
    | { readonly query: Query; readonly names?: readonly Name[] };
  /** A key inside the list of columns is MySQL's, which `refusesRepeats`. */
  readonly key?: { readonly kind: KeyKind; readonly columns: readonly Name[]; readonly refusesRepeats?: boolean };
  readonly comment?: string;
  /** The clauses that only place rows, as written, and the columns that they name. */
  readonly layout: { readonly clauses: readonly string[]; readonly columns: readonly Name[] };
}

export interface CreateView {
  readonly kind: "create view";
  readonly view: Name;
  readonly ifExists: "fail" | "skip" | "replace";
  readonly names?: readonly Name[];
  readonly query: Query;
  readonly sql: string;
}

export type Alteration =
  | { readonly kind: "rename" | "swap"; readonly other: Name }
  | { readonly kind: "add"; readonly columns: readonly ColumnClause[]; readonly place?: "first" | Name }
  | { readonly kind: "drop"; readonly column: Name }
  | { readonly kind: "rename column"; readonly column: Name; readonly to: string }
  | { readonly kind: "comment"; readonly text: string }
  | { readonly kind: "layout" };

/** A value to store, or the word DEFAULT. */
export type Cell = Expression | { readonly kind: "default"; readonly at: Span };

export interface Insert {
  readonly kind: "insert";
  readonly table: Name;
  readonly overwrites: boolean;
  readonly columns?: readonly Name[] | "by name";
  readonly source: Query | { readonly kind: "rows"; readonly rows: readonly { cells: readonly Cell[]; at: Span }[] };
}

/** The rows that an UPDATE or a DELETE is about. */
export interface Selection {
  readonly table: Name;
  readonly alias?: string;
  readonly others?: TableExpression;
  readonly where?: Expression;
}

export interface Update extends Selection {
  readonly kind: "update";
  readonly assignments: readonly { readonly column: Name; readonly value: Cell }[];
}

export type TableStatement =
  | CreateTable
  | CreateView
  | Insert
  | Update
  | (Selection & { readonly kind: "delete" })
  | { readonly kind: "create database"; readonly database: Name; readonly ifNotExists: boolean }
  | { readonly kind: "drop database"; readonly database: Name; readonly ifExists: boolean }
  | { readonly kind: "drop table" | "drop view"; readonly names: readonly Name[]; readonly ifExists: boolean }
  | { readonly kind: "alter table"; readonly table: Name; readonly alterations: readonly Alteration[] }
  | { readonly kind: "truncate"; readonly table: Name }
  | { readonly kind: "analyze"; readonly table: Name; readonly columns: readonly Name[] };
