// The settings of Mortise's own Spark sessions. The cluster's defaults may be anything, so all that can change an answer are set.

/** What differs between queries. None of it changes an answer. */
export interface Tuning {
  /** Of each shuffle. */
  readonly partitions?: number;
  /** Spark must not cut a partition into more tasks. */
  readonly isBounded?: boolean;
  /** Not even in the joins that Spark adds by itself. */
  readonly neverBroadcasts?: boolean;
  /** Past this many bytes a broadcast fails, before it can exhaust the driver. */
  readonly mostBroadcastBytes?: number;
}

const meaning = {
  "spark.sql.ansi.enabled": true,
  "spark.sql.ansi.doubleQuotedIdentifiers": false,
  "spark.sql.caseSensitive": true,
  "spark.sql.decimalOperations.allowPrecisionLoss": false,
  "spark.sql.files.ignoreCorruptFiles": false,
  "spark.sql.files.ignoreMissingFiles": false,
  "spark.sql.groupByOrdinal": true,
  "spark.sql.legacy.timeParserPolicy": "CORRECTED",
  // It drops columns of a kept definition that some readers still name. Mortise has pruned and filtered those already.
  "spark.sql.optimizer.excludedRules":
    "org.apache.spark.sql.catalyst.optimizer.PushdownPredicatesAndPruneColumnsForCTEDef",
  "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
  "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
  "spark.sql.parquet.writeLegacyFormat": false,
  "spark.sql.parser.escapedStringLiterals": false,
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.timestampType": "TIMESTAMP_LTZ",
  "spark.sql.variable.substitute": false,
};

const speed = {
  "spark.sql.adaptive.enabled": true,
  // Every path is a file, so there is no listing that would be worth a job.
  "spark.sql.sources.parallelPartitionDiscovery.threshold": 2000,
};

export function sessionSettings(tuning: Tuning): Record<string, string | number | boolean> {
  const { partitions, isBounded, neverBroadcasts, mostBroadcastBytes } = tuning;
  return {
    ...meaning,
    ...speed,
    ...(partitions && { "spark.sql.shuffle.partitions": partitions }),
    ...(mostBroadcastBytes && { "spark.sql.maxBroadcastTableSize": mostBroadcastBytes }),
    ...(isBounded && {
      "spark.sql.adaptive.skewJoin.enabled": false,
      "spark.sql.adaptive.localShuffleReader.enabled": false,
      "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled": false,
    }),
    ...(neverBroadcasts && {
      "spark.sql.autoBroadcastJoinThreshold": -1,
      "spark.sql.adaptive.autoBroadcastJoinThreshold": -1,
    }),
  };
}
