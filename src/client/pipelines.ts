// The routes of pipelines. docs/pipelines.md lists them.
import { type Query, queryString } from "./query-string.ts";

/** Such as `pipelinesUrl(["jobs", name, "logs"], { after: 3 })`. */
export function pipelinesUrl(segments: readonly string[], query: Query = {}): string {
  return `/mortise/v1/${segments.map(encodeURIComponent).join("/")}?${queryString(query)}`;
}
