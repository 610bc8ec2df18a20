// The plan as a graph, with the reasons for it.
import { type ReactNode, useEffect, useState } from "react";
import optimizerManual from "../../../docs/optimizer.md?raw";
import type { PlanReport } from "../../../src/query/inspect/plan.ts";
import { compact, counted, duration, exact } from "../lib/format.ts";
import { useWork } from "../lib/work.ts";
import { Button, Switch } from "../ui/controls.tsx";
import { ask } from "../ui/dialog.tsx";
import { type Arrow, type Card, Graph } from "../ui/graph.tsx";
import { Bar, Empty, Facts, Failure, Scroller, Waiting } from "../ui/notices.tsx";
import { type Line, linesOfOperators, linesOfSteps, runsOf } from "./plan-cards.ts";
import { withLast } from "./session.ts";
import type { Script } from "./tabs.ts";

const CARD_WIDTH = 216;
const LINE_HEIGHT = 42;
const HALF_HEIGHT = 22;
const MOST_CARDS = 400;
const modes = { planned: "Planned", ran: "As it ran" };

/** The manual has a table row for each rule. */
const ruleNotes = new Map(
  Array.from(optimizerManual.matchAll(/^\| `([a-z-]+)` +\| (.*?\.)[ |]/gm), ([, rule, note]) => [
    rule,
    note?.replaceAll("`", ""),
  ]),
);

export default function Plan({ script, onError }: { script: Script; onError(error?: Error): void }): ReactNode {
  const [mode, setMode] = useState<keyof typeof modes>("planned");
  const { data, error, isStale } = useWork(JSON.stringify([script, mode]), (signal) =>
    withLast(script, signal, (session, last) => session.plan(last, mode === "ran")),
  );
  useEffect(() => {
    onError(isStale ? undefined : error);
    return () => onError(undefined);
  }, [error, isStale, onError]);
  const report = isStale ? undefined : data;
  const [chosen, setChosen] = useState<{ report: PlanReport; line: Line }>();
  const line = chosen?.report === report ? chosen?.line : undefined;
  return (
    <div className="split">
      <div className="column">
        {report && <Steps report={report} onChoose={(line) => setChosen({ report, line })} />}
        {isStale && (
          <Waiting>{mode === "ran" ? "Running the query again, to count rows and time" : "Planning"}</Waiting>
        )}
        {!isStale && error && <Failure error={error} />}
      </div>
      <Scroller label="About the plan" className="details">
        <Switch label="Kind of plan" value={mode} options={modes} onChange={setMode} />
        {line && <LineDetails line={line} />}
        {report && <Reasons report={report} />}
      </Scroller>
    </div>
  );
}

function Steps({ report, onChoose }: { report: PlanReport; onChoose(line: Line): void }): ReactNode {
  if (report.sparkProfile) {
    return (
      <Scroller label="As it ran on Spark">
        <pre className="text">{report.sparkProfile.join("\n")}</pre>
      </Scroller>
    );
  }
  const lines = report.profile ? linesOfOperators(report.profile.operators) : linesOfSteps(report.steps);
  if (lines.length === 0) return <Empty icon="check" title="The engine answered without running an operator" />;
  const runs = runsOf(lines);
  if (runs.length > MOST_CARDS)
    return <Empty icon="pipeline" title="This plan is too large to draw; EXPLAIN lists it" />;
  const slowest = lines.reduce((most, { ms = 0 }) => Math.max(most, ms), Number.MIN_VALUE);
  const at = (place: number | undefined): Line => lines[place ?? 0] as Line;
  const cards = runs.map((run): Card => {
    const { half, title } = at(run[0]);
    const isLabelled = half && title === "Join";
    const content = (
      <div className={`card steps ${half ?? ""}`}>
        {isLabelled && <header style={{ height: HALF_HEIGHT }}>{half === "hot" ? "Hot rows" : "Cold rows"}</header>}
        {run.map((place) => {
          const { title, detail, rows, estimatedRows = 0, ms } = at(place);
          return (
            <button
              key={place}
              type="button"
              style={{ height: LINE_HEIGHT }}
              title={detail}
              onClick={() => onChoose(at(place))}
            >
              <b>{title}</b>
              <span>
                {rows === undefined && "~"}
                {counted(rows ?? estimatedRows, "row", compact)}
              </span>
              <small>{detail}</small>
              {ms !== undefined && (
                <span>
                  <Bar share={ms / slowest} tone="hot" />
                  {duration(ms)}
                </span>
              )}
            </button>
          );
        })}
      </div>
    );
    return {
      id: `${run.at(-1)}`,
      width: CARD_WIDTH,
      height: run.length * LINE_HEIGHT + (isLabelled ? HALF_HEIGHT : 0) + 2,
      content,
    };
  });
  const arrows = runs.flatMap((run) =>
    at(run[0]).inputs.map((input): Arrow => ({ from: `${input}`, to: `${run.at(-1)}`, className: at(input).half })),
  );
  return <Graph label="Plan" cards={cards} arrows={arrows} />;
}

function LineDetails({ line: { title, detail, rows, estimatedRows, ms } }: { line: Line }): ReactNode {
  const shown = (value: number | undefined, format = exact): string | undefined =>
    value === undefined ? value : format(value);
  return (
    <>
      <h2>{title}</h2>
      {detail && <pre className="code">{detail}</pre>}
      <Facts facts={{ Rows: shown(rows), Estimated: shown(estimatedRows), Time: shown(ms, duration) }} />
    </>
  );
}

function Reasons({ report: { rules, stages, profile, engine, sql } }: { report: PlanReport }): ReactNode {
  return (
    <>
      {profile && (
        <p>
          {duration(profile.ms)} in all. The engine orders joins itself, and an operator's time is summed over its
          threads.
        </p>
      )}
      {stages.length > 0 && <h2>Fetched first</h2>}
      {stages.map(({ summary }) => (
        <p key={summary}>{summary}</p>
      ))}
      <h2>Rewrites</h2>
      {rules.length === 0 && <p>None applied.</p>}
      <ul className="rules">
        {rules.toReversed().map((rule) => (
          <li key={rule}>
            <code>{rule}</code>
            <small>{ruleNotes.get(rule)}</small>
          </li>
        ))}
      </ul>
      <h2>Engine</h2>
      <p>
        {engine.name === "spark" ? "Spark" : "The embedded one"}, because {engine.why}.
      </p>
      <Button
        onClick={() => ask({ title: "The SQL sent to the engine", text: "It is printed from the plan.", code: sql })}
      >
        Show the engine's SQL
      </Button>
    </>
  );
}
