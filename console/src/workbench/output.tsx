// What came of a tab's last run.
import { lazy, type ReactNode, useEffect, useState } from "react";
import { linkTo } from "../lib/address.ts";
import { useCatalog, userTables } from "../lib/catalog.ts";
import { tableSql } from "../lib/dialects.ts";
import { counted, duration, percent } from "../lib/format.ts";
import { Boundary } from "../ui/boundary.tsx";
import { Button, Switch } from "../ui/controls.tsx";
import { Bar, Empty, Failure, Scroller, Waiting } from "../ui/notices.tsx";
import { Downloads, RowsView } from "../ui/rows-view.tsx";
import { type Run, run as runScript } from "./runs.ts";
import { type Tab, updateTab } from "./tabs.ts";

const Plan = lazy(() => import("./plan.tsx"));
const panes = { rows: "Rows", chart: "Chart", plan: "Plan" };
export type OutputPane = keyof typeof panes;

interface OutputProps {
  readonly tab: Tab;
  readonly run: Run | undefined;
  readonly pane: OutputPane;
  onPane(pane: OutputPane): void;
  onPlanError(error: Error | undefined): void;
}

export function Output({ tab, run, pane, onPane, onPlanError }: OutputProps): ReactNode {
  if (!run) return <Welcome tab={tab} />;
  const { rows, whole, note, error, warnings = [], ms } = run;
  function body(): ReactNode {
    if (!run || ms === undefined) return run && <Progress run={run} />;
    if (pane === "plan") {
      return (
        <Boundary>
          <Plan key={run.started} script={run.script} onError={onPlanError} />
        </Boundary>
      );
    }
    if (error) return <Failure error={error} />;
    if (rows) return <RowsView data={rows} asChart={pane === "chart"} />;
    return note ? <Empty icon="check" title={note} /> : <Empty icon="play" title="Run the query to see its rows" />;
  }
  return (
    <section className="column output" aria-label="Output">
      <div className="toolbar ruled">
        <Switch look="tabs" label="Output" value={pane} options={panes} onChange={onPane} />
        <span className="muted push" role="status">
          {rows && `${rows.isCut ? "The first " : ""}${counted(rows.rows.length, "row")} in `}
          {(rows || note) && duration(ms ?? 0)}
          {rows?.isCut && ". A download has them all."}
        </span>
        {rows && whole && <Downloads data={rows} whole={whole} />}
      </div>
      {warnings.length > 0 && (
        <Scroller label="Warnings" className="warnings">
          {warnings.map((warning, place) => (
            <p key={place} className="warning">
              {warning}
            </p>
          ))}
        </Scroller>
      )}
      {body()}
    </section>
  );
}

function Progress({ run: { started, task } }: { run: Run }): ReactNode {
  const [now, setNow] = useState(performance.now());
  useEffect(() => {
    const ticker = setInterval(() => setNow(performance.now()), 100);
    return () => clearInterval(ticker);
  }, []);
  return (
    <Waiting>
      Running
      <span aria-hidden="true">{duration(Math.max(0, now - started))}</span>
      {task && (
        <>
          <Bar share={task.progress} />
          {percent(task.progress)}
          <a href={linkTo(["tasks", task.id])}>See the task</a>
        </>
      )}
    </Waiting>
  );
}

function Welcome({ tab }: { tab: Tab }): ReactNode {
  const schemas = useCatalog().data;
  if (!schemas) return null;
  const [first] = userTables(schemas);
  if (!first) {
    return (
      <Empty icon="table" title="This server has no tables yet" commands={["mortise load sales.csv", "mortise demo"]}>
        <p>
          <a href="#tables">Load a file</a> from this browser, or use a terminal. The demo starts a server of its own,
          with data in every view.
        </p>
      </Empty>
    );
  }
  const sql = `SELECT *\nFROM ${tableSql(first, tab.dialect, tab.dialect === "druid" ? undefined : "")}\nLIMIT 100`;
  function look(): void {
    updateTab(tab.id, { sql });
    void runScript({ ...tab, sql });
  }
  return (
    <Empty icon="terminal" title="Run a query">
      <p>Its rows, a chart and the plan appear here. Select part of the text to run only that.</p>
      {!tab.sql.trim() && <Button onClick={look}>Look at {first.name}</Button>}
    </Empty>
  );
}
