// An index as the planner sees it, and the first step of staging: filters go to the cluster, which counts their matches.
import { present } from "../../base/errors.ts";
import { queryOf } from "../../plan/bind/from.ts";
import {
  type Call,
  call,
  type Expr,
  mapArgs,
  newColumn,
  nullOf,
  type Primitive,
  someExpr,
  TRUE,
} from "../../plan/expr.ts";
import { primitive, textOf } from "../../plan/functions/entry.ts";
import { EQUAL, isNull, when } from "../../plan/functions/logic.ts";
import { filter, type Plan, type Scan } from "../../plan/plan.ts";
import type { Relation, RelationColumn } from "../../plan/relation.ts";
import { mapExprs, transform } from "../../plan/traverse.ts";
import { BOOLEAN } from "../../plan/types.ts";
import { anyOf, translatePredicate } from "./filters.ts";
import { type Field, type IndexTable, typeOf } from "./index-table.ts";
import type { Query } from "./snapshot.ts";
import type { Selection } from "./strategy.ts";

const tables = new WeakMap<Relation, IndexTable>();
const textTests = new WeakMap<Primitive, { relation: Relation; field: Field; clause: "match_phrase" | "term" }>();

export function indexRelation(table: IndexTable): Relation {
  const columnOf = (field: Field): RelationColumn => {
    const test = (clause: "match_phrase" | "term"): Primitive => {
      const fn = primitive(clause, BOOLEAN, () => present<string>(undefined));
      textTests.set(fn, { relation, field, clause });
      return fn;
    };
    return {
      name: field.name,
      type: typeOf(field),
      facts: { neverNull: field.proof?.present === table.documents },
      isImplicit: field.isImplicit,
      isJson: field.kind === "json",
      fullText: field.isAnalysed ? { phrase: test("match_phrase"), term: test("term") } : undefined,
    };
  };
  const columns: RelationColumn[] = [];
  const relation: Relation = {
    name: table.snapshot.name,
    columns,
    estimatedRows: table.documents,
    // To the optimizer each use is a table of its own. It would merge two scans, and so lose their filters.
    expand() {
      const use = { ...relation };
      tables.set(use, table);
      return queryOf(use);
    },
    read() {
      throw new Error("An index was not staged");
    },
  };
  tables.set(relation, table);
  for (const field of table.fields) columns.push(columnOf(field));
  return relation;
}

/** The plan with each scan of an index narrowed to a selection, and without the tests that this makes needless. */
export async function select(root: Plan): Promise<{ plan: Plan; selections: ReadonlyMap<Relation, Selection> }> {
  const found: { relation: { estimatedRows: number } & Relation; table: IndexTable; query: Query }[] = [];

  function narrowed(scan: Scan, table: IndexTable, predicate: Expr): Plan {
    const fields = new Map<Expr | undefined, Field | undefined>(
      scan.columns.map(({ column, index }) => [column, table.fields[index]]),
    );
    const { query, rest } = translatePredicate(predicate, {
      table,
      fieldOf: (expr) => fields.get(expr),
      textQuery({ fn, args: [subject, ...values] }) {
        const test = textTests.get(fn);
        if (!test || test.field !== fields.get(subject)) return undefined;
        return anyOf(values.map((value) => ({ [test.clause]: { [test.field.name]: textOf(value) } })));
      },
    });
    const relation = { ...scan.relation };
    found.push({ relation, table, query });
    return filter({ ...scan, relation }, rest);
  }

  const plan = transform(root, (node, descend) => {
    const [scan, predicate] = node.kind === "filter" ? [node.input, node.predicate] : [node, TRUE];
    const table = scan.kind === "scan" && tables.get(scan.relation);
    return descend(mapExprs(table ? narrowed(scan, table, predicate) : node, withoutTextTests));
  });
  const selections = new Map<Relation, Selection>();
  for (const { relation, table, query } of found) {
    relation.estimatedRows = "match_all" in query ? table.documents : await table.snapshot.count(query);
    selections.set(relation, { table, query, count: relation.estimatedRows });
  }
  return { plan, selections };
}

const isTextTest = (expr: Expr): expr is Call => expr.kind === "call" && textTests.has(expr.fn);

/** Only the cluster can analyse text. A test that stands away from its scan asks it for the values that pass. */
function withoutTextTests(expr: Expr): Expr {
  if (!someExpr(expr, isTextTest)) return expr;
  if (!isTextTest(expr)) return mapArgs(expr, withoutTextTests);
  const { relation, field } = present(textTests.get(expr.fn));
  const [subject, ...values] = expr.args as [Expr, ...Expr[]];
  const column = newColumn(field.name, subject.type);
  const index = present(tables.get(relation)).fields.indexOf(field);
  const plan = filter({ kind: "scan", relation, columns: [{ column, index }] }, call(expr.fn, column, ...values));
  const isAmong: Expr = { kind: "subquery", form: EQUAL, args: [subject], plan, results: [column], type: BOOLEAN };
  return when(isNull(subject), nullOf(BOOLEAN), isAmong);
}
