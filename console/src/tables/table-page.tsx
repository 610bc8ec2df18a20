// One table: its columns, its first rows and its segments.
import type { ReactNode } from "react";
import { mutate } from "swr";
import type { Page } from "../../../src/base/page.ts";
import type { Result } from "../../../src/client/result.ts";
import type { SegmentReport, TableReport } from "../../../src/query/inspect/tables.ts";
import type { TableName } from "../../../src/storage/table.ts";
import { amend, choiceIn, countIn } from "../lib/address.ts";
import { apiUrl, useGet } from "../lib/api.ts";
import { CATALOG_URL } from "../lib/catalog.ts";
import { tableSql } from "../lib/dialects.ts";
import { bytes, counted, exact, utcTime } from "../lib/format.ts";
import { hold } from "../lib/rows.ts";
import { useWork } from "../lib/work.ts";
import { Button, IconButton, Switch } from "../ui/controls.tsx";
import { attempt, confirm } from "../ui/dialog.tsx";
import { Grid } from "../ui/grid.tsx";
import { Badge, Bar, Loaded, Scroller } from "../ui/notices.tsx";
import { PagedTable } from "../ui/table.tsx";
import { openInWorkbench } from "../workbench/runs.ts";
import { withLast } from "../workbench/session.ts";
import { Columns } from "./columns.tsx";
import { LookupStatus } from "./lookup-status.tsx";

const PREVIEW_ROWS = 200;

const firstRows = (table: TableName, count: number): string =>
  `SELECT *\nFROM ${tableSql(table, "druid")}\nLIMIT ${count}`;

async function drop(table: TableReport): Promise<void> {
  const text = `Its ${counted(table.rows ?? 0, "row")} are deleted. This cannot be undone.`;
  if (!(await confirm({ title: `Drop ${table.name}?`, text, action: "Drop the table" }))) return;
  const script = { dialect: "mysql", sql: `DROP TABLE ${tableSql(table, "mysql", "")}` } as const;
  await attempt(async () => {
    await withLast(script, undefined, (session, statement) => session.run(statement));
    await mutate(CATALOG_URL);
    location.hash = "tables";
  });
}

export function TablePage({ table, query }: { table: TableName; query: URLSearchParams }): ReactNode {
  const fetched = useGet<TableReport>(apiUrl(["tables", table.schema, table.name]));
  const pane = choiceIn(query, "pane", ["columns", "preview", "segments"]);
  const offset = countIn(query, "offset");
  return (
    <Loaded from={fetched}>
      {(report) => {
        const { name, schema, kind, rows, segments, columns, sql, stale } = report;
        const summary = [
          schema,
          rows !== undefined && counted(rows, "row"),
          counted(columns.length, "column"),
          report.bytes !== undefined && bytes(report.bytes),
        ];
        const panes = {
          columns: "Columns",
          preview: "Preview",
          ...(segments !== undefined && { segments: "Segments" }),
        };
        return (
          <>
            <header className="heading">
              <div>
                <h2>
                  {name} <Badge>{kind}</Badge>
                </h2>
                <p>{summary.filter(Boolean).join(" · ")}</p>
              </div>
              <Button
                icon="terminal"
                onClick={() => openInWorkbench({ title: name, sql: firstRows(table, 100) }, true)}
              >
                Query
              </Button>
              {kind === "table" && <IconButton icon="trash" label={`Drop ${name}`} onClick={() => drop(report)} />}
            </header>
            {kind === "lookup" && <LookupStatus name={name} />}
            {stale && <p className="warning">{stale}, so queries compute this view until its next refresh.</p>}
            {sql && (
              <Scroller label="The view's query" className="definition">
                <pre className="code">{sql}</pre>
              </Scroller>
            )}
            <div className="toolbar ruled">
              <Switch
                look="tabs"
                label="About the table"
                value={pane}
                options={panes}
                onChange={(pane) => amend({ pane, offset: 0 })}
              />
            </div>
            {pane === "columns" && <Columns columns={columns} offset={offset} />}
            {pane === "preview" && <Preview table={table} />}
            {pane === "segments" && <Segments table={table} offset={offset} />}
          </>
        );
      }}
    </Loaded>
  );
}

function Preview({ table }: { table: TableName }): ReactNode {
  const sql = firstRows(table, PREVIEW_ROWS);
  const rows = useWork(sql, (signal) =>
    withLast({ sql, dialect: "druid" }, signal, async (session, last) => hold((await session.run(last)) as Result)),
  );
  return <Loaded from={rows}>{(data) => <Grid data={data} label="The first rows" />}</Loaded>;
}

function Segments({ table: { schema, name }, offset }: { table: TableName; offset: number }): ReactNode {
  const fetched = useGet<Page<SegmentReport>>(apiUrl(["tables", schema, name, "segments"], { offset }), {
    refreshInterval: 3000,
  });
  const largest = Math.max(1, ...(fetched.data?.items ?? []).map((segment) => segment.bytes));
  return (
    <Loaded from={fetched}>
      {(page) => (
        <PagedTable
          label="Segments"
          page={page}
          offset={offset}
          keyOf={({ id }) => id}
          none="The table has no rows."
          columns={[
            { title: "Segment", width: 100, cell: ({ id }) => id },
            {
              title: "Time span, UTC",
              cell: ({ interval }) =>
                interval ? `${utcTime(interval.start)} to ${utcTime(interval.end)}` : "All time",
            },
            { title: "Version", width: 90, isNumber: true, cell: ({ version }) => version },
            { title: "Rows", width: 130, isNumber: true, cell: ({ rows }) => exact(rows) },
            {
              title: "Size",
              width: 220,
              isNumber: true,
              cell: (segment) => (
                <span className="measure">
                  <Bar share={segment.bytes / largest} />
                  <span>{bytes(segment.bytes)}</span>
                </span>
              ),
            },
            {
              title: "State",
              width: 130,
              cell: ({ isSettled }) => (
                <Badge tone={isSettled ? "good" : "busy"}>{isSettled ? "Ready" : "Warming up"}</Badge>
              ),
            },
          ]}
        />
      )}
    </Loaded>
  );
}
