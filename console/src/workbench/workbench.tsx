import type { EditorView } from "@codemirror/view";
import { type ReactNode, type RefObject, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { type Address, amend } from "../lib/address.ts";
import { useCatalog } from "../lib/catalog.ts";
import { dialectTitles } from "../lib/dialects.ts";
import { Button, IconButton, named, Select, Switch } from "../ui/controls.tsx";
import { ask, confirm } from "../ui/dialog.tsx";
import { language } from "./completion.ts";
import { Editor, type Fault } from "./editor.tsx";
import { Output, type OutputPane } from "./output.tsx";
import { attach, cancel, explain, forget, openInWorkbench, type Run, run, runs } from "./runs.ts";
import { PlacedError } from "./session.ts";
import { Sidebar } from "./sidebar.tsx";
import { closeTab, openTab, pastRuns, type Tab, updateTab, workspace } from "./tabs.ts";
import "../styles/workbench.css";

const RUN_KEY = /Mac/.test(navigator.platform) ? "⌘ Enter" : "Ctrl Enter";

function attachTo(taskId: string): void {
  openInWorkbench({ title: `Task ${taskId.replace(/^query-/, "").slice(0, 8)}`, taskId });
}

export function Workbench({ address }: { address: Address }): ReactNode {
  const { tabs, active } = workspace.use();
  const tab = tabs.find(({ id }) => id === active) ?? (tabs[0] as Tab);
  const view = useRef<EditorView>(null);
  const linked = address.query.get("attach");
  useEffect(() => {
    if (!linked) return;
    amend({ attach: undefined });
    attachTo(linked);
  }, [linked]);
  function insert(text: string): void {
    view.current?.dispatch(view.current.state.replaceSelection(text));
    view.current?.focus();
  }
  return (
    <div className="split">
      <Sidebar tab={tab} onInsert={insert} />
      <div className="column">
        <TabStrip tabs={tabs} active={tab.id} />
        <Desk key={tab.id} tab={tab} view={view} />
      </div>
    </div>
  );
}

function TabStrip({ tabs, active }: { tabs: readonly Tab[]; active: string }): ReactNode {
  async function close({ id, title, sql }: Tab): Promise<void> {
    const isKept = !sql.trim() || pastRuns.get().some((past) => past.sql === sql);
    const question = {
      title: `Close ${title}?`,
      text: "Its text has not been run, so the history does not have it.",
      action: "Close it",
    };
    if (!isKept && !(await confirm(question))) return;
    forget(id);
    closeTab(id);
  }
  async function askForId(): Promise<void> {
    const text = "Follow a statement or an ingestion that another client started, and see its result.";
    const id = await ask({ title: "Attach to a statement", text, field: "Statement or task id", action: "Attach" });
    if (id) attachTo(id);
  }
  return (
    <div className="tab-strip">
      <ul aria-label="Queries">
        {tabs.map((tab) => (
          <li key={tab.id} aria-current={tab.id === active || undefined}>
            <button type="button" onClick={() => workspace.set((old) => ({ ...old, active: tab.id }))}>
              {tab.title}
            </button>
            <IconButton icon="close" label={`Close ${tab.title}`} onClick={() => close(tab)} />
          </li>
        ))}
      </ul>
      <IconButton icon="plus" label="New query" onClick={() => openTab()} />
      <span className="push" />
      <Button tone="quiet" icon="link" onClick={askForId}>
        Attach…
      </Button>
    </div>
  );
}

/** A place holds only for as long as the text that was run is unchanged. */
function faultOf(error: Error | undefined, last: Run | undefined, text: string): Fault | undefined {
  if (!(error instanceof PlacedError) || !last || !text.startsWith(last.script.sql, last.offset)) return undefined;
  return { from: last.offset + error.from, to: last.offset + error.to, message: error.reason };
}

function Desk({ tab, view }: { tab: Tab; view: RefObject<EditorView | null> }): ReactNode {
  const { id, dialect, database = "druid", taskId } = tab;
  const last = runs.use()[id];
  const isRunning = last !== undefined && last.ms === undefined;
  const [pane, setPane] = useState<OutputPane>("rows");
  const [planError, setPlanError] = useState<Error>();
  const schemas = useCatalog().data;
  const words = useMemo(() => language({ dialect, database, schemas }), [dialect, database, schemas]);

  function start(action: typeof explain): void {
    if (isRunning || !view.current) return;
    const { selection, doc } = view.current.state;
    const { from, to } = selection.main.empty ? { from: 0, to: doc.length } : selection.main;
    if (action === explain || pane === "plan") setPane(action === explain ? "plan" : "rows");
    action(tab, doc.sliceString(from, to), from);
  }
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog")) return;
    event.preventDefault();
    start(event.shiftKey ? explain : run);
  });
  const resume = useEffectEvent(() => void (taskId && !runs.get()[id] && attach(tab, taskId)));
  useEffect(() => {
    resume();
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  return (
    <>
      <Editor
        view={view}
        text={tab.sql}
        language={words}
        fault={faultOf(last?.error ?? planError, last, tab.sql)}
        onChange={(sql) => updateTab(id, { sql })}
      />
      <div className="toolbar run-bar">
        {isRunning ? (
          <Button tone="danger" icon="stop" onClick={() => cancel(last)}>
            Cancel
          </Button>
        ) : (
          <Button tone="primary" icon="play" aria-keyshortcuts="Control+Enter" onClick={() => start(run)}>
            Run <kbd>{RUN_KEY}</kbd>
          </Button>
        )}
        <Button
          icon="pipeline"
          disabled={isRunning}
          aria-keyshortcuts="Control+Shift+Enter"
          onClick={() => start(explain)}
        >
          Explain
        </Button>
        <span className="push" />
        {dialect === "mysql" && (
          <Select
            label="Database"
            value={database}
            options={named([database, ...(schemas ?? []).map(({ name }) => name)])}
            onChange={(database) => updateTab(id, { database })}
          />
        )}
        <Switch
          label="Dialect"
          value={dialect}
          options={dialectTitles}
          onChange={(dialect) => updateTab(id, { dialect })}
        />
      </div>
      <Output tab={tab} run={last} pane={pane} onPane={setPane} onPlanError={setPlanError} />
    </>
  );
}
