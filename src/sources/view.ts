// A view as a relation: its query is bound again in each statement that reads it.
import { invalidInput, MortiseError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { bindQuery, sharer } from "../plan/bind/query.ts";
import { type BindContext, type BoundQuery, Scope } from "../plan/bind/scope.ts";
import type { Relation } from "../plan/relation.ts";
import { mysql, mysqlWithConcatPipes } from "../sql/dialect.ts";
import { parse } from "../sql/parse.ts";
import type { Query } from "../sql/syntax.ts";
import { type Table, type TableName, tableKey, type View } from "../storage/table.ts";

/** The views whose queries are being bound. Binding never waits, so these are all of one statement. */
const open = new Set<string>();

export function bindViewQuery(name: TableName, query: Query, context: BindContext): BoundQuery {
  const key = tableKey(name);
  if (open.has(key)) throw invalidInput(`The view '${name.name}' reads itself`);
  if (open.size >= limits.viewDepth) throw invalidInput(`Views nest more than ${limits.viewDepth} deep`);
  open.add(key);
  try {
    return bindQuery(query, new Scope(context));
  } finally {
    open.delete(key);
  }
}

export function viewRelation(table: Table, view: View): Relation {
  // However often a statement names the view, it is bound once.
  let reference: (() => BoundQuery) | undefined;
  return {
    name: table.name,
    columns: table.columns,
    estimatedRows: 0,
    expand(context) {
      reference ??= sharer(bindStored(table, view, context));
      return reference();
    },
    read() {
      throw invalidInput(`'${table.name}' is a view, which only FROM can name`);
    },
  };
}

/** A view keeps the columns that it was created with, whatever a `*` in it would now give. */
function bindStored(table: Table, view: View, context: BindContext): BoundQuery {
  try {
    const dialect = view.pipesConcatenate ? mysqlWithConcatPipes : mysql;
    const query = parse(view.sql, dialect).statement as Query;
    const { plan, columns: found } = bindViewQuery(table, query, { ...context, dialect, database: view.database });
    const unused = new Set(found);
    const columns = table.columns.map(({ name }, place) => {
      const output = [...unused].find((each) => each.name === view.outputs[place]);
      if (!output) throw invalidInput(`Column '${view.outputs[place]}' is gone`);
      unused.delete(output);
      return { name, column: output.column };
    });
    return { plan, columns };
  } catch (error) {
    if (!(error instanceof MortiseError) || open.size > 0) throw error;
    throw invalidInput(`The view '${table.name}' cannot be read: ${error.reason}`);
  }
}
