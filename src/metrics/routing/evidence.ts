// What only the data can tell: whether a node still binds, and whether a link repeats or loses rows.
// Each finding is kept until a table under it changes.
import { MortiseError } from "../../base/errors.ts";
import { bindQuery } from "../../plan/bind/query.ts";
import { type BoundQuery, Scope } from "../../plan/bind/scope.ts";
import { sameType } from "../../plan/types.ts";
import { encodeRows } from "../../query/encode.ts";
import type { Execution, Pinned } from "../../query/execution.ts";
import { rowsOf } from "../../query/outcome.ts";
import { InputRecorder } from "../../query/views/inputs.ts";
import { parse } from "../../sql/parse.ts";
import { quoteText } from "../../sql/quote.ts";
import type { Query } from "../../sql/syntax.ts";
import { changedInput } from "../../storage/freshness.ts";
import type { Inputs } from "../../storage/table.ts";
import type { Link, NodeColumn, TableNode } from "../model/model.ts";
import { byLowerName } from "../model/sources.ts";
import { conditionText, type Definitions, placeText, statementOf } from "../sql/definitions.ts";
import { nameText } from "../sql/print.ts";
import type { Selection } from "./candidate.ts";
import type { Place } from "./paths.ts";

type Findings<Subject extends object, Value> = WeakMap<Subject, { readonly inputs: Inputs; readonly value: Value }>;
type Row = readonly unknown[];
type Columns = ReadonlyMap<string, NodeColumn>;

const nodeColumns: Findings<TableNode, Columns> = new WeakMap();
const repeatedKeys: Findings<Link, Row | undefined> = new WeakMap();
const repeatedMatches: Findings<Link, Row | undefined> = new WeakMap();
const extents: Findings<Place, Row> = new WeakMap();
const unmatchedRows: Findings<Link, Row | undefined> = new WeakMap();

const columnOf =
  (alias: string) =>
  (column: NodeColumn): string =>
    `${alias}.${nameText(column.name)}`;

/** The values that a link joins by, once each, and its condition between those as `f` and the dimension as `d`. */
function sidesOf(link: Link, definitions: Definitions): { names: NodeColumn[]; values: string; on: string } {
  const names = [
    ...new Set([...link.columns.values()].filter(({ side }) => side === "from").map(({ column }) => column)),
  ];
  return {
    names,
    values: `(SELECT DISTINCT ${names.map(columnOf("t")).join(", ") || "1"} FROM ${definitions.table(link.from)} t) f`,
    on: conditionText(link, { from: columnOf("f"), to: columnOf("d") }),
  };
}

export class Evidence {
  /** What could not be kept for later statements still holds for this one. */
  private readonly own = new Map<object, Map<object, unknown>>();

  constructor(
    readonly execution: Execution,
    readonly pinned: Pinned,
  ) {}

  bind(sql: string, context = this.pinned.scope.context): BoundQuery {
    return bindQuery(parse(sql, context.dialect).statement as Query, new Scope(context));
  }

  /** A recorder that has watched the query being bound. It throws if the query reads what could change unannounced. */
  record(sql: string, maxAgeMs?: number): { bound: BoundQuery; recorder: InputRecorder } {
    const recorder = new InputRecorder(this.pinned.snapshot, this.execution.environment);
    return { bound: this.bind(sql, recorder.watching(this.pinned.scope.context, maxAgeMs)), recorder };
  }

  /** For queries whose answer is small. */
  async rows(bound: BoundQuery): Promise<Row[]> {
    const style = { zone: this.pinned.scope.zone, timesAsMillis: false, stringifyArrays: false };
    const chunks: Buffer[] = [];
    for await (const chunk of encodeRows(await rowsOf(bound, this.execution), { name: "array" }, style))
      chunks.push(chunk);
    return JSON.parse(Buffer.concat(chunks).toString());
  }

  /** The columns that a node has now, or why it has none. */
  async columnsOf(node: TableNode): Promise<Columns | string> {
    const sql = (definitions: Definitions): string => `SELECT * FROM ${definitions.table(node)}`;
    try {
      return await this.find(nodeColumns, node, sql, ({ columns }) =>
        byLowerName(columns.map(({ name, column }) => ({ name, type: column.type }))),
      );
    } catch (error) {
      if (error instanceof MortiseError && error.category === "INVALID_INPUT") return error.reason;
      throw error;
    }
  }

  /** An example of a row that the link would repeat, if there is one. */
  async repeatedBy(link: Link): Promise<string | undefined> {
    // Keys of unlike types may differ as they are stored, and be equal once converted.
    const keys = [...link.keys]
      .filter(([key, foreign]) => sameType(key.type, foreign.type))
      .map(([key]) => columnOf("d")(key));
    const repeatedKey = (definitions: Definitions): string =>
      `SELECT 1 FROM ${definitions.table(link.to)} d WHERE ${keys.map((key) => `${key} IS NOT NULL`).join(" AND ")} GROUP BY ${keys} HAVING COUNT(*) > 1`;
    // This reads the dimension alone, so its finding outlasts every write to the facts.
    if (keys.length > 0 && !(await this.firstRow(repeatedKeys, link, repeatedKey))) return undefined;
    const row = await this.firstRow(repeatedMatches, link, (definitions) => {
      const { names, values, on } = sidesOf(link, definitions);
      const listed = names.map(columnOf("f"));
      const example = names.map(
        (name) => `CONCAT(${quoteText(`${name.name} = `)}, CAST(${columnOf("f")(name)} AS STRING))`,
      );
      const grouping = listed.length > 0 ? ` GROUP BY ${listed}` : "";
      return `SELECT ${["COUNT(*)", ...example]} FROM ${values} JOIN ${definitions.table(link.to)} d ON ${on}${grouping} HAVING COUNT(*) > 1`;
    });
    return row && `${row.slice(1).filter(Boolean).join(", ") || "each row"} matches ${row[0]} rows`;
  }

  /** Whether some row has no match. */
  async losesRows(link: Link): Promise<boolean> {
    const unmatched = (definitions: Definitions): string => {
      const { values, on } = sidesOf(link, definitions);
      return `SELECT 1 FROM ${values} LEFT ANTI JOIN ${definitions.table(link.to)} d ON ${on}`;
    };
    return (await this.firstRow(unmatchedRows, link, unmatched)) !== undefined;
  }

  /** The least and the greatest value at one of a selection's places, as text. */
  extentOf(place: Place, { node }: Selection): Promise<Row> {
    const ends = ["MIN", "MAX"].map((end) => `CAST(${end}(${placeText(place)}) AS STRING)`);
    const sql = (definitions: Definitions): string =>
      `SELECT ${ends} FROM ${definitions.table(node)} t0${definitions.joins(place.step.path)}`;
    return this.find(extents, place, sql, async (bound) => (await this.rows(bound)).flat());
  }

  private firstRow(
    findings: Findings<Link, Row | undefined>,
    link: Link,
    sql: (definitions: Definitions) => string,
  ): Promise<Row | undefined> {
    return this.find(
      findings,
      link,
      (definitions) => `${sql(definitions)} LIMIT 1`,
      async (bound) => (await this.rows(bound))[0],
    );
  }

  private async find<Subject extends object, Value>(
    findings: Findings<Subject, Value>,
    subject: Subject,
    body: (definitions: Definitions) => string,
    conclude: (bound: BoundQuery) => Value | Promise<Value>,
  ): Promise<Value> {
    const kept = findings.get(subject);
    if (kept && changedInput(this.pinned.snapshot, kept.inputs) === undefined) return kept.value;
    const own = this.own.get(findings) ?? new Map<object, unknown>();
    if (own.has(subject)) return own.get(subject) as Value;
    const { bound, inputs } = this.bindWithInputs(statementOf(body));
    const value = await conclude(bound);
    if (inputs) findings.set(subject, { inputs, value });
    else this.own.set(findings, own.set(subject, value));
    return value;
  }

  private bindWithInputs(sql: string): { bound: BoundQuery; inputs?: Inputs } {
    try {
      const { bound, recorder } = this.record(sql);
      return { bound, inputs: recorder.expires === undefined ? recorder.inputs : undefined };
    } catch (error) {
      if (error instanceof MortiseError && error.category === "UNSUPPORTED") return { bound: this.bind(sql) };
      throw error;
    }
  }
}
