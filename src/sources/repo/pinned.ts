// REPO_FILES under a materialized view, which must know the commit that it has read.

import { memoized } from "../../base/collections.ts";
import { parseAddress } from "../../repos/address.ts";
import type { Literal, TableFunction } from "../../sql/syntax.ts";
import { branchKey, isBranch, type Moment } from "../../storage/freshness.ts";

export const hasViewOnRepo: (tables: Moment["tables"]) => boolean = memoized((tables: Moment["tables"]) =>
  [...tables.values()].some(({ materialized }) => materialized && Object.keys(materialized.inputs).some(isBranch)),
);

function addressIn({ name, args: [first] }: TableFunction): Literal | undefined {
  return name === "REPO_FILES" && first?.kind === "literal" && first.form === "string" ? first : undefined;
}

/** The `branchKey` of what a call reads, if it is one of REPO_FILES. */
export function branchOf(call: TableFunction): string | undefined {
  const address = addressIn(call);
  if (!address) return undefined;
  const { repo, reference = "master" } = parseAddress(address.text);
  return branchKey(repo, reference);
}

/** The same call, on one commit. */
export function atCommit(call: TableFunction, commit: string | undefined): TableFunction {
  const address = addressIn(call);
  if (!address || commit === undefined) return call;
  const { repo, path = "/" } = parseAddress(address.text);
  return { ...call, args: call.args.with(0, { ...address, text: `${repo}@${commit}:${path}` }) };
}
