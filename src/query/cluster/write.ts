// Segments that the workers write.
import { parquetType } from "../../engines/duckdb/parquet-types.ts";
import { OVERWRITE_MODE, pairsOf } from "../../engines/spark/protocol.ts";
import { quoteType } from "../../engines/spark/quote.ts";
import { withSources } from "../../engines/spark/sources.ts";
import { computed, project } from "../../plan/plan.ts";
import { BUCKET_FIELD } from "../../storage/adopt-staged.ts";
import type { RemoteWrite } from "../../storage/write-segments.ts";
import type { Ending } from "./job.ts";

export function writing({ uri, fields, bucket, clusterBy }: RemoteWrite): Ending {
  const stored = fields.map(({ name, column }) => computed(name, column));
  const buckets = bucket ? [computed(BUCKET_FIELD, bucket)] : [];
  const written = [...stored, ...buckets];
  const keys = clusterBy.map((key, place) => computed(`key${place}`, key));
  const all = [...written, ...keys];
  const listOf = (items: typeof all): string => items.map(({ column }) => column.name).join(", ");
  // Written as Spark's own TIMESTAMP, a time would be one with a zone to the embedded engine.
  const values = written.map(
    ({ column: { name, type } }) => `CAST(${name} AS ${quoteType(parquetType(type), "TIMESTAMP_NTZ")}) AS ${name}`,
  );
  return {
    finish: (rows) => ({
      plan: project(rows, all),
      columns: all.map(({ column }) => column),
      names: all.map(({ column }) => column.name),
    }),
    request(sql, sources) {
      // Unless the rows of a period meet in one task, every task writes a small file for every period.
      const gathered = bucket ? `SELECT /*+ REBALANCE(${BUCKET_FIELD}) */ * FROM (${sql})` : sql;
      const order = keys.length > 0 ? ` SORT BY ${listOf([...buckets, ...keys])}` : "";
      const input = withSources(`SELECT ${values.join(", ")} FROM (SELECT * FROM (${gathered})${order})`, sources);
      // A second try first clears the whole folder, or its commit would take in what the first one's tasks had finished.
      const options = pairsOf({
        compression: "snappy",
        partitionOverwriteMode: "static",
        "mapreduce.fileoutputcommitter.algorithm.version": 1,
      });
      const partitionBy = buckets.map(({ column }) => column.name);
      return {
        command: { write: { input, format: "parquet", path: uri, mode: OVERWRITE_MODE, partitionBy, options } },
      };
    },
  };
}
