// The verbs of jobs, datums and logs.
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { invalidInput, MortiseError, notFound } from "../../base/errors.ts";
import { Client } from "../../client/client.ts";
import { pipelinesUrl } from "../../client/pipelines.ts";
import type { DatumInfo, InputFileInfo, JobInfo } from "../../pipelines/info.ts";
import type { LogPage } from "../../pipelines/jobs.ts";
import { type RawFlag, type Verbs, withRaw } from "../pachctl/frame.ts";
import { ago, binarySize, type Columns, printDetails, printList } from "../pachctl/print.ts";
import { showingProgress } from "../pachctl/waiting.ts";
import { duration, printable } from "../terminal.ts";
import { readSpecs } from "./specs.ts";

export const stateWord = (state?: string): string | undefined => state?.replace(/^(JOB|PIPELINE)_/, "").toLowerCase();

const jobName = ({ job }: JobInfo): string => `${job.pipeline.name}@${job.id}`;
const took = ({ started, finished }: JobInfo): string | undefined =>
  started && finished && duration(Date.parse(finished) - Date.parse(started));

const jobColumns: Columns<JobInfo> = {
  ID: ({ job }) => job.id,
  PIPELINE: ({ job }) => job.pipeline.name,
  STARTED: ({ started }) => ago(started),
  DURATION: took,
  RESTART: ({ restart }) => restart,
  PROGRESS: ({ data_processed, data_skipped, data_recovered, data_total }) =>
    `${data_processed} + ${data_skipped}${data_recovered > 0 ? ` + ${data_recovered}` : ""} / ${data_total}`,
  DL: ({ stats }) => binarySize(stats.download_bytes),
  UL: ({ stats }) => binarySize(stats.upload_bytes),
  STATE: ({ state }) => stateWord(state),
};

const jobDetails: Columns<JobInfo> = {
  ID: ({ job }) => job.id,
  Pipeline: ({ job }) => job.pipeline.name,
  Started: ({ started }) => ago(started),
  Duration: took,
  State: ({ state }) => stateWord(state),
  Processed: ({ data_processed }) => data_processed,
  Failed: ({ data_failed }) => data_failed,
  Skipped: ({ data_skipped }) => data_skipped,
  Recovered: ({ data_recovered }) => data_recovered,
  Total: ({ data_total }) => data_total,
  Restarts: ({ restart }) => restart,
  Inputs: ({ input_commits }) => input_commits.map(({ repo, id }) => `${repo.name}@${id}`).join(" "),
  "Output Commit": ({ output_commit }) => output_commit?.id,
};

const fileText = ({ file }: InputFileInfo): string => `${file.commit.repo.name}@${file.commit.id}:${file.path}`;
const keysOf = ({ data }: DatumInfo): string | undefined =>
  [...new Set(data.flatMap(({ join_on, group_by }) => group_by ?? join_on ?? []))].join(", ") || undefined;

const datumColumns: Columns<DatumInfo> = {
  ID: ({ datum, state }) => state && datum.id,
  FILES: ({ data }) => data.map(fileText).join(", "),
  STATUS: ({ state }) => stateWord(state),
  TIME: ({ stats }) => stats?.process_time,
};

const unmatchedColumns: Columns<InputFileInfo> = {
  FILE: fileText,
  REASON: ({ reason, join_on }) =>
    reason === "glob" ? "the glob does not match it" : `no partner${join_on ? ` has the key ${join_on}` : ""}`,
};

const getJob = (name: string): Promise<JobInfo> => new Client().json("GET", pipelinesUrl(["jobs", name]));
const datumsOf = (job: string): Promise<DatumInfo[]> => new Client().lines(pipelinesUrl(["jobs", job, "datums"]));

function printDatums(datums: readonly DatumInfo[], raw?: boolean): void {
  printList(datums, datums.some(keysOf) ? { ...datumColumns, KEY: keysOf } : datumColumns, raw);
}

/** Line breaks and tabs stay; other control characters could drive a terminal. */
function printText(log: string): void {
  const shown = process.stdout.isTTY ? log.replace(/[^\n\t]+/g, printable) : log;
  if (shown) process.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`);
}

async function preview(file: string, { unmatched, raw }: RawFlag & { unmatched?: true }): Promise<void> {
  for (const json of await readSpecs(file)) {
    const response = await new Client().request("POST", pipelinesUrl(["datums"], { unmatched }), { json });
    const items = (await text(response)).split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
    if (unmatched) printList(items, unmatchedColumns, raw);
    else printDatums(items, raw);
  }
}

interface LogFlags extends RawFlag {
  readonly pipeline?: string;
  readonly job?: string;
  readonly datum?: string;
  readonly follow?: boolean;
}

const FOLLOW_MS = 250;

async function printLogs({ pipeline, job, datum, follow, raw }: LogFlags): Promise<void> {
  const reference = job && pipeline && !job.includes("@") ? `${pipeline}@${job}` : (job ?? pipeline);
  if (!reference) throw invalidInput("Say whose logs: --pipeline for its newest job, or --job");
  const name = jobName(await getJob(reference));
  const print = ({ datum, log }: LogPage["logs"][number]): void =>
    raw ? console.log(JSON.stringify({ job: name, datum_id: datum, message: log })) : printText(log);
  for (let after = 0; ; ) {
    const page = await new Client().json<LogPage>("GET", pipelinesUrl(["jobs", name, "logs"], { datum, after }));
    page.logs.forEach(print);
    after = page.after;
    if (page.logs.length > 0) continue;
    if (page.isOver || !follow) return page.running.forEach(print);
    await sleep(FOLLOW_MS);
  }
}

export function jobVerbs(verbs: Verbs): void {
  const job = ["<job>", "pipeline@id, an id, or a pipeline for its newest job"] as const;
  verbs
    .add("list", "job", "List jobs, the newest first")
    .option("-p, --pipeline <pipeline>", "only this pipeline's")
    .option("--state <states...>", "only those in these states")
    .action(async ({ pipeline, state, raw }: RawFlag & { pipeline?: string; state?: string[] }) => {
      const jobs = await new Client().lines<JobInfo>(pipelinesUrl(["jobs"], { pipeline }));
      const wanted = state?.map((word) => stateWord(word.toUpperCase()));
      printList(wanted ? jobs.filter((info) => wanted.includes(stateWord(info.state))) : jobs, jobColumns, raw);
    });
  verbs
    .add("inspect", "job", "Describe a job")
    .argument(...job)
    .action(async (name: string, { raw }: RawFlag) => {
      const info = await getJob(name);
      printDetails(info, jobDetails, raw);
      if (info.reason && !raw) printText(`Reason: ${info.reason}`);
    });
  withRaw(verbs.add("wait", "job", "Wait for a job to end, and fail if it did not succeed"))
    .argument(...job)
    .action(async (name: string, { raw }: RawFlag) => {
      const [client, found] = [new Client(), await getJob(name)];
      const ended = client.json<JobInfo>("GET", pipelinesUrl(["jobs", jobName(found)], { wait: true }));
      const info = await showingProgress(client, { repo: found.job.pipeline.name, reference: found.job.id }, ended);
      printDetails(info, jobDetails, raw);
      if (info.reason) throw new MortiseError("RUNTIME_FAILURE", info.reason);
    });
  verbs
    .add("stop", "job", "Kill a job")
    .argument(...job)
    .action((name: string) => new Client().json("POST", pipelinesUrl(["jobs", name, "stop"])));

  verbs
    .add("list", "datum", "List the datums of a job, or preview those of a spec")
    .argument("[job]", job[1])
    .option("-f, --file <spec>", "preview this spec's datums")
    .option("--unmatched", "with -f, list the files that are in no datum")
    .action(async (name: string | undefined, flags: RawFlag & { file?: string; unmatched?: true }) => {
      if (flags.file && !name) return preview(flags.file, flags);
      if (!name || flags.file || flags.unmatched) throw invalidInput("Give either a job, or a spec with -f");
      printDatums(await datumsOf(name), flags.raw);
    });
  verbs
    .add("inspect", "datum", "Describe a datum of a job")
    .argument(...job)
    .argument("<datum>")
    .action(async (name: string, id: string, { raw }: RawFlag) => {
      const found = (await datumsOf(name)).find(({ datum }) => datum.id.startsWith(id));
      if (!found) throw notFound(`The job ${name} has no datum '${id}'`);
      printDetails(found, { ...datumColumns, KEY: keysOf }, raw);
    });

  withRaw(verbs.program.command("logs").helpGroup("Repos and pipelines:"))
    .description("Show what a job's datums printed")
    .option("-p, --pipeline <pipeline>", "its newest job")
    .option("-j, --job <job>", job[1])
    .option("--datum <id>", "only this datum")
    .option("-f, --follow", "go on until the job ends")
    .action(printLogs);
}
