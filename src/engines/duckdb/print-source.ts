import type { Source } from "../../plan/relation.ts";
import { quoteFiles, quotePath } from "./quote.ts";

/** A source as an item of FROM. */
export function printSource(source: Source): string {
  switch (source.kind) {
    case "table":
      return quotePath(source.path);
    case "parquet":
      return `read_parquet(${quoteFiles(source.files)}, hive_partitioning = false)`;
  }
}
