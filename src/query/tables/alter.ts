// ALTER TABLE. It changes the catalog alone: segments know their columns by id.
import { invalidInput, present, type Span } from "../../base/errors.ts";
import type { Name } from "../../sql/syntax.ts";
import type { Alteration, TableStatement } from "../../sql/table-syntax.ts";
import type { Change, Description, NewColumn } from "../../storage/catalog.ts";
import type { Table } from "../../storage/table.ts";
import type { Execution } from "../execution.ts";
import { type Done, done } from "../outcome.ts";
import { checkColumns, checkedDefault, declare, inTable } from "./declare.ts";
import { columnNamed, findTable, inTurn, nameTaken, writableName } from "./names.ts";

export function alterTable(
  { table, alterations }: TableStatement & { kind: "alter table" },
  execution: Execution,
): Promise<Done> {
  const { storage } = execution.environment;
  const own = writableName(table, execution);
  const [move, another] = alterations.filter((each) => "other" in each);
  if (another) throw invalidInput("ALTER TABLE takes one RENAME or SWAP", another.other.at);
  // A name without a database is in the table's own.
  const other: Name | undefined =
    move?.other.parts.length === 1 ? { ...move.other, parts: [own.schema, ...move.other.parts] } : move?.other;
  const target = other ? writableName(other, execution) : own;
  return inTurn([own, target], execution, async () => {
    const before = findTable(table, execution);
    let after: Description = before;
    for (const alteration of alterations) after = await altered(after, alteration, before, table.at, execution);
    const changes: Change[] = [{ before, after: { ...after, ...target } }];
    const rival = other && (move?.kind === "swap" ? findTable(other, execution) : storage.table(target));
    if (other && rival && (move?.kind === "rename" || rival === before)) throw nameTaken(rival, other.at);
    if (rival) changes.push({ before: rival, after: { ...rival, ...own } });
    storage.writes.commit(changes);
    return done();
  });
}

async function altered(
  table: Description,
  alteration: Alteration,
  stored: Table,
  at: Span,
  execution: Execution,
): Promise<Description> {
  if ("other" in alteration || alteration.kind === "layout") return table;
  const { declared, columns } = table;
  if (!declared) {
    throw invalidInput(
      `'${table.name}' takes its columns from its rows; CREATE TABLE ... AS SELECT makes a copy that can be altered`,
      at,
    );
  }
  switch (alteration.kind) {
    case "comment":
      return { ...table, declared: { ...declared, comment: alteration.text } };
    case "rename column": {
      const column = columnNamed(columns, alteration.column);
      const renamed = columns.with(columns.indexOf(column), { ...column, name: alteration.to });
      checkColumns(renamed, alteration.column.at);
      return { ...table, columns: renamed };
    }
    case "drop": {
      const column = columnNamed(columns, alteration.column);
      const isNeeded = column.declared?.isKey && declared.kind !== "DUPLICATE";
      if (isNeeded || columns.length === 1) {
        const why = isNeeded ? "is in the key" : "is the only one";
        throw invalidInput(`Column '${column.name}' ${why}, and cannot be dropped`, alteration.column.at);
      }
      return { ...table, columns: columns.filter((each) => each !== column) };
    }
    case "add": {
      const { place } = alteration;
      const index = !place ? columns.length : place === "first" ? 0 : columns.indexOf(columnNamed(columns, place)) + 1;
      const widened = columns.toSpliced(index, 0, ...(await addedColumns(alteration, stored, execution)));
      checkColumns(widened, present(alteration.columns.at(-1)).at);
      return { ...table, columns: widened };
    }
  }
}

/** A new key column holds one value in the old rows, so their keys still differ. */
async function addedColumns(
  { columns }: Alteration & { kind: "add" },
  table: Table,
  execution: Execution,
): Promise<NewColumn[]> {
  const { kind } = present(table.declared);
  const pinned = await execution.resolve();
  const added: NewColumn[] = [];
  for (const clause of columns) {
    const declared = declare(clause);
    const column = inTable(declared, kind, clause.isKey || (kind === "AGGREGATE" && !clause.merge));
    const fill = await checkedDefault(declared, pinned);
    if (column.declared?.notNull && fill === undefined && table.segments.length > 0) {
      throw invalidInput(
        `Column '${column.name}' is NOT NULL, so it needs a DEFAULT for the rows that exist`,
        clause.at,
      );
    }
    added.push({ ...column, fill });
  }
  return added;
}
