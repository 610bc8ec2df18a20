// Pipelines, jobs and datums as the API describes them. The field names are those of Pachyderm's JSON.
import { type CommitName, type FileInfo, fileInfo } from "../repos/info.ts";
import { describeInput, inputOf } from "./datums/input.ts";
import type { ListedDatum, ListedFile, UnmatchedFile } from "./jobs.ts";
import type { Job, Pipeline } from "./records.ts";
import type { Spec } from "./spec.ts";

export interface PipelineInfo {
  readonly pipeline: { readonly name: string };
  readonly version: number;
  readonly created_at: string;
  readonly state: "PIPELINE_RUNNING" | "PIPELINE_PAUSED";
  readonly last_job_state?: string;
  readonly input_summary: string;
  readonly spec: Spec;
}

export interface JobInfo {
  readonly job: { readonly pipeline: { readonly name: string }; readonly id: string };
  readonly pipeline_version: number;
  readonly state: string;
  readonly reason?: string;
  readonly created: string;
  readonly started?: string;
  readonly finished?: string;
  readonly restart: number;
  readonly data_total: number;
  readonly data_processed: number;
  readonly data_skipped: number;
  readonly data_recovered: number;
  readonly data_failed: number;
  readonly stats: { readonly download_bytes: number; readonly upload_bytes: number };
  readonly input_commits: readonly CommitName[];
  readonly output_commit?: CommitName;
}

export interface InputFileInfo extends FileInfo {
  /** The input's name. */
  readonly name: string;
  readonly join_on?: string;
  readonly group_by?: string;
  /** In a list of unmatched files, what left it out. */
  readonly reason?: UnmatchedFile["reason"];
}

export interface DatumInfo {
  readonly datum: { readonly id: string };
  readonly state?: string;
  readonly stats?: { readonly process_time: string };
  readonly data: readonly InputFileInfo[];
}

const timeText = (ms: number): string => new Date(ms).toISOString();
const stateText = ({ state }: Job): string => `JOB_${state.toUpperCase()}`;

export function pipelineInfo({ name, version, created, isStopped, spec }: Pipeline, last?: Job): PipelineInfo {
  return {
    pipeline: { name },
    version,
    created_at: timeText(created),
    state: isStopped ? "PIPELINE_PAUSED" : "PIPELINE_RUNNING",
    last_job_state: last && stateText(last),
    input_summary: describeInput(inputOf(spec.input, name)),
    spec,
  };
}

export function jobInfo(job: Job): JobInfo {
  const { pipeline: name, id, counts, started, finished } = job;
  return {
    job: { pipeline: { name }, id },
    pipeline_version: job.version,
    state: stateText(job),
    reason: job.reason,
    created: timeText(job.created),
    started: started ? timeText(started) : undefined,
    finished: finished ? timeText(finished) : undefined,
    restart: job.restarts,
    data_total: counts.total,
    data_processed: counts.processed,
    data_skipped: counts.skipped,
    data_recovered: counts.recovered,
    data_failed: counts.failed,
    stats: { download_bytes: counts.downloadBytes, upload_bytes: counts.uploadBytes },
    input_commits: job.inputs.flatMap(({ repo, commit }) => (commit ? [{ repo: { name: repo }, id: commit }] : [])),
    output_commit: job.state === "success" ? { repo: { name }, id } : undefined,
  };
}

export function inputFileInfo(file: ListedFile & Partial<UnmatchedFile>): InputFileInfo {
  const { commit, entry, leaf, joinKey, groupKey, reason } = file;
  return { ...fileInfo(commit, entry), name: leaf.name, join_on: joinKey, group_by: groupKey, reason };
}

export function datumInfo({ id, state, ms, files }: ListedDatum): DatumInfo {
  return {
    datum: { id },
    state: state?.toUpperCase(),
    stats: ms === undefined ? undefined : { process_time: `${(ms / 1000).toFixed(3)}s` },
    data: files.map(inputFileInfo),
  };
}
