// Versions of tables and branches, and whether a result that was made from some of them is still good.
import type { Inputs, Table, Version } from "./table.ts";

/** What a snapshot knows of versions. Asked twice, it answers the same. */
export interface Moment {
  readonly tables: ReadonlyMap<string, Table>;
  /** In milliseconds since 1970. */
  readonly taken: number;
  /** The id of the finished commit that a `branchKey` names, unless a job has yet to make it. */
  commitOf(branch: string): string | undefined;
}

/** Unlike a table's key, it has no `/`. */
export function branchKey(repo: string, reference: string): string {
  return `${repo}@${reference}`;
}

export function isBranch(input: string): boolean {
  return !input.includes("/");
}

/** `input` is a `tableKey` or a `branchKey`. A view's version is that of its definition. */
export function versionOf(moment: Moment, input: string): Version {
  return (isBranch(input) ? moment.commitOf(input) : moment.tables.get(input)?.version) ?? null;
}

/** The first input that no longer has its version. Rows that came from an unknown commit match none. */
export function changedInput(moment: Moment, inputs: Inputs): string | undefined {
  return Object.keys(inputs).find((input) => inputs[input] === null || inputs[input] !== versionOf(moment, input));
}

/** Why a materialized view's stored rows may not be read, if that is so. */
export function whyStale(moment: Moment, { materialized }: Table): string | undefined {
  if (materialized?.refreshed === undefined) return "It has not been refreshed yet";
  const input = changedInput(moment, materialized.inputs);
  if (input === undefined)
    return moment.taken > (materialized.expires ?? moment.taken) ? "It is past its declared age" : undefined;
  const what = versionOf(moment, input) !== null ? "has changed" : isBranch(input) ? "has no final commit" : "is gone";
  return `'${input.replace("/", ".")}' ${what}`;
}

export function isCurrent(moment: Moment, view: Table): boolean {
  return whyStale(moment, view) === undefined;
}

/** Whether a name stands for a query here, and not for stored rows. */
export function meansQuery(moment: Moment, table: Table): boolean {
  return table.view !== undefined && !(table.materialized && isCurrent(moment, table));
}
