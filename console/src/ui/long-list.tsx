import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";

interface LongListProps<Item> {
  readonly label: string;
  readonly items: readonly Item[];
  readonly rowHeight?: number;
  children(item: Item): ReactNode;
}

/** Draws only the items that are in sight, and a few beyond them for the Tab key to reach. */
export function LongList<Item>({ label, items, rowHeight = 30, children }: LongListProps<Item>): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
  return (
    <div ref={scroller} className="long-list">
      <ul aria-label={label} style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => (
          <li key={index} ref={list.measureElement} data-index={index} style={{ top: start }}>
            {children(items[index] as Item)}
          </li>
        ))}
      </ul>
    </div>
  );
}
