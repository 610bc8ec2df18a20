// INSERT and REPLACE: from a bound statement to a committed write.
import { MortiseError } from "../base/errors.ts";
import type { BoundIngestion } from "../plan/bind/ingestion.ts";
import type { NamedColumn, Scope } from "../plan/bind/scope.ts";
import { call, text } from "../plan/expr.ts";
import { coalesce, failure, when } from "../plan/functions/logic.ts";
import { CONCAT } from "../plan/functions/operators.ts";
import { isoText } from "../plan/functions/time.ts";
import { computed, kept, project } from "../plan/plan.ts";
import { DEFAULT_SCHEMA, TIME_COLUMN } from "../plan/relation.ts";
import { UTC } from "../plan/time.ts";
import { nodesOf, outputOf } from "../plan/traverse.ts";
import { TIMESTAMP } from "../plan/types.ts";
import type { Storage } from "../storage/storage.ts";
import type { Execution, Pinned } from "./execution.ts";

/** `bind` may be called twice: a write that reads its own table is bound again once it is that table's turn. */
export async function ingest(
  storage: Storage,
  execution: Execution,
  first: Pinned,
  bind: (scope: Scope) => BoundIngestion,
  onCommit: (rows: number) => void,
): Promise<void> {
  let [{ session, scope }, bound] = [first, bind(first.scope)];
  const target = { schema: DEFAULT_SCHEMA, name: bound.table };
  const own = scope.context.catalog.relation(target.schema, target.name);
  const readsItself = [...nodesOf(bound.plan)].some((node) => node.kind === "scan" && node.relation === own);
  const endTurn = readsItself ? await storage.writes.takeTurn(target) : undefined;
  try {
    if (readsItself) {
      ({ session, scope } = await execution.resolve());
      bound = bind(scope);
    }
    const { plan, columns, clusterBy, granularity, overwrite } = withCheckedTime(bound);
    const { lowered } = await execution.prepare(plan);
    await session.trackProgress();
    await storage.writes.write(session, {
      ...target,
      plan: lowered,
      columns,
      clusterBy,
      overwrite,
      partition: granularity && { time: (columns[0] as NamedColumn).column, period: granularity },
      hasTurn: readsItself,
      onCommit(rows) {
        if (rows === 0 && execution.settings.failOnEmptyInsert) {
          throw new MortiseError("INVALID_INPUT", "The query gave no rows, and failOnEmptyInsert is set", {
            code: "InsertCannotBeEmpty",
          });
        }
        onCommit(rows);
      },
    });
  } finally {
    endTurn?.();
  }
}

/** Fails the write on a row without a time, or with one outside what the statement overwrites. */
function withCheckedTime(bound: BoundIngestion): BoundIngestion {
  const [{ column: time }, ...others] = bound.columns as [NamedColumn, ...NamedColumn[]];
  const isNull = failure(
    "InsertTimeNull",
    text(`A row's ${TIME_COLUMN} is NULL; TIME_PARSE gives that for text that it cannot read`),
    TIMESTAMP,
  );
  const outside = call(
    CONCAT,
    text(`A row's ${TIME_COLUMN}, `),
    isoText(time, UTC),
    text(", is outside the range of OVERWRITE WHERE"),
  );
  const inRange =
    typeof bound.overwrite === "function"
      ? when(bound.overwrite(time), time, failure("InsertTimeOutOfBounds", outside, TIMESTAMP))
      : time;
  const checked = computed(TIME_COLUMN, coalesce(inRange, isNull));
  return {
    ...bound,
    plan: project(
      bound.plan,
      outputOf(bound.plan).map((column) => (column === time ? checked : kept(column))),
    ),
    columns: [{ name: TIME_COLUMN, column: checked.column }, ...others],
    clusterBy: bound.clusterBy.map((column) => (column === time ? checked.column : column)),
  };
}
