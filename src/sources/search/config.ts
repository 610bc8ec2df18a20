// The clusters that the server may read, each under the name of its schema.

import { z } from "zod";
import type { Scratch } from "../../base/scratch.ts";
import { validated } from "../../base/validate.ts";
import type { SearchClusters } from "./source.ts";

export interface ClusterConfig {
  /** It may hold a user name and password. */
  readonly url: string;
  readonly username?: string;
  readonly password?: string;
  readonly apiKey?: string;
  readonly caFile?: string;
  /** The fields that hold arrays, by the name of an index, alias or pattern. */
  readonly arrays?: Readonly<Record<string, readonly string[]>>;
}

export type SearchConfig = Readonly<Record<string, ClusterConfig>>;

const httpUrl = z.url({ protocol: /^https?$/, error: "expected a URL that starts with http:// or https://" });

export function searchConfig(path: z.ZodType<string, string>): z.ZodType<SearchConfig> {
  const cluster = z
    .strictObject({
      url: httpUrl,
      username: z.string().optional(),
      password: z.string().optional(),
      apiKey: z
        .string()
        .trim()
        .regex(/^[!-~]+$/, "expected the key as the cluster encoded it, on one line")
        .optional(),
      caFile: path.optional(),
      arrays: z.record(z.string(), z.array(z.string())).optional(),
    })
    .refine(({ username, apiKey }) => !(username && apiKey), "give a username or an apiKey, not both")
    .refine(({ username, password }) => !username === !password, "username and password go together");
  return z.record(z.string(), cluster).default({});
}

/** The code that reads clusters is loaded only if there is one. That of `--search-url` comes first. */
export async function searchClusters(
  config: SearchConfig,
  url: string | undefined,
  scratch: Scratch,
  takenSchemas: readonly string[],
): Promise<SearchClusters | undefined> {
  const { search, ...others } = config;
  const all =
    url === undefined ? config : { search: { ...search, url: validated(httpUrl, url, "--search-url") }, ...others };
  if (Object.keys(all).length === 0) return undefined;
  const { SearchClusters } = await import("./source.ts");
  return new SearchClusters(all, scratch, takenSchemas);
}
