// A table's columns, with the statistics that the planner goes by.
import type { ReactNode } from "react";
import type { ColumnReport } from "../../../src/query/inspect/tables.ts";
import { exact, percent, utcTime } from "../lib/format.ts";
import { Bar } from "../ui/notices.tsx";
import { PAGE_SIZE, PagedTable, type TableColumn } from "../ui/table.tsx";

const SHOWN_VALUES = 3;
const SLIGHT_SHARE = 0.01;
const DAY_MS = 86_400_000;

/** A bound that is not a safe integer has been moved outwards, from its 14th digit on. */
function boundOf(value: number): string {
  if (Number.isSafeInteger(value)) return exact(value);
  if (Math.abs(value) >= 1e12) return `~${value.toExponential(5)}`;
  return value.toLocaleString("en-US", { maximumSignificantDigits: 13 });
}

function rangeOf({ type, range }: ColumnReport): string {
  if (!range) return "";
  const shown = (value: number): string =>
    type === "TIMESTAMP"
      ? utcTime(Math.floor(value / 1e6) * 1000)
      : type === "DATE"
        ? utcTime(value * DAY_MS)
        : boundOf(value);
  // JSON has no infinity.
  const [min, max] = [range.min, range.max].map((value) => (value === null ? "…" : shown(value)));
  return min === max ? `${min}` : [min, max].map((end) => end?.replace(" ", "\u00a0")).join("\u00a0– ");
}

function CommonValues({ column: { common, unique } }: { column: ColumnReport }): ReactNode {
  if (unique) return <span className="muted">Every value is unique</span>;
  if (common[0] && common[0].share < SLIGHT_SHARE) return <span className="muted">None has 1% of the rows</span>;
  return common.slice(0, SHOWN_VALUES).map(({ value, share, isHot }) => (
    <div key={value} className="common">
      <code title={value}>{value || "''"}</code>
      <Bar share={share} tone={isHot ? "hot" : "busy"} />
      <span>{percent(share)}</span>
      {isHot && <small className="hot">hot</small>}
    </div>
  ));
}

const naming: TableColumn<ColumnReport>[] = [
  {
    title: "Column",
    cell: ({ name, type }) => (
      <span className="two-lines">
        <b>{name}</b>
        <small>{type.toLowerCase()}</small>
      </span>
    ),
  },
];

const statistics: TableColumn<ColumnReport>[] = [
  { title: "Distinct (est.)", width: 120, isNumber: true, cell: ({ distinct = 0 }) => exact(distinct) },
  { title: "NULL", width: 80, isNumber: true, cell: ({ nullShare = 0 }) => percent(nullShare) },
  { title: "Range", width: 200, cell: rangeOf },
  { title: "Most common values", width: 390, cell: (column) => <CommonValues column={column} /> },
];

export function Columns({ columns, offset }: { columns: readonly ColumnReport[]; offset: number }): ReactNode {
  const hasStatistics = columns.some(({ distinct }) => distinct !== undefined);
  return (
    <PagedTable
      label="Columns"
      page={{ total: columns.length, items: columns.slice(offset, offset + PAGE_SIZE) }}
      offset={offset}
      keyOf={({ name }) => name}
      columns={hasStatistics ? [...naming, ...statistics] : naming}
    />
  );
}
