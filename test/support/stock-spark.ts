// Spark as its own users reach it, and what its monitoring API says of the tasks that it ran.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { tableFromIPC } from "@uwdata/flechette";
import { parseAddress } from "../../src/engines/spark/address.ts";
import { Channel } from "../../src/engines/spark/channel.ts";
import { pairsOf } from "../../src/engines/spark/protocol.ts";

/** A session with Spark's defaults, but for `settings`. */
export async function stockSession(url: string, settings: Record<string, string | number | boolean> = {}) {
  const channel = new Channel(parseAddress(url), undefined);
  const sessionId = randomUUID();
  const pairs = pairsOf({ "spark.sql.session.timeZone": "UTC", ...settings });
  await channel.ask("Config", { sessionId, operation: { set: { pairs } } });
  return {
    async run(text: string) {
      const rows: unknown[][] = [];
      for await (const { batch } of channel.execute({ sessionId, plan: { root: { sql: { text } } } })) {
        const table = batch && tableFromIPC(new Uint8Array(batch.arrow));
        for (let row = 0; table && row < table.numRows; row++)
          rows.push(table.children.map((column) => column.at(row)));
      }
      return rows;
    },
    close: () => channel.close(),
  };
}

interface Stage {
  stageId: number;
  status: string;
  numTasks: number;
  shuffleWriteRecords: number;
  executorCpuTime: number;
  tasks: Record<string, { status: string; taskMetrics?: { shuffleReadMetrics: { recordsRead: number } } }>;
}

export function monitorOf(ui: string) {
  const read = async (path: string) => (await fetch(`${ui}/api/v1/applications${path}`)).json();
  const get = async (path: string) => read(`/${(await read(""))[0].id}/${path}`);
  /** The API hears of events a moment after they happen. */
  async function idle() {
    do await sleep(150);
    while ((await get("jobs?status=running")).length > 0);
  }
  return {
    get,
    /** What the tasks that `work` caused did. `busiest` is the most shuffled rows that any one of them read. */
    async during<T>(work: () => Promise<T>) {
      await idle();
      const last = Math.max(-1, ...(await get("stages")).map((stage: Stage) => stage.stageId));
      const result = await work();
      await idle();
      const listed: Stage[] = (await get("stages?status=complete")).filter((stage: Stage) => stage.stageId > last);
      const stages: Stage[] = (await Promise.all(listed.map(({ stageId }) => get(`stages/${stageId}`)))).flat();
      const tasks = stages.flatMap((stage) => Object.values(stage.tasks));
      return {
        result,
        shuffled: stages.reduce((sum, stage) => sum + stage.shuffleWriteRecords, 0),
        busiest: Math.max(0, ...tasks.map((task) => task.taskMetrics?.shuffleReadMetrics.recordsRead ?? 0)),
        cpuSeconds: stages.reduce((sum, stage) => sum + stage.executorCpuTime, 0) / 1e9,
        mostTasks: Math.max(0, ...stages.map((stage) => stage.numTasks)),
      };
    },
  };
}
