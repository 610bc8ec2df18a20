// The query context: the keys that mean something here. Druid's tuning keys, and any others, are accepted and ignored.
import { z } from "zod";
import { invalidInput } from "../base/errors.ts";
import { validated } from "../base/validate.ts";
import type { SkewSettings } from "../optimizer/skew/hot-values.ts";
import { parseInstant, parseZone, UTC, type Zone } from "../plan/time.ts";

// Druid's clients send booleans and numbers as strings too.
const flag = z.union([z.boolean(), z.stringbool()], { error: "expected true or false" });
// Some write "no limit" as the largest 64-bit number.
const count = z.preprocess(
  (given) => (typeof given !== "object" && /^\d+$/.test(`${given}`) ? Math.min(Number(given), 2 ** 53 - 1) : given),
  z.number({ error: "expected a number" }).int().nonnegative(),
);
const share = z.coerce.number().min(0).max(1);

const contextSchema = z.object({
  sqlQueryId: z
    .string()
    .regex(/^[ -~]{1,255}$/, "expected 1 to 255 printable ASCII characters")
    .optional(),
  sqlTimeZone: z.string().optional(),
  sqlCurrentTimestamp: z.string().optional(),
  sqlStringifyArrays: flag.default(true),
  sqlOuterLimit: count.optional(),
  /** For a SELECT without a LIMIT of its own. */
  sql_select_limit: count.optional(),
  /** In milliseconds; 0 is none. */
  timeout: count.default(0),
  rowsPerPage: count.refine((rows) => rows > 0, "expected at least 1").default(100_000),
  /** How many bad rows of EXTERN are set aside; -1 is any number. */
  maxParseExceptions: z.literal([-1, "-1"]).transform(Number).or(count).default(0),
  failOnEmptyInsert: flag.default(false),
  optimize: z.literal("force").or(flag).default(true),
  engine: z
    .enum(["auto", "embedded", "spark", "native", "msq-task", "msq-dart"], {
      error: "expected 'auto', 'embedded' or 'spark'",
    })
    .optional(),
  sqlJoinAlgorithm: z.enum(["broadcast", "sortMerge"], { error: "expected 'broadcast' or 'sortMerge'" }).optional(),
  /** As in Druid, one of them is the controller. */
  maxNumTasks: count.optional(),
  enable_optimize_skew_join_v1: flag.default(true),
  enable_optimize_skew_join_v2: flag.default(false),
  enable_stats_to_optimize_skew_join: flag.default(true),
  skew_join_use_mcv_count: count.default(5),
  skew_join_data_skew_threshold: share.default(0.2),
  skew_join_mcv_single_threshold: share.default(0.1),
  skew_join_mcv_min_input_rows: count.default(10_000_000),
});

export interface Settings extends z.output<typeof contextSchema> {
  readonly skew: SkewSettings;
  readonly zone: Zone;
  /** In milliseconds. */
  readonly now: number;
}

export function readSettings(context: Readonly<Record<string, unknown>>): Settings {
  const given = Object.fromEntries(Object.entries(context).filter(([, value]) => value !== null));
  const settings = validated(contextSchema, given, "The query context");
  const { sqlTimeZone, sqlCurrentTimestamp } = settings;
  const now = sqlCurrentTimestamp === undefined ? Date.now() : parseInstant(sqlCurrentTimestamp, UTC);
  if (now === undefined) throw invalidInput(`sqlCurrentTimestamp is not an ISO 8601 time: '${sqlCurrentTimestamp}'`);
  const skew = {
    enabled: settings.enable_optimize_skew_join_v1 || settings.enable_optimize_skew_join_v2,
    detects: settings.enable_stats_to_optimize_skew_join,
    candidates: settings.skew_join_use_mcv_count,
    totalShare: settings.skew_join_data_skew_threshold,
    singleShare: settings.skew_join_mcv_single_threshold,
    leastRows: settings.skew_join_mcv_min_input_rows,
  };
  return { ...settings, skew, zone: sqlTimeZone === undefined ? UTC : parseZone(sqlTimeZone), now };
}
