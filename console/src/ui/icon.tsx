import type { ReactNode } from "react";

const ring = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M3.5 2.5h9a1.5 1.5 0 0 1 1.5 1.5v8a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 12V4a1.5 1.5 0 0 1 1.5-1.5z";

/** Strokes on a grid of 16. */
const paths = {
  alert: `${ring(8, 8, 6)}M8 5v3.5M8 11v.01`,
  chart: "M2.5 2.5v11h11M6 11V8M9 11V4.5M12 11V6.5",
  check: "M3 8.5l3.2 3.2L13 4.8",
  close: "M4 4l8 8M12 4l-8 8",
  cube: "M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.5 4.8L8 8l5.5-3.2M8 8v6.2",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10",
  eye: `M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8z${ring(8, 8, 1.8)}`,
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  folder: "M2 3.5h4l1.5 2H14v7.5H2z",
  info: `${ring(8, 8, 6)}M8 7.5V11M8 5v.01`,
  join: `${ring(5.8, 8, 4)}${ring(10.2, 8, 4)}`,
  key: `${ring(5, 11, 2.7)}M7 9l6-6M11 5l2 2`,
  left: "M10 4L6 8l4 4",
  link: "M6.5 9.5l3-3M7 4.5l.8-.8a3.2 3.2 0 0 1 4.5 4.5l-.8.8M9 11.5l-.8.8a3.2 3.2 0 0 1-4.5-4.5l.8-.8",
  minus: "M3.5 8h9",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  pipeline: `${ring(3.5, 4, 1.7)}${ring(3.5, 12, 1.7)}${ring(12.5, 8, 1.7)}M5.2 4C9 4 7 8 10.8 8M5.2 12C9 12 7 8 10.8 8`,
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M8 3.5v9M3.5 8h9",
  pulse: "M1.5 8h3l2-5 3 10 2-5h3",
  repo: "M3 4c0-2.4 10-2.4 10 0S3 6.4 3 4v8c0 2.4 10 2.4 10 0V4M3 8c0 2.4 10 2.4 10 0",
  right: "M6 4l4 4-4 4",
  search: `${ring(7, 7, 4.5)}M10.4 10.4L14 14`,
  stop: "M4 4h8v8H4z",
  sum: "M12 5V3H4l4.5 5L4 13h8v-2",
  sun: `${ring(8, 8, 2.8)}M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7`,
  table: `${FRAME}M2 6.2h12M6.2 6.2v7.3`,
  tag: "M2.5 2.5h5L14 9l-5 5-6.5-6.5zM5.5 5.5v.01",
  terminal: `${FRAME}M5 6l2 2-2 2M8.8 10H11`,
  trash: "M2.8 4.5h10.4M6 4.5v-2h4v2M4.2 4.5l.6 9h6.4l.6-9",
  upload: "M8 11V3M4.8 6L8 2.8 11.2 6M3 13.5h10",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
