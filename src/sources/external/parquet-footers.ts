// What Parquet files say of themselves.
import { groupBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { printSource } from "../../engines/duckdb/print-source.ts";
import { quoteFiles } from "../../engines/duckdb/quote.ts";
import type { Workspace } from "./workspace.ts";

export interface ParquetField {
  readonly name: string;
  /** The engine's name for it, which differs where the file has both `a` and `A`. */
  readonly field: string;
  readonly engineType: string;
  /** By the file's own statistics, which nothing checks. */
  readonly neverNull: boolean;
}

interface Footer {
  readonly fields: readonly ParquetField[];
  readonly rows: number;
}

type Element = readonly [path: string, name: string, children: bigint | null, type: string];

export function readFooters(files: readonly { readonly path: string }[], workspace: Workspace): Promise<Footer[]> {
  const list = quoteFiles(files.map(({ path }) => path));
  return workspace.using(async (session) => {
    const elements = await session.rows<Element>(`
      SELECT file_name, name, num_children,
        concat_ws(' ', type, type_length, repetition_type, converted_type, scale, precision, logical_type)
      FROM parquet_schema(${list})`);
    const trees = groupBy(elements, ([path]) => path);
    const counts = new Map(
      await session.rows<[string, bigint]>(`SELECT file_name, num_rows FROM parquet_file_metadata(${list})`),
    );
    const complete = await session.rows<[path: string, name: string]>(`
      SELECT file_name, path_in_schema FROM parquet_metadata(${list})
      GROUP BY ALL HAVING bool_and(stats_null_count IS NOT DISTINCT FROM 0)`);
    const neverNull = new Set(complete.map((pair) => pair.join("\0")));
    const described = new Map<string, [field: string, engineType: string][]>();
    const footers: Footer[] = [];
    for (const { path } of files) {
      const tree = present(trees.get(path));
      const schema = tree.map((element) => element.slice(1).join("\0")).join("\0");
      const types =
        described.get(schema) ??
        (await session.rows(`DESCRIBE FROM ${printSource({ kind: "parquet", files: [path] })}`));
      described.set(schema, types);
      const names = topLevelNames(tree);
      const fields = types.map(([field, engineType], place) => {
        const name = names[place] ?? field;
        return { name, field, engineType, neverNull: neverNull.has(`${path}\0${name}`) };
      });
      footers.push({ fields, rows: Number(counts.get(path)) });
    }
    return footers;
  });
}

/** `elements` is the schema's tree in preorder, starting with its root. */
function topLevelNames(elements: readonly Element[]): string[] {
  const names: string[] = [];
  let descendants = 0;
  for (const [, name, children] of elements.slice(1)) {
    if (descendants === 0) names.push(name);
    else descendants -= 1;
    descendants += Number(children);
  }
  return names;
}
