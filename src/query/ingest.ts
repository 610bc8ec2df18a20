// INSERT and REPLACE: from a bound statement to a committed write.
import { MortiseError } from "../base/errors.ts";
import type { BoundIngestion } from "../plan/bind/ingestion.ts";
import type { NamedColumn, Scope } from "../plan/bind/scope.ts";
import { call, text } from "../plan/expr.ts";
import { coalesce, failure, isNull, not, when } from "../plan/functions/logic.ts";
import { CONCAT } from "../plan/functions/operators.ts";
import { isoText } from "../plan/functions/time-text.ts";
import { computed, filter, kept, project } from "../plan/plan.ts";
import { DEFAULT_SCHEMA, TIME_COLUMN } from "../plan/relation.ts";
import { UTC } from "../plan/time.ts";
import { nodesOf, outputOf } from "../plan/traverse.ts";
import { TIMESTAMP } from "../plan/types.ts";
import type { Storage } from "../storage/storage.ts";
import type { Execution, Pinned } from "./execution.ts";

const TIME_NULL = "InsertTimeNull";
const TIME_OUTSIDE = "InsertTimeOutOfBounds";

/** `bind` may be called twice: a write that depends on its own table is bound again once it is that table's turn. */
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
  const needsTurn = readsItself || execution.request.createsTable === true;
  const endTurn = needsTurn ? await storage.writes.takeTurn(target) : undefined;
  try {
    if (needsTurn) {
      ({ session, scope } = await execution.resolve());
      bound = bind(scope);
    }
    if (execution.request.createsTable && scope.context.catalog.relation(target.schema, target.name)) {
      throw tableExists(target.name);
    }
    const { plan, columns, clusterBy, granularity, overwrite } = withCheckedTime(bound);
    const { lowered, job } = await execution.stage(plan);
    // Workers that cannot reach the store send their rows here.
    if (job && !job.sharesStore) await job.collect(session);
    await session.trackProgress();
    await storage.writes.write(session, {
      ...target,
      plan: lowered,
      writeRemotely: job?.sharesStore ? (write) => job.write(session, write) : undefined,
      columns,
      clusterBy,
      overwrite,
      partition: granularity && { time: (columns[0] as NamedColumn).column, period: granularity },
      hasTurn: needsTurn,
      onCommit(rows) {
        if (rows === 0 && execution.settings.failOnEmptyInsert) {
          throw new MortiseError("INVALID_INPUT", "The query gave no rows, and failOnEmptyInsert is set", {
            code: "InsertCannotBeEmpty",
          });
        }
        onCommit(rows);
      },
    });
  } catch (error) {
    throw await withRowAtFault(error, bound, execution);
  } finally {
    endTurn?.();
  }
}

export function tableExists(name: string): MortiseError {
  return new MortiseError("CONFLICT", `The table '${name}' exists; choose --append or --replace`);
}

/** Adds the file, line and value to a fault in a row's time. */
async function withRowAtFault(error: unknown, bound: BoundIngestion, execution: Execution): Promise<unknown> {
  if (!(error instanceof MortiseError) || (error.code !== TIME_NULL && error.code !== TIME_OUTSIDE)) return error;
  const { plan, columns, overwrite } = bound;
  const time = (columns[0] as NamedColumn).column;
  const isOutside = error.code === TIME_OUTSIDE && typeof overwrite === "function";
  const row = await execution.inputs.trace(filter(plan, isOutside ? not(overwrite(time)) : isNull(time)), time);
  if (!row) return error;
  const fault = isOutside ? "is outside the range of OVERWRITE WHERE" : "is NULL";
  const message = `${row.place}: ${TIME_COLUMN} ${fault}${row.values && `, where ${row.values}`}`;
  return new MortiseError("INVALID_INPUT", message, { code: error.code });
}

/** Fails the write on a row without a time, or with one outside what the statement overwrites. */
function withCheckedTime(bound: BoundIngestion): BoundIngestion {
  const [{ column: time }, ...others] = bound.columns as [NamedColumn, ...NamedColumn[]];
  const noTime = failure(
    TIME_NULL,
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
      ? when(not(bound.overwrite(time)), failure(TIME_OUTSIDE, outside, TIMESTAMP), time)
      : time;
  const checked = computed(TIME_COLUMN, coalesce(inRange, noTime));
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
