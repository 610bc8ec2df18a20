// Which key a join is split on, and at which values: those of its hint, or those that statistics name.
import { sumOf } from "../../base/collections.ts";
import { columnsOf, substitute, touches } from "../../plan/columns.ts";
import { type Column, callWith, type Expr, literal, nullOf, text } from "../../plan/expr.ts";
import { primitive, typeOfFirst } from "../../plan/functions/entry.ts";
import { distinctExprs } from "../../plan/identity.ts";
import { joinKeys } from "../../plan/keys.ts";
import type { HotKey, Join, Plan } from "../../plan/plan.ts";
import type { ColumnEstimates } from "../../plan/relation.ts";
import { nodesOf, transform } from "../../plan/traverse.ts";
import { isInteger, type SqlType, sameType } from "../../plan/types.ts";
import { profileOf } from "../estimates/distinct.ts";
import { rowsOf } from "../estimates/rows.ts";

export interface SkewSettings {
  /** Off, no join is split, whatever its hint says. */
  readonly enabled: boolean;
  /** Statistics may split a join that has no hint. */
  readonly detects: boolean;
  /** How many of the most common values are considered. */
  readonly candidates: number;
  /** The share of rows that hot values must hold together, and each alone. */
  readonly totalShare: number;
  readonly singleShare: number;
  readonly leastRows: number;
}

export interface CommonValue {
  /** As statistics spell it. */
  readonly value: string | null;
  readonly share: number;
}

/** The most common first. NULL counts as a value. */
function commonValues({ common, nullShare }: ColumnEstimates): CommonValue[] {
  return [...common, [null, nullShare] as const]
    .map(([value, share]) => ({ value, share }))
    .filter(({ share }) => share > 0)
    .sort((a, b) => b.share - a.share);
}

const shareOf = (values: readonly CommonValue[]): number => sumOf(values, ({ share }) => share);

export function hotValues(estimates: ColumnEstimates, settings: SkewSettings): CommonValue[] {
  const hot = commonValues(estimates)
    .slice(0, settings.candidates)
    .filter(({ share }) => share >= settings.singleShare);
  return shareOf(hot) >= settings.totalShare ? hot : [];
}

/** Statistics keep each value as the engine's own text for it. */
const STORED = primitive("stored", typeOfFirst, "TRY_CAST($0 AS $T)", { spark: "try_cast($0 AS $T)" });

function constantOf({ value }: CommonValue, type: SqlType): Expr {
  if (value === null) return nullOf(type);
  if (type.kind === "varchar") return text(value);
  return isInteger(type) && /^-?\d{1,18}$/.test(value)
    ? literal(BigInt(value), type)
    : callWith(STORED, [text(value)], type);
}

/** The hot values of a large input's only key. Among several keys, one's hot value says little about their combination. */
export function unhintedSkew(join: Join, settings: SkewSettings): HotKey | undefined {
  if (join.hint || !settings.enabled || !settings.detects) return undefined;
  const side = rowsOf(join.left) >= rowsOf(join.right) ? "left" : "right";
  const [equation, another] = joinKeys(join);
  if (!equation || another || rowsOf(join[side]) < settings.leastRows) return undefined;
  const key = side === "left" ? equation.own : equation.other;
  const found = hotValues(profileOf(join[side], key), settings);
  if (found.length === 0) return undefined;
  const values = found.map((value) => constantOf(value, key.type));
  return { key, values, origin: "statistics" };
}

/**
 * A skew hint names a column, and a join is split on a key, which may be an expression of that column. This restates
 * each hint for its key, before any rule runs, so that whatever a rule does to the key it does to the hint.
 */
export function aimSkewHints(root: Plan, settings: SkewSettings): Plan {
  if (![...nodesOf(root)].some((node) => node.kind === "join" && node.hint?.kind === "skew")) return root;
  return transform(root, (node, descend) => {
    const plan = descend(node);
    if (plan.kind !== "join" || plan.hint?.kind !== "skew" || plan.hint.key.kind !== "column") return plan;
    const aimed = settings.enabled ? aim(plan, plan.hint.key, plan.hint, settings) : "both skew join variables are off";
    return {
      ...plan,
      hint: typeof aimed === "string" ? { kind: "unsplit", reason: aimed } : { kind: "skew", ...aimed },
    };
  });
}

/** Gives the reason where there is nothing to split on. */
function aim(join: Join, column: Column, hint: HotKey, settings: SkewSettings): HotKey | string {
  const keys = joinKeys(join)
    .flatMap(({ own, other }) => [own, other])
    .filter((key) => columnsOf(key).has(column));
  const key = keys.find((each) => each === column) ?? keys.find((each) => columnsOf(each).size === 1) ?? keys[0];
  if (!key) return `'${column.name}' is in no key`;
  const origin = hint.values.length > 0 ? "hint" : "statistics";
  const values = origin === "hint" ? hint.values : likeliest(join, column, settings);
  if (values.length === 0) return `statistics show no repeated value of '${column.name}'`;
  if (columnsOf(key).size === 1) {
    return { key, values: distinctExprs(values.map((value) => substitute(key, new Map([[column, value]])))), origin };
  }
  // One column's value does not settle a key of several, so the values are taken to be the key's own.
  return sameType(key.type, column.type) ? { key, values, origin } : `the key reads more than '${column.name}'`;
}

/** A hint asks for a split, so where no value passes the thresholds the most common one serves. */
function likeliest({ left, right }: Join, column: Column, settings: SkewSettings): Expr[] {
  const profile = profileOf(touches(left, column) ? left : right, column);
  const hot = hotValues(profile, settings);
  return (hot.length > 0 ? hot : commonValues(profile).slice(0, 1)).map((value) => constantOf(value, column.type));
}
