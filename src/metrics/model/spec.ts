// What users write: the fields of each kind of node and of a pre-aggregation, as DataJunction spells them.
import { z } from "zod";

const text = z.string({ error: ({ input }) => (input === undefined ? "it is missing" : "expected text") }).trim();
const name = text.min(1, "it is empty");
const scalar = z
  .union([z.string(), z.number(), z.bigint(), z.boolean()], { error: "expected a value" })
  .transform(String);

/** One item may stand for a list of it. */
function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((given) => [given ?? []].flat(), z.array(item));
}

function lowerCase(given: unknown): unknown {
  return typeof given === "string" ? given.trim().toLowerCase().replace(/[ -]/g, "_") : given;
}

function oneOf<const Word extends string>(...words: [Word, ...Word[]]): z.ZodType<Word> {
  return z.preprocess(lowerCase, z.enum(words, { error: `expected one of ${words.join(", ")}` }));
}

const refused = (why: string): z.ZodOptional<z.ZodNever> => z.never({ error: why }).optional();

/** Fields that are kept and shown, and change no number. */
function described(names: string): Record<never, never> {
  return Object.fromEntries(names.split(" ").map((field) => [field, z.unknown().optional()]));
}

export const columnSpec = z.object({
  name: scalar,
  type: text.optional(),
  attributes: list(text),
  partition: z.looseObject({ type: oneOf("temporal", "categorical") }).optional(),
  ...described("display_name description unit order"),
});

export const linkSpecs = {
  join: z.object({
    type: z.literal("join"),
    dimension_node: name,
    join_on: text.optional(),
    join_type: oneOf("left", "inner", "right", "full", "cross").default("left"),
    join_cardinality: oneOf("many_to_one", "one_to_one", "one_to_many", "many_to_many").default("many_to_one"),
    role: scalar.optional(),
    default_value: scalar.optional(),
    node_column: refused("a join link names its columns in join_on"),
    ...described("spark_hints"),
  }),
  reference: z.object({ type: z.literal("reference"), node_column: name, dimension: name, role: scalar.optional() }),
};

export function linkTypeOf(link: object): unknown {
  return "type" in link ? lowerCase(link.type) : "dimension" in link ? "reference" : "join";
}

const link = z.preprocess(
  (given) => (typeof given === "object" && given ? { ...given, type: linkTypeOf(given) } : given),
  z.discriminatedUnion("type", [linkSpecs.join, linkSpecs.reference], { error: "expected a join or a reference" }),
);

const common = {
  name,
  display_name: scalar.optional(),
  description: scalar.optional(),
  ...described("owners tags custom_metadata mode"),
};
const tabular = { ...common, columns: list(columnSpec), primary_key: list(name), dimension_links: list(link) };
const physical = { schema: scalar, table: scalar, ...described("catalog") };

export const nodeSpecs = {
  source: z.object({ node_type: z.literal("source"), ...tabular, ...physical }),
  transform: z.object({ node_type: z.literal("transform"), ...tabular, query: name }),
  dimension: z.object({ node_type: z.literal("dimension"), ...tabular, query: name }),
  metric: z.object({
    node_type: z.literal("metric"),
    ...common,
    query: name.optional(),
    queries: list(name).optional(),
    required_dimensions: list(name),
    fixed_grain: refused("it is not supported, and the numbers would be wrong without it"),
    reaggregate: refused("it is not supported, and the numbers would be wrong without it"),
    ...described("columns direction unit significant_digits min_decimal_exponent max_decimal_exponent metric_metadata"),
  }),
  cube: z.object({
    node_type: z.literal("cube"),
    ...common,
    metrics: list(name),
    dimensions: list(name),
    filters: list(name),
    ...described("columns materialization"),
  }),
};

export const nodeTypeSpec = z.object({ node_type: oneOf("source", "transform", "dimension", "metric", "cube") });

export const availabilitySpec = z.object({
  valid_through_ts: z.coerce.number().optional(),
  temporal_partitions: list(name),
  min_temporal_partition: list(scalar),
  max_temporal_partition: list(scalar),
});

const columnsByName = z.record(z.string(), name, { error: "expected a map from each name to the table's column" });

export const preaggSpec = z.object({
  name,
  ...physical,
  metrics: columnsByName,
  dimensions: columnsByName.default({}),
  /** Which of a metric's sources it rolls up. By default, the one that its dimensions are routed to. */
  source: name.optional(),
  valid_through_ts: z.coerce.number().optional(),
  /** How long it may stand for a search index, which announces no changes. */
  max_age_seconds: z.coerce.number().positive().optional(),
  measure_columns: refused("write each metric's column under metrics"),
  dimension_columns: refused("write each attribute's column under dimensions"),
  ...described("description"),
});

export type NodeType = keyof typeof nodeSpecs;
export type SpecOf<Type extends NodeType> = z.output<(typeof nodeSpecs)[Type]>;
export type NodeSpec = SpecOf<NodeType>;
export type TableSpec = SpecOf<"source" | "transform" | "dimension">;
export type JoinSpec = z.output<typeof linkSpecs.join>;
export type ReferenceSpec = z.output<typeof linkSpecs.reference>;
export type PreaggSpec = z.output<typeof preaggSpec>;
export type Availability = z.output<typeof availabilitySpec>;
