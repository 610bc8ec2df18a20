// UPDATE, DELETE and TRUNCATE.
import { invalidInput, located, present } from "../../base/errors.ts";
import { bindCondition, bindExpression } from "../../plan/bind/expression.ts";
import { bindFrom, queryOf, tableOf } from "../../plan/bind/from.ts";
import type { Scope } from "../../plan/bind/scope.ts";
import { type Column, call, type Expr, integer, TRUE, text } from "../../plan/expr.ts";
import { ANY_VALUE, COUNT } from "../../plan/functions/aggregates.ts";
import { failure, GREATER, when } from "../../plan/functions/logic.ts";
import { aggregate, aggregateCall, computed, filter, join, kept, type Plan, project } from "../../plan/plan.ts";
import { BIGINT } from "../../plan/types.ts";
import type { Selection, TableStatement, Update } from "../../sql/table-syntax.ts";
import { type Table, uniqueKeyOf } from "../../storage/table.ts";
import type { Execution } from "../execution.ts";
import { type Done, done } from "../outcome.ts";
import { convertedOrFail, defaultOf, required } from "./convert.ts";
import { columnsNamed, withTable } from "./names.ts";

/** The rows that a statement is about, each as often as it joins the other tables. */
interface Selected {
  readonly plan: Plan;
  readonly scope: Scope;
  readonly columns: readonly Column[];
  readonly segment: Column;
  readonly position: Column;
}

async function select(node: Selection, table: Table, type: "inner" | "semi", execution: Execution): Promise<Selected> {
  const outer = (await execution.resolve()).scope;
  const all = queryOf(execution.environment.storage.edits.located(table));
  const own = tableOf(
    { ...all, columns: all.columns.slice(0, -2) },
    node.alias ? [node.alias] : [table.schema, table.name],
  );
  const others = node.others && bindFrom(node.others, outer);
  const scope = outer.inner([...own.fields, ...(others?.fields ?? [])]);
  const condition = node.where ? bindCondition(node.where, { scope, clause: "WHERE" }) : TRUE;
  const plan = others ? join(type, own.plan, others.plan, condition) : filter(own.plan, condition);
  const columns = all.columns.map(({ column }) => column);
  return { plan, scope, position: present(columns.pop()), segment: present(columns.pop()), columns };
}

/** Puts a row of `values` in the place of each selected one. With no values, the rows only go. */
async function replace(table: Table, selected: Selected, values: readonly Expr[], execution: Execution): Promise<Done> {
  const items = values.map((value) => computed("value", value));
  const [segment, position] = [computed("segment", selected.segment), computed("position", selected.position)];
  const { lowered } = await execution.prepare(project(selected.plan, [...items, segment, position]));
  const { session } = await execution.pinned();
  const { rows } = await execution.environment.storage.edits.apply(session, table, table, {
    plan: lowered,
    values: items.map(({ column }) => column),
    replaces: { segment: segment.column, position: position.column },
  });
  return done(rows);
}

export function deleteRows(statement: Selection, execution: Execution): Promise<Done> {
  return withTable(statement.table, execution, async (table) =>
    replace(table, await select(statement, table, "semi", execution), [], execution),
  );
}

export function update(statement: Update, execution: Execution): Promise<Done> {
  return withTable(statement.table, execution, async (table) => {
    const selected = await select(statement, table, "inner", execution);
    const { scope } = selected;
    const assigned = columnsNamed(
      table.columns,
      statement.assignments.map(({ column }) => column),
    );
    const values = table.columns.map((column, place) => {
      const assignment = statement.assignments[assigned.indexOf(column)];
      if (!assignment) return present(selected.columns[place]);
      const { value, column: name } = assignment;
      // A qualified name must be the table's own.
      if (name.parts.length > 1 && scope.resolve(name) !== selected.columns[place]) {
        throw invalidInput(`UPDATE can only set the columns of '${table.name}'`, name.at);
      }
      if (uniqueKeyOf(table).includes(column)) {
        throw invalidInput(
          `Column '${column.name}' is in the key, and cannot be updated; delete the row and insert another`,
          name.at,
        );
      }
      const given =
        value.kind === "default" ? defaultOf(column, scope) : bindExpression(value, { scope, clause: "SET" });
      return located(value.at, () =>
        required(convertedOrFail(given, column, scope, text("")), column, text("Column ")),
      );
    });
    if (!statement.others) return replace(table, selected, values, execution);
    const { segment, position } = selected;
    const count = aggregateCall(COUNT, []);
    const calls = values.map((value) => aggregateCall(ANY_VALUE, [value]));
    const ambiguous = failure("AmbiguousUpdate", text(`A row of '${table.name}' matches several rows of FROM`), BIGINT);
    const checked = computed("position", when(call(GREATER, count.column, integer(1)), ambiguous, position));
    const results = calls.map(({ column }) => column);
    const groups = aggregate(selected.plan, [kept(segment), kept(position)], [count, ...calls]);
    const plan = project(groups, [...results.map(kept), kept(segment), checked]);
    return replace(table, { ...selected, plan, position: checked.column }, results, execution);
  });
}

export function truncate({ table }: TableStatement & { kind: "truncate" }, execution: Execution): Promise<Done> {
  return withTable(table, execution, async (before) => {
    execution.environment.storage.writes.commit([{ before, after: before, removed: before.segments }]);
    return done();
  });
}
