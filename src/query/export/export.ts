// Rows leave the server as a file: in its export directory, or in a response.
import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Scratch } from "../../base/scratch.ts";
import type { BoundQuery } from "../../plan/bind/scope.ts";
import type { Export } from "../../sql/parse-export.ts";
import type { Execution } from "../execution.ts";
import { rowsOf } from "../outcome.ts";
import type { Encoder } from "../queries.ts";
import type { Destination } from "./directory.ts";
import { type FileOptions, writeFile } from "./write-file.ts";

const READ_BYTES = 2 ** 20;

/** Gives the number of rows. In a folder, the file has the name that Druid would give its first. */
export async function exportRows(
  statement: Export,
  query: BoundQuery,
  destination: Destination,
  taskId: string,
  execution: Execution,
): Promise<number> {
  const rows = await rowsOf(query, execution);
  return destination.write(`${taskId}-worker0-partition0.${statement.format}`, (path) =>
    writeFile(rows, statement, execution.settings.zone, path),
  );
}

/** The file is finished before its first byte is sent, so a query that fails is always an error response. */
export function fileEncoder(options: FileOptions, scratch: Scratch, onWritten: (rows: number) => void): Encoder {
  return async function* (rows, { zone }) {
    const directory = await scratch.create();
    try {
      const path = join(directory.path, "result");
      onWritten(await writeFile(rows, options, zone, path));
      yield* createReadStream(path, { highWaterMark: READ_BYTES });
    } finally {
      await directory.remove();
    }
  };
}
