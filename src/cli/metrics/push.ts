import { invalidInput } from "../../base/errors.ts";
import type { Client } from "../../client/client.ts";
import type { DeploymentInfo } from "../../client/metrics.ts";
import { readProject } from "./project.ts";

export interface PushFlags {
  readonly dryRun?: boolean;
  readonly namespace?: string;
  readonly allowEmpty?: boolean;
}

/** Throws all of the project's errors at once. */
export async function pushProject(client: Client, directory: string, flags: PushFlags = {}): Promise<DeploymentInfo> {
  const json = { ...readProject(directory, flags.namespace), allow_empty: flags.allowEmpty };
  const deployment = await client.json<DeploymentInfo>("POST", flags.dryRun ? "/deployments/impact" : "/deployments", {
    json,
  });
  if (deployment.status === "success") return deployment;
  const { length } = deployment.results;
  const lines = deployment.results.map(({ message }) => `  ${message}`);
  throw invalidInput(
    [`The project has ${length} ${length === 1 ? "error" : "errors"}, so nothing was changed`, ...lines].join("\n"),
  );
}
