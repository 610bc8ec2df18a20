// Chooses each column's type from every one of its values, so that a late row cannot be lost.
import { printQuery } from "../../../engines/duckdb/print-plan.ts";
import { call, type Expr, text } from "../../../plan/expr.ts";
import { primitive } from "../../../plan/functions/entry.ts";
import { isNotNull, isNull } from "../../../plan/functions/logic.ts";
import { type Aggregator, aggregate, aggregateCall } from "../../../plan/plan.ts";
import { BOOLEAN, isTime, VARCHAR } from "../../../plan/types.ts";
import { readFields } from "../file-relation.ts";
import { badInput, excerpt, type OpenedFile } from "../opened-file.ts";
import type { Workspace } from "../workspace.ts";
import type { ReadingOptions } from "./options.ts";
import { type Convention, cellReadings, integers, jsonReadings, plainFractions, type Reading } from "./readings.ts";

export interface TextColumn {
  readonly name: string;
  /** Its values in the first rows. Those of a JSON file are JSON. */
  readonly sample: readonly string[];
}

export interface InferredColumn {
  readonly name: string;
  /** None for a column that stays text. */
  readonly reading?: Reading;
  readonly neverNull: boolean;
  readonly isEmpty: boolean;
}

const NULL_IF = primitive("nullif", VARCHAR, "NULLIF($0, $1)");
const TRIM = primitive("trim", VARCHAR, "trim($0)");
const UNQUOTE = primitive("unquote", VARCHAR, `trim($0, '"')`);
const EVERY: Aggregator = { name: "every", returns: BOOLEAN, duckdb: "bool_and" };

const choices: readonly { readonly conventions: readonly Convention[]; readonly question: string }[] = [
  { conventions: ["point", "comma"], question: "could have a decimal point or a decimal comma; choose with --decimal" },
  { conventions: ["day-first", "month-first"], question: "could be day-first or month-first; choose with --dates" },
];

/** A column's value, from its field's. */
export function columnValue(field: Expr, reading: Reading | undefined, options: ReadingOptions): Expr {
  return reading ? call(reading.value, cleaned(field, options)) : orNull(field, options.null);
}

const orNull = (value: Expr, marker?: string): Expr =>
  marker === undefined ? value : call(NULL_IF, value, text(marker));
const cleaned = (field: Expr, options: ReadingOptions): Expr => orNull(orNull(call(TRIM, field), ""), options.null);

/** `file` has a field for each of `columns`. Those of a JSON file are raw, so that "3" is told from 3. */
export async function inferTypes(
  file: OpenedFile,
  columns: readonly TextColumn[],
  options: ReadingOptions,
  workspace: Workspace,
): Promise<InferredColumn[]> {
  const isJson = file.source.kind === "json";
  const absent = ["", options.null].flatMap((marker) => (isJson ? JSON.stringify(marker) : marker) ?? []);
  const ruledOut = [options.decimal, options.dates].flatMap((chosen) => (chosen ? rivalsOf(chosen) : []));
  const found = columns.map(({ name, sample }, index) => {
    const values = sample.map((value) => value.trim()).filter((value) => !absent.includes(value));
    const matches = ({ shape, type, convention }: Reading): boolean =>
      !ruledOut.some((each) => each === convention) &&
      values.every((value) => shape.test(isJson && isTime(type) ? value.replace(/^"|"$/g, "") : value));
    const possible = options.text.includes(name) ? [] : (isJson ? jsonReadings : cellReadings).filter(matches);
    return { name, index, values, possible, fitting: [] as Reading[], neverNull: false, isEmpty: false };
  });

  /** One pass over the file, which tries the first few of the readings that each column has left. */
  async function tryReadings(count: (possible: readonly Reading[]) => number): Promise<void> {
    const open = found.filter(
      ({ possible, fitting, isEmpty }) => possible.length > 0 && fitting.length === 0 && !isEmpty,
    );
    if (open.length === 0) return;
    const { read, fields } = readFields(file, open);
    const tried = open.map(({ possible }) => possible.splice(0, count(possible)));
    const calls = fields.flatMap(({ stored }, place) => {
      const value = absent.reduce(orNull, isJson ? stored : call(TRIM, stored));
      const fits = ({ fits, type }: Reading): Expr => call(fits, isJson && isTime(type) ? call(UNQUOTE, value) : value);
      return [isNotNull(value), isNull(value), ...(tried[place] ?? []).map(fits)].map((test) =>
        aggregateCall(EVERY, [test]),
      );
    });
    const results = calls.map(({ column }) => column);
    const [row = []] = await workspace.rows<(boolean | null)[]>(printQuery(aggregate(read, [], calls), results));
    const answers = row.values();
    for (const [place, column] of open.entries()) {
      column.neverNull = answers.next().value === true;
      column.isEmpty = answers.next().value === true;
      // The answer for a column without values is NULL, and it stays text.
      column.fitting = (tried[place] ?? []).filter(() => answers.next().value === true);
    }
  }

  // Most columns are what their first rows look like. Readings with a rival are tried beside it.
  await tryReadings(([first]) => (first?.convention ? Number.POSITIVE_INFINITY : 1));
  await tryReadings(({ length }) => length);

  const conventionsOf = (fitting: readonly Reading[]): Set<Convention | undefined> =>
    new Set(fitting[0]?.convention ? fitting.map(({ convention }) => convention) : []);
  const settled = new Set(
    found.flatMap(({ fitting }) => (conventionsOf(fitting).size === 1 ? [fitting[0]?.convention] : [])),
  );
  const hasSemicolons = file.source.kind === "delimited" && options.delimiter === ";";
  return found.map(({ name, values, fitting, neverNull, isEmpty }) => {
    const readAs = (reading?: Reading): InferredColumn => ({ name, reading, neverNull, isEmpty });
    const choice = choices.find(({ conventions }) => conventions.every((each) => conventionsOf(fitting).has(each)));
    if (!choice) return readAs(fitting[0]);
    // The file's other columns may show which convention it follows.
    const shown = choice.conventions.filter((each) => settled.has(each));
    if (shown.length === 1) return readAs(fitting.find(({ convention }) => convention === shown[0]));
    // Semicolons separate the fields where the comma is the decimal mark. Elsewhere 1.234 is what it looks like.
    if (fitting[0] === plainFractions && !hasSemicolons) return readAs(plainFractions);
    const example = values.find((value) => !integers.shape.test(value));
    const subject = `${example ? excerpt(example) : "a value"} in the column '${name}'`;
    throw badInput(file.label, undefined, `${subject} ${choice.question} ${choice.conventions.join(" or ")}`);
  });
}

function rivalsOf(chosen: Convention): Convention[] {
  return choices.flatMap(({ conventions }) =>
    conventions.includes(chosen) ? conventions.filter((each) => each !== chosen) : [],
  );
}
