// A result as a grid or a chart, and the buttons that save it.
import { lazy, type ReactNode, useState } from "react";
import type { Result } from "../../../src/client/result.ts";
import { asResult, type FileFormat, type Rows, save } from "../lib/rows.ts";
import { Boundary } from "./boundary.tsx";
import { Button } from "./controls.tsx";
import { attempt } from "./dialog.tsx";
import { Grid } from "./grid.tsx";

const Chart = lazy(() => import("./chart.tsx"));

export function RowsView({ data, asChart }: { data: Rows; asChart: boolean }): ReactNode {
  if (!asChart) return <Grid data={data} label="Result" />;
  return (
    <Boundary>
      <Chart data={data} />
    </Boundary>
  );
}

/** Hands a result to `take`, while whatever it streams from stays open. */
export type Source = (take: (result: Result) => Promise<void>) => Promise<void>;

/** A result that was cut is fetched again from `whole`, so that a file never lacks rows. */
export function Downloads({ data, whole }: { data: Rows; whole: Source }): ReactNode {
  const [isBusy, setBusy] = useState(false);
  async function download(format: FileFormat): Promise<void> {
    const take = (result: Result): Promise<void> => save(result, format);
    setBusy(true);
    await attempt(() => (data.isCut ? whole(take) : take(asResult(data))));
    setBusy(false);
  }
  return (["csv", "json"] as const).map((format) => (
    <Button
      key={format}
      tone="quiet"
      icon="download"
      aria-label={`Download ${format.toUpperCase()}`}
      disabled={isBusy}
      onClick={() => download(format)}
    >
      {format.toUpperCase()}
    </Button>
  ));
}
