import type { ReactNode } from "react";
import type { LookupInfo } from "../../../src/sources/lookups/lookups.ts";
import { apiUrl, useGet } from "../lib/api.ts";
import { localTime } from "../lib/format.ts";

/** Says so if a lookup does not hold what its source does. */
export function LookupStatus({ name }: { name: string }): ReactNode {
  const lookups = useGet<LookupInfo[]>(apiUrl(["lookups"]), { refreshInterval: 3000 });
  const { loaded = true, error, failingSince } = lookups.data?.find((lookup) => lookup.name === name) ?? {};
  if (loaded && !error) return null;
  const since = failingSince ? ` since ${localTime(failingSince)}` : "";
  return <p className="warning">{error ? `Its refreshes have failed${since}: ${error}` : "It is still loading."}</p>;
}
