// Beside the editor: the catalog, and what has been run.
import { type ReactNode, useState } from "react";
import type { SchemaListing } from "../../../src/query/inspect/tables.ts";
import { matching, tableIcons, useCatalog } from "../lib/catalog.ts";
import { quoted, tableSql } from "../lib/dialects.ts";
import { compact, localTime } from "../lib/format.ts";
import { Button, IconButton, Search, Switch } from "../ui/controls.tsx";
import { confirm } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { LongList } from "../ui/long-list.tsx";
import { Loaded } from "../ui/notices.tsx";
import { openInWorkbench } from "./runs.ts";
import { openTab, pastRuns, type Tab } from "./tabs.ts";

type Listed = SchemaListing["tables"][number];
type Line = { schema: SchemaListing } | { table: Listed } | { column: string };

interface SidebarProps {
  readonly tab: Tab;
  onInsert(text: string): void;
}

export function Sidebar(props: SidebarProps): ReactNode {
  const [pane, setPane] = useState<"catalog" | "history">("catalog");
  const [search, setSearch] = useState("");
  return (
    <aside className="sidebar" aria-label="Catalog and history">
      <Switch
        look="tabs"
        label="Sidebar"
        value={pane}
        options={{ catalog: "Catalog", history: "History" }}
        onChange={setPane}
      />
      <Search label={pane === "catalog" ? "Find a table" : "Find a query"} value={search} onChange={setSearch} />
      {pane === "catalog" ? <Catalog {...props} search={search} /> : <History search={search} />}
    </aside>
  );
}

function Catalog({ tab: { dialect }, search, onInsert }: SidebarProps & { search: string }): ReactNode {
  const [opened, setOpened] = useState<string>();
  const keyOf = (table: Listed): string => tableSql(table, dialect, dialect === "search" ? "" : undefined);
  const linesOf = (schemas: SchemaListing[]): Line[] =>
    matching(schemas, search).flatMap((schema) => [
      { schema },
      ...schema.tables.flatMap((table) => [
        { table },
        ...(opened === keyOf(table) ? table.columns.map((column) => ({ column })) : []),
      ]),
    ]);

  function show(line: Line): ReactNode {
    if ("schema" in line) return <h2 className="group">{line.schema.name}</h2>;
    if ("column" in line) {
      return (
        <button type="button" className="item nested" onClick={() => onInsert(quoted(line.column, dialect))}>
          <span>{line.column}</span>
        </button>
      );
    }
    const { name, kind, rows } = line.table;
    const key = keyOf(line.table);
    const look = (): void => openInWorkbench({ title: name, dialect, sql: `SELECT *\nFROM ${key}\nLIMIT 100` }, true);
    return (
      <div className="with-action">
        <button
          type="button"
          className="item"
          aria-expanded={opened === key}
          onClick={() => setOpened(opened === key ? undefined : key)}
        >
          <Icon name={tableIcons[kind]} />
          <span>{name}</span>
          {rows !== undefined && <small>{compact(rows)}</small>}
        </button>
        <IconButton icon="play" label={`Query ${name}`} onClick={look} />
      </div>
    );
  }

  return (
    <Loaded from={useCatalog()}>
      {(schemas) => (
        <LongList label="Catalog" items={linesOf(schemas)}>
          {show}
        </LongList>
      )}
    </Loaded>
  );
}

function History({ search }: { search: string }): ReactNode {
  const found = pastRuns.use().filter(({ sql }) => sql.toLowerCase().includes(search.toLowerCase()));
  if (found.length === 0)
    return <p className="none">{search ? "No query matches." : "What you run is listed here."}</p>;
  async function clear(): Promise<void> {
    const question = {
      title: "Clear the history?",
      text: "This browser forgets the queries that you ran.",
      action: "Clear",
    };
    if (await confirm(question)) pastRuns.set(() => []);
  }
  return (
    <>
      <LongList label="History" items={found} rowHeight={64}>
        {({ sql, dialect, database, at, outcome, hasFailed }) => (
          <button type="button" className="item past" onClick={() => openTab({ sql, dialect, database })}>
            <code>{sql.slice(0, 200)}</code>
            <small>
              <span className={hasFailed ? "bad" : undefined}>{outcome}</span> · {localTime(at)}
            </small>
          </button>
        )}
      </LongList>
      <Button tone="quiet" icon="trash" onClick={clear}>
        Clear the history
      </Button>
    </>
  );
}
