// The routes of pipelines. docs/pipelines.md lists them.
import { stringify } from "node:querystring";

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** Such as `pipelinesUrl(["jobs", name, "logs"], { after: 3 })`. */
export function pipelinesUrl(segments: readonly string[], query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `/mortise/v1/${segments.map(encodeURIComponent).join("/")}?${stringify(Object.fromEntries(given))}`;
}
