// The clusters that the server may read, each under the name of its schema.
import { z } from "zod";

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

export function searchConfig(path: z.ZodType<string, string>): z.ZodType<SearchConfig> {
  const cluster = z
    .strictObject({
      url: z.url({ protocol: /^https?$/, error: "expected a URL that starts with http:// or https://" }),
      username: z.string().optional(),
      password: z.string().optional(),
      apiKey: z.string().optional(),
      caFile: path.optional(),
      arrays: z.record(z.string(), z.array(z.string())).optional(),
    })
    .refine(({ username, apiKey }) => !(username && apiKey), "give a username or an apiKey, not both")
    .refine(({ username, password }) => !username === !password, "username and password go together");
  return z.record(z.string(), cluster).default({});
}
