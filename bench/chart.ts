// The figures as an SVG: a row for each workload, and a dot for each query, on a logarithmic scale.
import { groupBy } from "../src/base/collections.ts";
import type { Figure } from "./compare.ts";
import { geometricMean } from "./measure.ts";

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 20, 60, 40, 58];
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16];

const xOf = (ratio: number): string => {
  const place = Math.min(Math.max(Math.log2(ratio / 0.25) / (TICKS.length - 1), -0.02), 1.05);
  return (LEFT + 20 + place * (WIDTH - LEFT - RIGHT - 20)).toFixed(1);
};

export function chartOf(figures: readonly Figure[]): string {
  const workloads = [...groupBy(figures, ({ workload }) => workload)];
  const bottom = TOP + workloads.length * ROW;
  const grid = TICKS.map(
    (tick) =>
      `<path d="M${xOf(tick)} ${TOP}V${bottom}" stroke="${tick === 1 ? "#777" : "#e2e2e2"}"/>` +
      `<text x="${xOf(tick)}" y="${bottom + 16}" text-anchor="middle">${tick}x</text>`,
  );
  const rows = workloads.flatMap(([title, queries], place) => {
    const y = TOP + place * ROW + 38;
    const mean = geometricMean(queries.filter(({ withoutJoin }) => !withoutJoin).map(({ ratio }) => ratio));
    const dots = queries.map(
      ({ query, ratio }) =>
        `<circle cx="${xOf(ratio)}" cy="${y}" r="5" fill="${ratio < 1 ? "#c2410c" : "#1d4ed8"}" opacity=".55"><title>${query}</title></circle>`,
    );
    return [
      `<text x="${LEFT}" y="${y - 18}" font-weight="600" stroke="#fff" stroke-width="4" paint-order="stroke">${title}: ${mean.toFixed(2)}x</text>`,
      ...dots,
      `<path d="M${xOf(mean)} ${y - 11}v22" stroke="#111" stroke-width="2.5"/>`,
    ];
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13" fill="#222">
<title>Speed against the faster of DuckDB and ClickHouse</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="${LEFT}" y="22">Speed against the faster of DuckDB and ClickHouse. A dot is a query; a bar is the geometric mean.</text>
${[...grid, ...rows].join("\n")}
</svg>
`;
}
