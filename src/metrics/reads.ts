// The tables that a request may come to read. Search indexes and repo files must be opened before it is routed.
import type { Query } from "../sql/syntax.ts";
import type { TableName } from "../storage/table.ts";
import type { TableNode } from "./model/model.ts";
import type { Question } from "./request.ts";
import { candidateFor } from "./routing/candidate.ts";
import { reachOf, stemsOf } from "./routing/paths.ts";
import { nameText, tableText } from "./sql/print.ts";
import { readQuery } from "./sql/tree.ts";
import type { State } from "./state.ts";

export function readOf(table: TableName, columns: readonly string[] = []): Query {
  return readQuery(`SELECT ${["1", ...columns.map(nameText)]} FROM ${tableText(table)}`);
}

export function readsOfNodes(nodes: Iterable<TableNode>): Query[] {
  const all = new Set(nodes);
  for (const node of all) for (const below of node.reads) all.add(below);
  return [...all].flatMap(({ table, columns }) => (table ? readOf(table, [...columns.keys()]) : []));
}

export function readsOfQuestion(question: Question, state: State): Query[] {
  const candidates = question.bases.flatMap(({ sources }) => sources.map((source) => candidateFor(source, question)));
  const preaggs = candidates.flatMap(({ node }) => state.preaggsOf(node));
  const selections = [...candidates, ...candidates.flatMap(({ upstream }) => upstream), ...preaggs];
  const registered = preaggs.filter(({ definition }) => definition.tie);
  return [
    ...readsOfNodes(selections.flatMap(({ node, joins }) => [node, ...joins.map((join) => join.node)])),
    ...registered.map(({ table, grain, measures }) =>
      readOf(
        table,
        [...grain, ...measures.values()].map(({ column }) => column),
      ),
    ),
  ];
}

/** Under every node that links lead to from these. */
export function readsAround(nodes: readonly TableNode[]): Query[] {
  return readsOfNodes(
    nodes.flatMap((node) => [node, ...stemsOf(node)]).flatMap((node) => [...reachOf(node).steps.keys()]),
  );
}
