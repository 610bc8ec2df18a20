import { type ReactNode, useRef, useState } from "react";
import type { SchemaListing, TableSummary } from "../../../src/query/inspect/tables.ts";
import { type Address, linkTo } from "../lib/address.ts";
import { matching, tableIcons, useCatalog, userTables } from "../lib/catalog.ts";
import { compact } from "../lib/format.ts";
import { Button, Search } from "../ui/controls.tsx";
import { ask } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { LongList } from "../ui/long-list.tsx";
import { Empty, Loaded } from "../ui/notices.tsx";
import { LoadDialog } from "./load.tsx";
import { TablePage } from "./table-page.tsx";

const SEVERAL_FILES = "To load several into one table, drop a zip of them, or use 'mortise load'.";

export default function Tables({ address }: { address: Address }): ReactNode {
  const catalog = useCatalog();
  const [search, setSearch] = useState("");
  const [file, setFile] = useState<File>();
  const [isOver, setOver] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const [schema, name] = address.segments;
  const shown = schema && name ? { schema, name } : userTables(catalog.data ?? [])[0];
  const loadButton = (tone?: "primary"): ReactNode => (
    <Button tone={tone} icon="upload" onClick={() => picker.current?.click()}>
      Load a file
    </Button>
  );

  function line(item: SchemaListing | TableSummary): ReactNode {
    if ("tables" in item) {
      return (
        <>
          <h2 className="group">{item.name}</h2>
          {item.error && <p className="warning">{item.error}</p>}
        </>
      );
    }
    const isShown = item.schema === shown?.schema && item.name === shown.name;
    return (
      <a className="item" href={linkTo(["tables", item.schema, item.name])} aria-current={isShown || undefined}>
        <Icon name={tableIcons[item.kind]} />
        <span>{item.name}</span>
        {item.rows !== undefined && <small>{compact(item.rows)}</small>}
      </a>
    );
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the button "Load a file" does the same by keyboard.
    <div
      className={`split ${isOver ? "drop-target" : ""}`}
      onDragOver={(event) => setOver(event.dataTransfer.types.includes("Files"))}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        setOver(false);
        const { files } = event.dataTransfer;
        if (files.length > 1) void ask({ title: "Drop one file at a time", text: SEVERAL_FILES });
        else setFile(file ?? files[0]);
      }}
    >
      <aside className="sidebar" aria-label="Tables">
        <Search label="Find a table" value={search} onChange={setSearch} />
        <LongList label="Tables" items={matching(catalog.data ?? [], search).flatMap((each) => [each, ...each.tables])}>
          {line}
        </LongList>
        {shown && loadButton()}
      </aside>
      <div className="column">
        {shown ? (
          <TablePage key={linkTo([shown.schema, shown.name])} table={shown} query={address.query} />
        ) : (
          <Loaded from={catalog}>
            {() => (
              <Empty icon="upload" title="Drop a file here to make your first table">
                <p>CSV, JSON, Parquet or Excel. You see the columns that were found before anything is stored.</p>
                {loadButton("primary")}
              </Empty>
            )}
          </Loaded>
        )}
      </div>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ target }) => {
          setFile(target.files?.[0]);
          target.value = "";
        }}
      />
      {file && <LoadDialog file={file} onClose={() => setFile(undefined)} />}
    </div>
  );
}
