// The second step of staging: from the root down, what the plan needs of each selection, and in which order.
import { groupBy, memoized } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { rowsOf } from "../../optimizer/estimates/rows.ts";
import { definitionsOf, substitute } from "../../plan/columns.ts";
import { type Column, type Expr, isCallOf, isLiteral } from "../../plan/expr.ts";
import { COUNT, MAX, MIN, SUM } from "../../plan/functions/aggregates.ts";
import { SAME } from "../../plan/functions/logic.ts";
import { joinKeys } from "../../plan/keys.ts";
import type { Aggregate, AggregateCall, Definition, Join, Plan, Scan, SortKey } from "../../plan/plan.ts";
import type { Relation } from "../../plan/relation.ts";
import { inputsOf, mapChildren, nodesOf, outputOf } from "../../plan/traverse.ts";
import { sameType } from "../../plan/types.ts";
import type { SearchHints } from "../../sql/search-syntax.ts";
import type { Measure } from "./group-reader.ts";
import type { Field } from "./index-table.ts";
import { takesTerms } from "./key-filter.ts";
import { originsOf, repeatableSource } from "./lineage.ts";
import {
  FEW_DOCUMENTS,
  formatted,
  hasFewGroups,
  isGroupable,
  isSortable,
  type Need,
  type Selection,
} from "./strategy.ts";

/** What the operators above a plan can do without. */
interface Demand extends Pick<Need, "isSet" | "limit" | "fetchLimit"> {
  readonly order?: readonly SortKey[];
}

const figures = new Map([
  [MIN, "min"],
  [MAX, "max"],
  [SUM, "sum"],
] as const);

export class Pushdown {
  private readonly keyFilters = new Map<Plan, Need["keyFilter"]>();
  private readonly aggregations = new Map<Plan, Need>();
  private readonly alone = memoized((plan: Plan) => this.visit(plan, {}));
  private readonly definition = memoized(({ plan }: Definition): Definition => ({ plan: this.alone(plan) }));

  constructor(
    private readonly selections: ReadonlyMap<Relation, Selection>,
    private readonly whole: ReadonlySet<Expr>,
    private readonly hints: SearchHints,
    /** Gives the scan of a new stage, which runs after those made before it. */
    private readonly stage: (need: Need, columns: readonly Column[], estimatedRows: number) => Scan,
  ) {}

  async apply(root: Plan): Promise<Plan> {
    for (const node of nodesOf(root)) {
      const need = node.kind === "aggregate" && this.aggregationOf(node);
      if (need && (await hasFewGroups(need.selection, need.fields))) this.aggregations.set(node, need);
    }
    return this.visit(root, {});
  }

  private visit(plan: Plan, demand: Demand): Plan {
    const { isSet, fetchLimit } = demand;
    switch (plan.kind) {
      case "scan":
        return this.read(plan, demand);
      case "shared":
        return { ...plan, definition: this.definition(plan.definition) };
      case "join":
        return this.join(plan, demand);
      case "project": {
        const order = demand.order?.map((key) => ({ ...key, expr: substitute(key.expr, definitionsOf(plan.items)) }));
        return this.below(plan, { ...demand, order });
      }
      case "filter":
      case "unnest":
        return this.below(plan, { isSet, fetchLimit });
      case "sort":
        return this.below(plan, demand.order ? { fetchLimit } : { ...demand, order: plan.keys });
      case "limit": {
        if (plan.count === undefined) return this.below(plan, { fetchLimit });
        return this.below(plan, { fetchLimit, limit: Number(plan.count + plan.offset) });
      }
      case "aggregate": {
        const need = this.aggregations.get(plan);
        if (need && !this.keyFilters.has(plan.input)) return this.stage(need, outputOf(plan), rowsOf(plan));
        const ignoresRepeats = plan.calls.every(({ fn, distinct }) => distinct || fn.duplicateSafe);
        return this.below(plan, { fetchLimit, isSet: ignoresRepeats });
      }
      case "set":
        if (plan.operator !== "union all")
          return this.below(plan, { fetchLimit, isSet: !plan.operator.endsWith("all") });
        return this.below(plan, demand.order ? { fetchLimit, isSet } : demand);
      default:
        return this.below(plan, { fetchLimit });
    }
  }

  private below(plan: Plan, demand: Demand): Plan {
    const inputs = inputsOf(plan);
    return mapChildren(plan, (child) => (inputs.includes(child) ? this.visit(child, demand) : this.alone(child)));
  }

  private fieldAt(scan: Scan, expr: Expr): Field | undefined {
    const index = scan.columns.find(({ column }) => column === expr)?.index;
    const field = index === undefined ? undefined : this.selections.get(scan.relation)?.table.fields[index];
    // Where a repeat would show, only `_source` will do, and it is read as it stands.
    if (!field?.proof?.mayRepeat || !this.whole.has(expr)) return field;
    return { ...field, proof: { ...field.proof, isExact: false, mayRepeat: false } };
  }

  private read(scan: Scan, { order: keys = [], limit, ...demand }: Demand): Plan {
    const selection = this.selections.get(scan.relation);
    if (!selection) return scan;
    const columns = outputOf(scan);
    const fields = columns.map((column) => present(this.fieldAt(scan, column)));
    const order = keys.flatMap(({ expr, descending, nullsFirst }) => {
      const field = this.fieldAt(scan, expr);
      return field && isSortable(field) ? [{ field, descending, nullsFirst }] : [];
    });
    const canStop =
      limit !== undefined &&
      order.length === keys.length &&
      (keys.length === 0 || limit <= selection.table.snapshot.window);
    const stop = canStop ? { limit, order: keys.length > 0 ? order : undefined } : {};
    const need = { selection, fields, ...demand, ...stop, keyFilter: this.keyFilters.get(scan) };
    return this.stage(need, columns, Math.min(selection.count, stop.limit ?? Infinity));
  }

  /** The cluster computes an aggregate directly over a selection, where its doubles hold every figure exactly. */
  private aggregationOf(plan: Aggregate): Need | undefined {
    const { input: scan, keys, calls, sets } = plan;
    const selection = scan.kind === "scan" && this.selections.get(scan.relation);
    if (!selection || sets || calls.length === 0 || this.hints.scrolling) return undefined;
    const fields = keys.flatMap(({ expr }) => this.fieldAt(scan, expr) ?? []).filter(isGroupable);
    const measures = calls.flatMap((call) => this.measureOf(call, scan) ?? []);
    if (fields.length < keys.length || measures.length < calls.length) return undefined;
    return { selection, fields, measures };
  }

  private measureOf({ fn, args: [arg], distinct, filter }: AggregateCall, scan: Scan): Measure | undefined {
    if (distinct || !isLiteral(filter, true)) return undefined;
    if (!arg) return fn === COUNT ? { figure: "documents" } : undefined;
    const field = this.fieldAt(scan, arg);
    if (!field?.proof?.isExact) return undefined;
    if (fn === COUNT) return { figure: "count", field };
    const figure = figures.get(fn);
    const largest = (field.proof.magnitude ?? Infinity) * (fn === SUM ? field.proof.present : 1);
    const isNumber = field.kind === "integer" || field.kind === "time";
    return figure && isNumber && largest <= Number.MAX_SAFE_INTEGER ? { figure, field } : undefined;
  }

  /** The smaller side is staged first, so that its keys can filter the other. */
  private join(plan: Join, { isSet, fetchLimit }: Demand): Plan {
    const { type } = plan;
    const limits = type === "anti" ? this.hints.scrolling?.fetchLimits : this.hints.joinLimits;
    const demands = {
      left: { isSet, fetchLimit: limits?.[0] ?? fetchLimit },
      right: { isSet: isSet || type === "semi" || type === "anti", fetchLimit: limits?.[1] ?? fetchLimit },
    };
    const canFilterLeft = type === "inner" || type === "semi";
    const [first, second] =
      canFilterLeft && rowsOf(plan.right) < rowsOf(plan.left)
        ? (["right", "left"] as const)
        : (["left", "right"] as const);
    const partner = this.visit(plan[first], demands[first]);
    const isScrolled = type === "anti" && this.hints.scrolling && !this.hints.terms;
    if (type !== "full" && !isScrolled) this.sendKeys(plan, second, partner);
    const sides = new Map([
      [plan[first], partner],
      [plan[second], this.visit(plan[second], demands[second])],
    ]);
    return mapChildren(plan, (child) => sides.get(child) ?? this.alone(child));
  }

  private sendKeys(plan: Join, side: "left" | "right", partner: Plan): void {
    const pairs = joinKeys(plan).map(({ own, other, conjunct }) => {
      const [key, value] = side === "left" ? [own, other] : [other, own];
      return { key, value, matchesNull: isCallOf(conjunct, SAME) };
    });
    const source = repeatableSource(
      partner,
      pairs.map(({ value }) => value),
    );
    if (!source) return;
    const targets = pairs.flatMap(({ key, matchesNull }, place) =>
      originsOf(plan[side], key).flatMap(({ scan, column }) => {
        const [field, value] = [this.fieldAt(scan, column), present(source.values[place])];
        return field && takesTerms(field) && sameType(column.type, value.type)
          ? [{ scan, field, partner: value, matchesNull }]
          : [];
      }),
    );
    const rows = rowsOf(source.plan);
    for (const [scan, keys] of groupBy(targets, ({ scan }) => scan)) {
      const { count } = present(this.selections.get(scan.relation));
      const pays = count > FEW_DOCUMENTS && rows < count / 2;
      if (this.keyFilters.has(scan) || !(pays || this.hints.terms)) continue;
      const why = this.hints.terms ? "the hint asks for it" : `that side has only about ${formatted(rows)} rows`;
      this.keyFilters.set(scan, { partner: source.plan, keys, why });
    }
  }
}
