// INSERT, from VALUES or from a query.
import { invalidInput, located, type Span } from "../../base/errors.ts";
import { bindQuery } from "../../plan/bind/query.ts";
import type { BoundQuery } from "../../plan/bind/scope.ts";
import { callWith, integer, text } from "../../plan/expr.ts";
import { placeholders, primitive } from "../../plan/functions/entry.ts";
import { when } from "../../plan/functions/logic.ts";
import { computed, kept, project } from "../../plan/plan.ts";
import { nodesOf, outputOf } from "../../plan/traverse.ts";
import { BIGINT } from "../../plan/types.ts";
import type { Insert } from "../../sql/table-syntax.ts";
import type { Description, NewColumn } from "../../storage/catalog.ts";
import type { Edit } from "../../storage/edits.ts";
import type { Table } from "../../storage/table.ts";
import type { Execution } from "../execution.ts";
import { type Done, done } from "../outcome.ts";
import { converted, defaultOf, isRequired, required, wasLost } from "./convert.ts";
import { columnsNamed, fault, withTable } from "./names.ts";
import { bindRows } from "./values.ts";

const TOTAL = primitive("total", BIGINT, ({ args }) => `(${placeholders(0, args.length, " + ")})`);

interface Target {
  readonly before?: Table;
  readonly after: Description;
  /** The columns that the statement gives values for, in its order. */
  readonly listed: readonly NewColumn[];
  readonly overwrites: boolean;
  readonly at: Span;
}

export function insert({ table: node, columns, source, overwrites }: Insert, execution: Execution): Promise<Done> {
  return withTable(node, execution, async (table) => {
    const { scope } = await execution.resolve();
    const targetFor = (outputs: BoundQuery["columns"]): Target => {
      const names = columns === "by name" ? outputs.map(({ name }) => ({ parts: [name], at: node.at })) : columns;
      const listed = names ? columnsNamed(table.columns, names) : table.columns;
      const lacking = table.columns.find(
        (each) => !listed.includes(each) && isRequired(each) && !each.declared?.default,
      );
      if (lacking) {
        throw fault(
          "NullNotAllowed",
          `Column '${lacking.name}' is NOT NULL and has no default, so it needs a value`,
          node.at,
        );
      }
      return { before: table, after: table, listed, overwrites, at: node.at };
    };
    if (source.kind === "query") {
      const query = bindQuery(source, scope);
      return insertQuery(targetFor(query.columns), query, execution);
    }
    const target = targetFor([]);
    const rows = bindRows(source, table.columns, target.listed, scope);
    // Unless it reads a table, no rewrite would gain what it costs to look through a long list.
    const reads = [...nodesOf(rows.input)].some(({ kind }) => kind === "scan");
    const plan = reads ? (await execution.prepare(rows.input)).lowered : rows.input;
    return store(target, { plan, values: rows.columns }, execution);
  });
}

/** Values convert as CAST does, and those that become NULL are counted. The caller holds the table's turn. */
export async function insertQuery(target: Target, query: BoundQuery, execution: Execution): Promise<Done> {
  const { after, listed, at } = target;
  if (query.columns.length !== listed.length) {
    throw invalidInput(
      `The query needs a value for each of ${listed.length} columns, but has ${query.columns.length}`,
      at,
    );
  }
  const { scope } = await execution.pinned();
  const parts = after.columns.map((column) => {
    const source = query.columns[listed.indexOf(column)]?.column;
    const result = located(at, () => converted(source ?? defaultOf(column, scope), column, scope));
    return { column, source, result: computed(column.name, result) };
  });
  const losses = parts.flatMap(({ source, result }) =>
    source && source !== result.expr ? [when(wasLost(source, result.column), integer(1), integer(0))] : [],
  );
  const tally = losses.length > 0 ? computed("lost", callWith(TOTAL, losses)) : undefined;
  const items = parts.map(({ column, source, result }) => {
    const why = source
      ? when(wasLost(source, result.column), text("A value does not convert, and "), text("Column "))
      : text("");
    return computed(column.name, required(result.column, column, why));
  });
  const results = project(query.plan, [...outputOf(query.plan).map(kept), ...parts.map(({ result }) => result)]);
  const { lowered } = await execution.prepare(project(results, tally ? [...items, tally] : items));
  return store(target, { plan: lowered, values: items.map(({ column }) => column), tally: tally?.column }, execution);
}

async function store({ before, after, listed, overwrites }: Target, edit: Edit, execution: Execution): Promise<Done> {
  const { session } = await execution.pinned();
  // With a list of columns, a primary key that exists keeps its values in the others.
  const untouched = [...after.columns.entries()]
    .filter(([, column]) => after.declared?.kind === "PRIMARY" && !column.declared?.isKey && !listed.includes(column))
    .map(([place]) => place);
  const { rows, tally } = await execution.environment.storage.edits.apply(session, before, after, {
    ...edit,
    untouched,
    replaces: overwrites ? "all" : undefined,
  });
  if (tally === 0) return done(rows);
  const message = tally === 1 ? "1 value did not fit its column" : `${tally} values did not fit their columns`;
  execution.warn(`${message}, and became NULL`);
  return done(rows, `${tally} became NULL`);
}
