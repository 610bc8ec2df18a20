// The rows of a source, transform or dimension, with attributes beside them.
import { invalidInput, present } from "../base/errors.ts";
import type { OutputColumn } from "./answers.ts";
import { attributeOf, findAttribute } from "./model/attributes.ts";
import { distinctByName, type Nodes, type TableNode } from "./model/model.ts";
import { hasNoMetric, keyOf, type MetricRequest, orderOf, readFilter } from "./request.ts";
import { selectionOf } from "./routing/candidate.ts";
import { outputNames } from "./sql/columns.ts";
import { endingText } from "./sql/compile.ts";
import { placeText, statementOf, whereText } from "./sql/definitions.ts";
import { named } from "./sql/scan.ts";

export function nodeRows(
  node: TableNode,
  request: MetricRequest,
  nodes: Nodes,
): { sql: string; columns: OutputColumn[] } {
  const { dimensions = [], filters = [], orderby = [], limit } = request;
  const own = [...node.columns.values()].map((column) => attributeOf(node, column));
  const attributes = distinctByName([...own, ...dimensions.map((name) => findAttribute(nodes, name))]);
  const tests = filters.flatMap((filter) => readFilter(filter, nodes));
  if (!tests.every(hasNoMetric)) throw invalidInput(`The rows of '${node.name}' cannot be filtered by a metric`);
  const selection = selectionOf(node, attributes, tests);
  if (selection.obstacles.length > 0) throw invalidInput(selection.obstacles.map(({ reason }) => reason).join("; "));
  const keys = attributes.map(keyOf);
  const names = outputNames(keys, []);
  const columns = attributes.map(({ name, column }, place): OutputColumn => {
    return {
      name: present(names[place]),
      type: column.type,
      meaning: name,
      role: place < own.length ? "column" : "dimension",
    };
  });
  const items = columns.map(({ name, meaning }) => named(placeText(present(selection.places.get(meaning))), name));
  const order = orderby.map((item) => orderOf(item, { keys, metrics: [] }, nodes));
  const sql = statementOf(
    (definitions) =>
      `SELECT ${items.join(", ")}\nFROM ${definitions.table(node)} t0${definitions.joins(selection.joins)}${whereText(selection)}${endingText({ order, limit })}`,
  );
  return { sql, columns };
}
