import type { SWRResponse } from "swr";
import type { SchemaListing, TableSummary } from "../../../src/query/inspect/tables.ts";
import type { IconName } from "../ui/icon.tsx";
import { apiUrl, useGet } from "./api.ts";

export const CATALOG_URL = apiUrl(["tables"]);

export const tableIcons: Record<TableSummary["kind"], IconName> = {
  table: "table",
  view: "eye",
  "materialized view": "cube",
  lookup: "key",
  index: "search",
  system: "info",
};

export function useCatalog(): SWRResponse<SchemaListing[], Error> {
  return useGet(CATALOG_URL);
}

export function userTables(schemas: readonly SchemaListing[]): TableSummary[] {
  return schemas.flatMap(({ tables }) => tables.filter(({ kind }) => kind !== "system"));
}

/** The tables whose names hold `search`, by schema, with the system's schemas last. */
export function matching(schemas: readonly SchemaListing[], search: string): SchemaListing[] {
  const isSystem = ({ tables }: SchemaListing): number => Number(tables[0]?.kind === "system");
  const wanted = search.trim().toLowerCase();
  return schemas
    .map((schema) => ({
      ...schema,
      tables: schema.tables.filter(({ name }) => `${schema.name}.${name}`.toLowerCase().includes(wanted)),
    }))
    .filter(({ tables, error }) => tables.length > 0 || error)
    .sort((a, b) => isSystem(a) - isSystem(b));
}
