// What the reader of each format makes of one file.
import { MortiseError } from "../../base/errors.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Source } from "../../plan/relation.ts";
import type { SqlType } from "../../plan/types.ts";

export interface InputFile {
  /** What the user calls it: a file name, or a URI without its password. */
  readonly label: string;
  readonly path: string;
}

export interface InputColumn {
  readonly name: string;
  readonly type: SqlType;
}

/** Where a file keeps a column. */
export interface Field {
  readonly name: string;
  readonly type: SqlType;
  /** From the field's value to its column's. Fields whose other properties are equal convert alike. */
  convert(value: Expr): Conversion;
}

export interface Conversion {
  readonly value: Expr;
  /** True for a value that the column cannot take. */
  readonly isBad?: Expr;
  /** Finishes the sentence "This value ...". */
  readonly fault?: string;
}

export interface OpenedFile {
  readonly label: string;
  /** Reads this file alone. */
  readonly source: Exclude<Source, { kind: "table" }>;
  /** For each of the input's columns. */
  readonly fields: readonly Field[];
  readonly estimatedRows: number;
  /** Such as "line 7", for a row counted from 0. */
  placeOf(row: number): Promise<string>;
  /** Reads the whole file slowly, and throws at the first thing that the engine's reader would refuse. */
  check(engineMessage: string): Promise<void>;
}

export const BAD_ROW = "CannotParseExternalData";

export function badInput(label: string, place: string | undefined, fault: string): MortiseError {
  return new MortiseError("INVALID_INPUT", `${place ? `${label}, ${place}` : label}: ${fault}`, { code: BAD_ROW });
}

const LONGEST_EXCERPT = 200;

/** A value for a message. */
export function excerpt(value: string): string {
  const shown = value.slice(0, LONGEST_EXCERPT).replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1));
  return `'${shown}${value.length > LONGEST_EXCERPT ? "…" : ""}'`;
}
