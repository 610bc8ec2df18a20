import type { ReactNode } from "react";
import type { Page } from "../../../src/base/page.ts";
import { amend } from "../lib/address.ts";
import { exact } from "../lib/format.ts";
import { IconButton } from "./controls.tsx";
import { Scroller } from "./notices.tsx";

export interface TableColumn<Item> {
  readonly title: string;
  readonly isNumber?: boolean;
  /** In pixels. The columns without one share the rest. */
  readonly width?: number;
  cell(item: Item): ReactNode;
}

interface TableProps<Item> {
  readonly items: readonly Item[];
  readonly columns: readonly TableColumn<Item>[];
  /** Stands in for no items. */
  readonly none?: string;
  keyOf(item: Item): string | number;
  isCurrent?(item: Item): boolean;
}

interface PagedProps<Item> extends Omit<TableProps<Item>, "items"> {
  readonly label: string;
  readonly page: Page<Item>;
  readonly offset: number;
  /** The address's parameter that holds the offset. */
  readonly parameter?: string;
}

export const PAGE_SIZE = 100;

/** One page of a list, and the way to the others. */
export function PagedTable<Item>({ label, page, offset, parameter = "offset", ...rest }: PagedProps<Item>): ReactNode {
  const { total, items } = page;
  const end = Math.min(total, offset + PAGE_SIZE);
  const previous = Math.max(0, Math.min(offset, total) - PAGE_SIZE);
  const turnTo = (offset: number) => (): void => amend({ [parameter]: offset });
  return (
    <>
      <Scroller label={label}>
        <Table items={items} {...rest} />
      </Scroller>
      {(total > PAGE_SIZE || offset > 0) && (
        <div className="pager">
          {exact(Math.min(offset + 1, end))}–{exact(end)} of {exact(total)}
          <IconButton icon="left" label="Previous page" disabled={offset === 0} onClick={turnTo(previous)} />
          <IconButton icon="right" label="Next page" disabled={end === total} onClick={turnTo(end)} />
        </div>
      )}
    </>
  );
}

function Table<Item>({ items, columns, none, keyOf, isCurrent }: TableProps<Item>): ReactNode {
  if (items.length === 0) return <p className="none">{none}</p>;
  return (
    <table className="table">
      <thead>
        <tr>
          {columns.map(({ title, isNumber, width }) => (
            <th key={title} className={isNumber ? "number" : undefined} style={{ width }}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)} aria-current={isCurrent?.(item) || undefined}>
            {columns.map(({ title, isNumber, cell }) => (
              <td key={title} className={isNumber ? "number" : undefined}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
