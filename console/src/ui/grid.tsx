// Rows as a spreadsheet shows them. Only the cells in sight exist, so the whole is one stop for the Tab key.
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useId, useMemo, useRef, useState } from "react";
import { isNumberColumn } from "../../../src/client/result.ts";
import type { Rows } from "../lib/rows.ts";
import { ask } from "./dialog.tsx";

const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 44;
const CHARACTER_WIDTH = 7.6;
const PADDING = 26;
const SAMPLED_ROWS = 100;
const MOST_CHARACTERS = 52;
const PAGE_ROWS = 15;

type Place = readonly [row: number, column: number];

const moves: Record<string, Place> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-PAGE_ROWS, 0],
  PageDown: [PAGE_ROWS, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

const within = (place: number, count: number): number => Math.max(0, Math.min(count - 1, place));
const widthOf = (characters: number): number => Math.ceil(characters * CHARACTER_WIDTH) + PADDING;

function widthsOf({ columns, rows }: Rows): number[] {
  const sample = [...rows.slice(0, SAMPLED_ROWS), ...rows.slice(-SAMPLED_ROWS)];
  return columns.map((column, index) => {
    // No number may be cut short.
    const measured = isNumberColumn(column) ? rows : sample;
    const longest = measured.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0);
    return widthOf(Math.min(MOST_CHARACTERS, Math.max(column.name.length, column.type.length, longest) + 2));
  });
}

/** Give it a `key` that changes with the columns. */
export function Grid({ data, label }: { data: Rows; label: string }): ReactNode {
  const { columns, rows } = data;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [[atRow, atColumn], setPlace] = useState<Place>([0, 0]);
  const widths = useMemo(() => widthsOf(data), [data]);
  const numeric = useMemo(() => columns.map(isNumberColumn), [columns]);
  const gutter = widthOf(String(rows.length).length);
  const getScrollElement = (): HTMLElement | null => scroller.current;
  const down = useVirtualizer({
    count: rows.length,
    getScrollElement,
    estimateSize: () => ROW_HEIGHT,
    paddingStart: HEAD_HEIGHT,
    scrollPaddingStart: HEAD_HEIGHT,
    overscan: 8,
  });
  const across = useVirtualizer({
    horizontal: true,
    count: columns.length,
    getScrollElement,
    estimateSize: (index) => widths[index] ?? 0,
    paddingStart: gutter,
    scrollPaddingStart: gutter,
    overscan: 2,
  });
  const [shownRows, shownColumns] = [down.getVirtualItems(), across.getVirtualItems()];
  const isInSight =
    shownRows.some(({ index }) => index === atRow) && shownColumns.some(({ index }) => index === atColumn);
  const value = rows[atRow]?.[atColumn];
  const showValue = (): void =>
    void ask({ title: columns[atColumn]?.name ?? "", text: `Row ${atRow + 1}`, code: value ?? "NULL" });

  function onKeyDown(event: KeyboardEvent): void {
    const move = moves[event.key];
    if (move) {
      const place = [within(atRow + move[0], rows.length), within(atColumn + move[1], columns.length)] as const;
      setPlace(place);
      down.scrollToIndex(place[0]);
      across.scrollToIndex(place[1]);
    } else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) showValue();
    else if (event.key === "c" && (event.ctrlKey || event.metaKey) && getSelection()?.isCollapsed)
      void navigator.clipboard?.writeText(value ?? "");
    else return;
    event.preventDefault();
  }

  return (
    <div
      ref={scroller}
      className="grid"
      role="grid"
      tabIndex={0}
      aria-label={label}
      aria-rowcount={rows.length + 1}
      aria-colcount={columns.length}
      aria-activedescendant={isInSight ? id : undefined}
      onKeyDown={onKeyDown}
    >
      <div role="rowgroup" style={{ height: down.getTotalSize(), width: across.getTotalSize() }}>
        <div role="row" aria-rowindex={1} className="grid-head" style={{ height: HEAD_HEIGHT }}>
          <span className="gutter" style={{ width: gutter }} aria-hidden="true" />
          {shownColumns.map(({ index, start, size }) => (
            <div
              key={index}
              role="columnheader"
              aria-colindex={index + 1}
              className={numeric[index] ? "number" : undefined}
              style={{ left: start, width: size }}
            >
              <b>{columns[index]?.name}</b>
              <small>{columns[index]?.type.toLowerCase()}</small>
            </div>
          ))}
        </div>
        {shownRows.map(({ index: row, start: top }) => (
          <div key={row} role="row" aria-rowindex={row + 2} style={{ top, height: ROW_HEIGHT }}>
            <span className="gutter" style={{ width: gutter }} aria-hidden="true">
              {row + 1}
            </span>
            {shownColumns.map(({ index, start, size }) => (
              <div
                key={index}
                id={row === atRow && index === atColumn ? id : undefined}
                role="gridcell"
                aria-colindex={index + 1}
                className={numeric[index] ? "number" : undefined}
                style={{ left: start, width: size }}
                onMouseDown={() => setPlace([row, index])}
                onDoubleClick={showValue}
              >
                {rows[row]?.[index]?.slice(0, 4 * MOST_CHARACTERS) ?? <i>NULL</i>}
              </div>
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}
