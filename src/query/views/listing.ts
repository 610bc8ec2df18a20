// What SHOW tells of materialized views.
import { sumOf } from "../../base/collections.ts";
import { type Moment, whyStale } from "../../storage/freshness.ts";
import { liveRows } from "../../storage/table.ts";
import { type Listing, listing } from "../show.ts";
import { definitionOf } from "./definition.ts";
import type { MaterializedViews } from "./views.ts";

const iso = (millis: number | undefined): string | null =>
  millis === undefined ? null : new Date(millis).toISOString();

export function viewListing(database: string, moment: Moment, views: MaterializedViews): Listing {
  const items = [...moment.tables.values()]
    .filter(({ schema, materialized }) => materialized && schema === database)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((table) => ({ table, stale: whyStale(moment, table), task: views.lastTask(table) }));
  return listing(items, {
    name: ({ table }) => table.name,
    database_name: database,
    refresh_type: ({ table }) => (table.view?.upkeep?.isManual ? "MANUAL" : "ASYNC"),
    is_current: ({ stale }) => `${stale === undefined}`,
    stale_reason: ({ stale }) => stale,
    rows: ({ table }) => sumOf(table.segments, liveRows),
    inputs: ({ table }) =>
      Object.keys(table.materialized?.inputs ?? {})
        .map((input) => input.replace("/", "."))
        .sort()
        .join(", "),
    refreshed_time: ({ table }) => iso(table.materialized?.refreshed),
    expires_time: ({ table }) => iso(table.materialized?.expires),
    refreshed_mode: ({ table: { materialized } }) =>
      materialized?.refreshed && (materialized.isIncremental ? "INCREMENTAL" : "FULL"),
    task_id: ({ task }) => task?.id,
    last_refresh_state: ({ table, task }) => task?.state ?? (table.materialized?.refreshed ? "SUCCESS" : null),
    last_refresh_error_message: ({ task }) => task?.error?.message,
    text: ({ table }) => definitionOf(table),
  });
}
