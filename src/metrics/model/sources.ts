// A source's columns, as declared and as its table has them. They are settled at a push, and kept with the node.
import { MortiseError } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { bindType } from "../../plan/bind/type-names.ts";
import type { Catalog } from "../../plan/relation.ts";
import { NULL, type SqlType, typeName } from "../../plan/types.ts";
import { Cursor } from "../../sql/cursor.ts";
import { metricsSql } from "../../sql/metrics-dialect.ts";
import { parseTypeName } from "../../sql/parse-operand.ts";
import type { Faults } from "./faults.ts";
import { findColumn, type NodeColumn } from "./model.ts";
import type { SpecOf, TableSpec } from "./spec.ts";
import { typesAgree } from "./typing.ts";

/** A type that Mortise lacks, such as a map, is left open. */
function declaredType(written = ""): SqlType {
  try {
    return bindType(parseTypeName(new Cursor(written, metricsSql)), metricsSql);
  } catch (error) {
    if (error instanceof MortiseError) return NULL;
    throw error;
  }
}

export function byLowerName(columns: readonly NodeColumn[]): Map<string, NodeColumn> {
  return new Map(columns.map((column) => [column.name.toLowerCase(), column]));
}

/** The declared columns, as `actual` has them. */
export function checkDeclared(spec: TableSpec, actual: Parameters<typeof findColumn>[0], faults: Faults): NodeColumn[] {
  return spec.columns.map(({ name, type: written }, place) => {
    const type = declaredType(written);
    const column = faults.within(spec.name, `columns.${place}.name`, () => findColumn(actual, name));
    if (column && !typesAgree(type, column.type))
      faults.add(
        spec.name,
        `columns.${place}.type`,
        `'${name}' is declared ${written}, but is ${typeName(column.type)}`,
      );
    return { name, type: column?.type ?? type };
  });
}

export function columnsOfSource(spec: SpecOf<"source">, catalog: Catalog, faults: Faults): NodeColumn[] | undefined {
  const name = `${spec.schema}.${spec.table}`;
  const relation = catalog.relation(spec.schema, spec.table);
  if (relation) {
    const actual = relation.columns.filter((each) => !each.isImplicit).map(({ name, type }) => ({ name, type }));
    return spec.columns.length > 0 ? checkDeclared(spec, { name, columns: byLowerName(actual) }, faults) : actual;
  }
  const missing = catalog.schemas().includes(spec.schema)
    ? `There is no table '${name}'${suggestion(spec.table, catalog.tables(spec.schema))}`
    : `There is no schema '${spec.schema}'${suggestion(spec.schema, catalog.schemas())}`;
  // A model may come before its data, if it says what that will be.
  if (spec.columns.length === 0) return void faults.add(spec.name, "table", missing);
  faults.warn(spec.name, "table", missing);
  return spec.columns.map(({ name, type }) => ({ name, type: declaredType(type) }));
}
