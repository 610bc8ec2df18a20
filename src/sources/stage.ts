// Stages: work that fills a scratch file from a source before the engine runs the plan that reads it.

import { open } from "node:fs/promises";
import { MortiseError } from "../base/errors.ts";
import type { Stage } from "../engines/stage.ts";
import { type Column, call, callWith, type Expr, newColumn } from "../plan/expr.ts";
import { primitive, typeOfFirst } from "../plan/functions/entry.ts";
import { type Plan, project, type Read, type Scan } from "../plan/plan.ts";
import { type Relation, textField } from "../plan/relation.ts";
import { isNested, VARCHAR } from "../plan/types.ts";
import type { Script } from "../sql/syntax.ts";
import type { References } from "./references.ts";
import type { SchemaProvider } from "./schema.ts";

/** A plan, and the stages that must run, in this order, before it can. */
export interface Staged {
  readonly plan: Plan;
  readonly stages: readonly Stage[];
}

export interface StatementNeeds {
  readonly script: Script;
  readonly signal: AbortSignal;
  readonly references: References;
  warn(message: string): void;
}

/** What one statement holds of a source that the engine cannot read by itself. */
export interface OpenSource {
  readonly schemas: readonly SchemaProvider[];
  /** Replaces the scans of its own relations in an optimized plan. */
  stage(plan: Plan): Promise<Staged>;
  close(): Promise<void>;
}

export interface StagedSource {
  readonly schemas: readonly string[];
  /** Fetches what binding needs, and pins a snapshot. */
  open(needs: StatementNeeds): Promise<OpenSource>;
}

/** A stage fails with this code when it has learnt something that changes how the statement binds. */
export const BIND_AGAIN = "BindAgain";

/** Tries again for as long as stages learn something. There is only so much to learn. */
export function despiteSurprises<T>(attempt: () => Promise<T>): Promise<T> {
  return attempt().catch((error) => {
    if (error instanceof MortiseError && error.code === BIND_AGAIN) return despiteSurprises(attempt);
    throw error;
  });
}

/** A value as JSON holds it. A time is ISO 8601 text, and an integer may be text. */
export type Cell = null | boolean | number | string | readonly Cell[];
export type WriteRows = (rows: readonly (readonly Cell[])[]) => Promise<void>;

const FROM_TEXT = primitive("cast", typeOfFirst, "CAST($0 AS $T)");
const AS_JSON = primitive("json", VARCHAR, "CAST($0 AS JSON)");

/** A scratch file of rows, which a plan can scan before it is filled. */
export class StageFile {
  constructor(private readonly path: string) {}

  scan(name: string, columns: readonly Column[], estimatedRows: number): Scan {
    // The reader needs a key, even where only the number of rows matters.
    const keys = [...columns.map(({ type }) => isNested(type)), false].map((raw, place) => ({ name: `${place}`, raw }));
    const source = { kind: "json", layout: "lines", gzipped: false, files: [this.path], keys } as const;
    const relation: Relation = {
      name,
      columns,
      estimatedRows,
      read(wanted) {
        const fields = wanted.map(({ column, index }) => ({
          column: newColumn(column.name, VARCHAR),
          field: textField(index),
          typed: column,
        }));
        const read: Read = { kind: "read", source, columns: fields.map(({ column, field }) => ({ column, field })) };
        return project(
          read,
          fields.map(({ column, typed }) => ({ column: typed, expr: parsed(column, typed) })),
        );
      },
    };
    return { kind: "scan", relation, columns: columns.map((column, index) => ({ column, index })) };
  }

  /** `write` may be called again before an earlier call has finished. */
  async fill(produce: (write: WriteRows) => Promise<void>): Promise<void> {
    const file = await open(this.path, "w");
    let written = Promise.resolve();
    try {
      await produce((rows) => {
        const lines = rows.map(lineOf).join("");
        written = written.then(() => file.appendFile(lines));
        return written;
      });
    } finally {
      await written.finally(() => file.close());
    }
  }
}

function lineOf(row: readonly Cell[]): string {
  let line = "{";
  for (let place = 0; place < row.length; place++)
    line += `${place > 0 ? "," : ""}"${place}":${JSON.stringify(row[place])}`;
  return `${line}}\n`;
}

function parsed(text: Column, { type }: Column): Expr {
  return type.kind === "varchar" ? text : callWith(FROM_TEXT, [isNested(type) ? call(AS_JSON, text) : text], type);
}
