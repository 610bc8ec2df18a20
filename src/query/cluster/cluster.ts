// Decides whether a plan goes to Spark, and makes it ready to.
import { readFile } from "node:fs/promises";
import { sumOf } from "../../base/collections.ts";
import { invalidInput } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { parseAddress } from "../../engines/spark/address.ts";
import { SparkClient } from "../../engines/spark/client.ts";
import { isRefusal, refusal } from "../../engines/spark/refusal.ts";
import { bytesOf, type Cluster, describeBytes } from "../../optimizer/cluster/exchanges.ts";
import { outerColumns } from "../../plan/columns.ts";
import type { Plan } from "../../plan/plan.ts";
import { nodesOf, outputOf, subqueriesOf } from "../../plan/traverse.ts";
import type { Statement } from "../../sql/syntax.ts";
import type { Storage } from "../../storage/storage.ts";
import type { EngineChoice } from "../../tasks/tasks.ts";
import type { Execution, Planned } from "../execution.ts";
import { embedded } from "./choice.ts";
import type { SparkConfig } from "./config.ts";
import { inputsRead, mostBytesRead } from "./inputs.ts";
import { Job } from "./job.ts";

/** Whether work is large enough for the cluster is decided without asking it anything. */
const ASSUMED_WORKERS = 8;

export type Placement = { readonly engine: EngineChoice } & (
  | { readonly job?: undefined }
  | (Planned & { readonly job: Job })
);

export class SparkCluster {
  private constructor(
    private readonly client: SparkClient,
    private readonly config: SparkConfig,
    private readonly storage: Storage,
  ) {}

  /** Nothing is sent yet: the server starts whether or not the cluster is up. */
  static async open(url: string, config: SparkConfig, storage: Storage): Promise<SparkCluster> {
    const address = parseAddress(url, config.token ?? process.env.SPARK_CONNECT_AUTHENTICATE_TOKEN);
    const { caFile } = config;
    const authority =
      caFile === undefined
        ? undefined
        : await readFile(caFile).catch(({ code }) => {
            throw invalidInput(`Spark's caFile ${caFile} cannot be read (${code})`);
          });
    return new SparkCluster(
      new SparkClient({ ...address, usesTls: address.usesTls || !!authority }, authority),
      config,
      storage,
    );
  }

  /** `planFor` optimizes and stages `bound`. A query that demands Spark and cannot run there is refused. */
  async place(
    bound: Plan,
    statement: Statement,
    execution: Execution,
    planFor: (cluster: Cluster) => Promise<Planned>,
  ): Promise<Placement> {
    const { settings, signal } = execution;
    const { minInputSize } = this.config;
    const isForced = settings.engine === "spark";
    const isSmall = embedded(`its estimated input is not above ${describeBytes(minInputSize)}`);
    if (!isForced && mostBytesRead(bound) <= minInputSize) return { engine: isSmall };
    const { maxNumTasks = Infinity } = settings;
    const mostTasks = maxNumTasks > limits.sparkPartitions ? undefined : Math.max(1, maxNumTasks - 1);
    const jobFor = async (cores: number): Promise<Planned & { job: Job }> => {
      const cluster: Cluster = {
        workers: Math.min(cores, mostTasks ?? cores),
        broadcastBytes: this.config.broadcastSize,
        mostBroadcastBytes: this.config.maxBroadcastSize,
        algorithm: settings.sqlJoinAlgorithm,
      };
      const planned = await planFor(cluster);
      const { client, storage, sharesStore } = this;
      const job = new Job(planned.optimized.plan, outputOf(bound), {
        client,
        storage,
        sharesStore,
        cluster,
        mostTasks,
        signal,
      });
      return { ...planned, optimized: { ...planned.optimized, plan: job.plan }, job };
    };
    let why = "the query asks for it";
    if (!isForced) {
      try {
        const { plan } = (await jobFor(ASSUMED_WORKERS)).optimized;
        const bytes = sumOf(inputsRead(plan), (input) => input.bytes);
        if (bytes <= minInputSize) return { engine: isSmall };
        this.checkUnasked(plan, statement);
        why = `its estimated input of ${describeBytes(bytes)} is above ${describeBytes(minInputSize)}`;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        return { engine: embedded(error.message.replace(/^./, (first) => first.toLowerCase())) };
      }
    }
    const engine = { name: "spark", why } as const;
    // A task that fails from here on says where it was to run.
    execution.engine = engine;
    return { engine, ...(await jobFor(await this.client.cores(signal))) };
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private get sharesStore(): boolean {
    return this.storage.store.isShared || (this.config.sharedDataDir ?? this.client.address.isLoopback);
  }

  /** Work that nobody sent to Spark must not fail there, so what Spark only might take stays here. */
  private checkUnasked(plan: Plan, statement: Statement): void {
    if (!this.sharesStore) throw refusal("Work on a data directory that the workers cannot read");
    // Only the workers' own writes do not pass through the driver. Once rows have been sent, there is no second try.
    if (statement.kind !== "ingestion" && bytesOf(plan) > limits.sparkResultBytes)
      throw refusal(`A result estimated at ${describeBytes(bytesOf(plan))}, which must pass through the driver,`);
    for (const { scan, bytes } of inputsRead(plan)) {
      // An estimate may be far too low.
      if (!scan.relation.readShared && bytes > limits.sparkTravellingBytes / 16)
        throw refusal(`A read of '${scan.relation.name}', which only this server can reach,`);
      const wide = outputOf(scan).find(({ type }) => type.kind === "largeint");
      if (wide) throw refusal(`The LARGEINT column '${wide.name}', which may hold 39 digits,`);
    }
    if ([...nodesOf(plan)].flatMap(subqueriesOf).some((subquery) => outerColumns(subquery.plan).size > 0))
      throw refusal("A correlated subquery that no rewrite made a join");
  }
}
