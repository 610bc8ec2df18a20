// Expressions as SQL, as far as the engines agree.
import { present } from "../../base/errors.ts";
import type { Call, Column, Expr, Literal, Subquery } from "../../plan/expr.ts";
import { EACH_VALUE } from "../../plan/functions/arrays.ts";
import { EQUAL } from "../../plan/functions/logic.ts";
import type { FrameBound, Plan, SortKey, WindowSpec } from "../../plan/plan.ts";
import type { SqlType } from "../../plan/types.ts";

const placeholder = /\$(\d+|[*TLW])/g;

export abstract class ExprPrinter {
  protected abstract name(column: Column): string;
  protected abstract query(plan: Plan, columns: readonly Column[]): string;
  protected abstract type(type: SqlType): string;
  protected abstract literal(literal: Literal): string;
  protected abstract call(call: Call): string;

  protected expr(expr: Expr): string {
    switch (expr.kind) {
      case "column":
        return expr === EACH_VALUE ? "element" : this.name(expr);
      case "literal":
        return this.literal(expr);
      case "call":
        return this.call(expr);
      case "subquery":
        return this.subquery(expr);
    }
  }

  protected list(exprs: readonly Expr[]): string {
    return exprs.map((expr) => this.expr(expr)).join(", ");
  }

  /** `rest` gives what stands for the template's `$L` or `$W`. */
  protected fill(template: string, args: readonly string[], type: SqlType, rest: () => string): string {
    return template.replace(placeholder, (_, key: string) => {
      if (key === "T") return this.type(type);
      if (key === "L" || key === "W") return rest();
      return key === "*" ? args.join(", ") : present(args[Number(key)]);
    });
  }

  /** ` ORDER BY …`, or nothing. A bare constant would be taken for a column's number, or refused. */
  protected orderBy(keys: readonly SortKey[]): string {
    const printed = keys.map(({ expr, descending, nullsFirst }) => {
      const value = expr.kind === "literal" ? `COALESCE(${this.expr(expr)})` : this.expr(expr);
      return `${value}${descending ? " DESC" : ""} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
    });
    return keys.length > 0 ? ` ORDER BY ${printed.join(", ")}` : "";
  }

  protected over({ partitionBy, orderBy, frame }: WindowSpec): string {
    const bound = (end: FrameBound): string =>
      `${"offset" in end ? `${this.frameOffset(end.offset)} ` : ""}${end.kind.toUpperCase()}`;
    const clauses = [
      partitionBy.length > 0 ? `PARTITION BY ${this.list(partitionBy)}` : "",
      this.orderBy(orderBy),
      frame ? ` ${frame.unit.toUpperCase()} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}` : "",
      frame?.excludesTies ? " EXCLUDE GROUP" : "",
    ];
    return ` OVER (${clauses.join("").trim()})`;
  }

  protected frameOffset(offset: Expr): string {
    return this.expr(offset);
  }

  private subquery({ form, args, plan, results }: Subquery): string {
    const query = this.query(plan, results);
    if (form === "scalar") return `(${query})`;
    if (form === "exists") return `(EXISTS (${query}))`;
    return `((${this.list(args)}) ${form === EQUAL ? "IN" : `${form.name} ANY`} (${query}))`;
  }
}

/** The places of the arguments that are longer than `longest`, and that the template would paste more than once. */
export function repeatedArguments(template: string, args: readonly string[], longest: number): number[] {
  if (args.every((arg) => arg.length <= longest)) return [];
  const long = Array.from(template.matchAll(placeholder), ([, key]) => Number(key)).filter(
    (index) => (args[index]?.length ?? 0) > longest,
  );
  const seen = new Set<number>();
  return [...new Set(long.filter((index) => seen.has(index) || !seen.add(index)))];
}
