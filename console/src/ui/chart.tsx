// A result as a chart, whose axes are first guessed from the columns' types.
import * as Plot from "@observablehq/plot";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { groupBy, sumOf } from "../../../src/base/collections.ts";
import { isNumberColumn, type ResultColumn } from "../../../src/client/result.ts";
import { compact, exact } from "../lib/format.ts";
import { isTimeColumn, type Rows } from "../lib/rows.ts";
import { Select, Switch } from "./controls.tsx";
import { Empty } from "./notices.tsx";

/** Places among the columns; -1 is none. */
interface Axes {
  readonly mark: keyof typeof marks;
  readonly by: number;
  readonly value: number;
  readonly series: number;
}

interface Point {
  readonly by: string;
  readonly value: number;
  readonly series: string;
}

type Scale = "utc" | "linear" | "point";

const marks = { bar: "Bars", line: "Line", dot: "Dots" };
const COLOURS = ["#14a394", "#f59e0b", "#6380f5", "#e8618c", "#84b81e", "#a970e8", "#22b0e0", "#a1887f"];
const MOST_BARS = 48;
const MOST_POINTS = 10_000;
const BAR_HEIGHT = 34;

function guess({ columns, rows }: Rows): Axes {
  const value = columns.findLastIndex(isNumberColumn);
  const labels = columns.flatMap((column, index) => (isNumberColumn(column) ? [] : [index]));
  const time = columns.findIndex(isTimeColumn);
  const by = time >= 0 ? time : (labels[0] ?? (value > 0 ? 0 : -1));
  const distinct = (index: number): number => new Set(rows.map((row) => row[index])).size;
  const repeats = distinct(by) < rows.length;
  const series = labels.find((index) => repeats && index !== by && distinct(index) <= COLOURS.length) ?? -1;
  const isContinuous = labels.length === 0 && rows.length > MOST_BARS;
  return { mark: time >= 0 ? "line" : isContinuous ? "dot" : "bar", by, value, series };
}

function scaleOf(column: ResultColumn | undefined): Scale {
  return column && isTimeColumn(column) ? "utc" : column && isNumberColumn(column) ? "linear" : "point";
}

function placeOn(scale: Scale, label: string): Date | number | string {
  // A time without a zone is in UTC.
  if (scale === "utc") return new Date(label.includes(" ") ? `${label.replace(" ", "T")}Z` : label);
  return scale === "linear" ? Number(label) : label;
}

/** What fits in a chart, and a sentence for each thing that was left out or merged. */
function pointsOf({ columns, rows, isCut }: Rows, axes: Axes): { points: Point[]; series: string[]; notes: string[] } {
  const scale = scaleOf(columns[axes.by]);
  const hasPlace = (by: string): boolean =>
    axes.mark === "bar" || scale === "point" || Number.isFinite(+placeOn(scale, by));
  const all = rows.flatMap((row): Point[] => {
    const value = Number(row[axes.value] ?? Number.NaN);
    const label = (index: number): string => (index < 0 ? "" : (row[index] ?? "NULL"));
    return Number.isFinite(value) && hasPlace(label(axes.by))
      ? [{ by: label(axes.by), value, series: label(axes.series) }]
      : [];
  });
  const series = [...new Set(all.map((point) => point.series))].slice(0, COLOURS.length);
  const coloured = all.filter((point) => series.includes(point.series));
  const bars = axes.mark === "bar" ? [...groupBy(coloured, ({ by, series }) => `${by}\0${series}`).values()] : [];
  const shown = axes.mark === "bar" ? bars.slice(0, MOST_BARS).flat() : coloured.slice(0, MOST_POINTS);
  const summed = bars
    .slice(0, MOST_BARS)
    .map((bar) => ({ ...(bar[0] as Point), value: sumOf(bar, ({ value }) => value) }));
  const notes = [
    (shown.length < rows.length || isCut) && `Only ${exact(shown.length)} of the rows are drawn.`,
    all.length < rows.length && "NULL, NaN and infinity have no place on an axis.",
    axes.mark === "bar" && summed.length < shown.length && "Rows with the same label are added up.",
  ];
  return { points: axes.mark === "bar" ? summed : shown, series, notes: notes.flatMap((note) => note || []) };
}

function plotOf(
  points: readonly Point[],
  axes: Axes,
  columns: readonly ResultColumn[],
  height: number,
): Plot.PlotOptions {
  const [by, value] = [columns[axes.by], columns[axes.value]];
  const valueAxis = { label: value?.name, grid: true, tickFormat: compact, nice: true, ticks: 6 };
  const tip = {
    fill: "var(--surface)",
    stroke: "var(--line-strong)",
    format: { fill: false, stroke: false, fy: false },
  };
  if (axes.mark === "bar") {
    const labels = [...new Set(points.map((point) => point.by))];
    const longest = Math.min(28, Math.max(...labels.map(({ length }) => length)));
    const title = (point: Point): string => `${point.by} ${point.series}\n${point.value.toLocaleString("en-US")}`;
    return {
      height: Math.min(height, 70 + BAR_HEIGHT * points.length),
      marginLeft: 24 + 7 * longest,
      marginRight: 24,
      x: valueAxis,
      y: { axis: null, domain: [...new Set(points.map(({ series }) => series))], padding: 0.05 },
      fy: { domain: labels, label: null, padding: 0.25 },
      marks: [
        Plot.axisFy({ anchor: "left", lineWidth: 17, textOverflow: "ellipsis" }),
        Plot.barX(points, { x: "value", y: "series", fy: "by", fill: "series", r: 2, title, tip }),
      ],
    };
  }
  const type = scaleOf(by);
  const x = (point: Point): Date | number | string => placeOn(type, point.by);
  const dots = Plot.dot(points, { x, y: "value", fill: "series", r: 3, tip: axes.mark === "dot" && tip });
  const line = Plot.line(points, { x, y: "value", stroke: "series", strokeWidth: 2, sort: x, tip });
  return {
    height,
    marginLeft: 56,
    marginRight: 24,
    x: { type, label: by?.name ?? null },
    y: { ...valueAxis, zero: axes.mark === "line" },
    marks: axes.mark === "dot" ? [dots] : [line, points.length <= MOST_BARS ? dots : null],
  };
}

/** Give it a `key` that changes with the columns. */
export default function Chart({ data }: { data: Rows }): ReactNode {
  const { columns } = data;
  const [axes, setAxes] = useState(() => guess(data));
  const [drawn, setDrawn] = useState({ series: [] as string[], notes: [] as string[] });
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const { points, ...told } = pointsOf(data, axes);
    setDrawn(told);
    const observer = new ResizeObserver(() => {
      const plot = Plot.plot({
        ...plotOf(points, axes, data.columns, element.clientHeight),
        width: element.clientWidth,
        marginTop: 28,
        marginBottom: 42,
        color: { type: "categorical", domain: told.series, range: COLOURS },
      });
      // The content security policy would refuse it.
      plot.querySelector("style")?.remove();
      plot.setAttribute("aria-hidden", "true");
      element.replaceChildren(plot);
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [data, axes]);

  if (axes.value < 0 || data.rows.length === 0)
    return <Empty icon="chart" title="A chart needs rows with a column of numbers" />;
  const picker = (label: string, axis: "by" | "value" | "series"): ReactNode => {
    const offered = [...columns.entries()].filter(([, column]) => axis !== "value" || isNumberColumn(column));
    const options = Object.fromEntries(offered.map(([index, { name }]) => [index, name]));
    return (
      <Select
        label={label}
        value={String(axes[axis])}
        options={axis === "value" ? options : { ...options, "-1": "None" }}
        onChange={(index) => setAxes({ ...axes, [axis]: Number(index) })}
      />
    );
  };
  return (
    <div className="chart">
      <div className="toolbar wrap">
        <Switch
          label="Kind of chart"
          value={axes.mark}
          options={marks}
          onChange={(mark) => setAxes({ ...axes, mark })}
        />
        {picker("Show", "value")}
        {picker("by", "by")}
        {picker("split by", "series")}
      </div>
      <p className="legend">
        {axes.series >= 0 &&
          drawn.series.map((name, index) => (
            <span key={name}>
              <i style={{ background: COLOURS[index] }} />
              {name}
            </span>
          ))}
        {drawn.notes.join(" ")}
      </p>
      <div ref={frame} className="plot" role="img" aria-label={`Chart of ${columns[axes.value]?.name}`} />
    </div>
  );
}
