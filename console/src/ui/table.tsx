import type { ReactNode } from "react";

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

/** For one page of a list. */
export function Table<Item>({ items, columns, none, keyOf, isCurrent }: TableProps<Item>): ReactNode {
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
