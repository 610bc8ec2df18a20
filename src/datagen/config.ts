// The config format of Imply's Druid data generator.
import { DateTime } from "luxon";
import { z } from "zod";
import { validated } from "../base/validate.ts";
import { limits } from "./limits.ts";

/** A `type` may be written in any letter case. */
export function anyCase<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => {
    const type = (value as { type?: unknown } | null | undefined)?.type;
    return typeof type === "string" ? { ...(value as object), type: type.toLowerCase() } : value;
  }, schema);
}

/** `2024-01-01 10:00:00` or any ISO 8601 time, as milliseconds; NaN for other text. */
export function parseTime(text: string, defaultZone: "utc" | "local"): number {
  return DateTime.fromISO(text.trim().replace(" ", "T"), { zone: defaultZone }).toMillis();
}

function distributionOf(point: z.ZodType<number>) {
  const ordered = ({ min, max }: { min: number; max: number }): boolean => min <= max;
  return anyCase(
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("constant"), value: point }),
      z.object({ type: z.enum(["uniform", "cycle"]), min: point, max: point }).refine(ordered, "min is above max"),
      z.object({ type: z.literal("exponential"), mean: point }),
      z.object({ type: z.literal("normal"), mean: point, stddev: z.number().nonnegative() }),
    ]),
  );
}

const distribution = distributionOf(z.number());
export type Distribution = z.output<typeof distribution>;

const epochSeconds = z
  .string()
  .transform((text) => parseTime(text, "utc") / 1000)
  .pipe(z.number("expected a time such as 2024-01-01T10:00:00"));
const percent = z.number().min(0).max(100).optional();
const probability = z.number().min(0).max(1);
const name = z.string().min(1);

const common = z.object({ name, percent_nulls: percent, percent_missing: percent });
const pooled = common.extend({
  cardinality: z.int().min(0).max(limits.cardinality).optional(),
  cardinality_distribution: distribution.optional(),
});
const scalarFields = [
  common.extend({ type: z.literal("variable"), variable: name }),
  common.extend({ type: z.literal("counter"), start: z.number().optional(), increment: z.number().optional() }),
  common.extend({
    type: z.literal("enum"),
    values: z.array(z.union([z.string(), z.number(), z.boolean(), z.null()])).min(1),
    cardinality_distribution: distribution,
  }),
  pooled.extend({ type: z.literal("int"), distribution }),
  pooled.extend({ type: z.literal("float"), distribution, precision: z.int().min(0).max(100).optional() }),
  pooled.extend({ type: z.literal("ipaddress"), distribution }),
  pooled.extend({ type: z.literal("timestamp"), distribution: distributionOf(epochSeconds) }),
  pooled.extend({ type: z.literal("string"), length_distribution: distribution, chars: name.optional() }),
] as const;

export type Pooled = z.output<typeof pooled>;
export type Field =
  | z.output<(typeof scalarFields)[number]>
  | (Pooled & { type: "object"; dimensions: Field[] })
  | (Pooled & {
      type: "list";
      elements: Field[];
      length_distribution: Distribution;
      selection_distribution: Distribution;
    });

function fieldAt(depth: number): z.ZodType<Field> {
  if (depth > limits.fieldDepth) return z.never(`fields nest deeper than the limit of ${limits.fieldDepth}`);
  const inner = z.array(fieldAt(depth + 1));
  return anyCase(
    z.discriminatedUnion("type", [
      ...scalarFields,
      pooled.extend({ type: z.literal("object"), dimensions: inner }),
      pooled.extend({
        type: z.literal("list"),
        elements: inner.min(1),
        length_distribution: distribution,
        selection_distribution: distribution,
      }),
    ]),
  );
}

const fields = z.array(fieldAt(1));
const state = z.object({
  name,
  emitter: name,
  variables: fields.optional(),
  delay: distribution,
  transitions: z
    .array(z.object({ next: name, probability: z.number().nonnegative() }))
    .refine((all) => all.some(({ probability }) => probability > 0), "at least one probability must be above 0"),
});
const machine = z.object({
  type: z.literal("generator").optional(),
  emitters: z.array(z.object({ name, dimensions: fields })).min(1),
  interarrival: distribution,
  states: z.array(state).min(1),
});
const replay = z.object({
  type: z.literal("replay"),
  source_file: name,
  source_format: z.literal("csv").optional(),
  time_field: name,
  time_format: name.optional(),
  null_injection: z.array(z.object({ field: name, null_probability: probability })).optional(),
  time_skipping: z
    .object({ skip_probability: probability, min_skip_duration: z.number(), max_skip_duration: z.number() })
    .optional(),
});
const config = anyCase(
  z.discriminatedUnion("type", [machine, replay], "expected an object whose type is generator or replay"),
);

export type State = z.output<typeof state>;
export type MachineConfig = z.output<typeof machine>;
export type ReplayConfig = z.output<typeof replay>;
export type Config = MachineConfig | ReplayConfig;

export function parseConfig(value: unknown): Config {
  return validated(config, value, "The config");
}
