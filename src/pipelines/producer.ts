// What repos need to know of pipelines.
import { MortiseError } from "../base/errors.ts";
import type { Producer } from "../repos/repos.ts";
import type { Workshop } from "./job.ts";
import { isOver, type Job, nameOf } from "./records.ts";
import { failureOf, type Scheduler } from "./scheduler.ts";

export function producerOf({ repos, records, results, known }: Workshop, scheduler: Scheduler): Producer {
  /** The job that makes the commit, or the head of the branch, that `reference` names. */
  function jobFor(repo: string, reference: string): Job | undefined {
    return scheduler.graph.producerOf({ repo, branch: reference })
      ? records.lastJob(repo)
      : records.job(repo, reference);
  }

  return {
    owner: (repo) => scheduler.graph.ownerOf(repo),
    readers: (repo) => scheduler.graph.readersOf(repo),

    async settled(repo, reference, signal) {
      for (let job = jobFor(repo, reference); job; ) {
        const ended = await scheduler.ended(job, signal);
        if (ended.state === "success") return;
        job = jobFor(repo, reference);
        if (job?.id !== ended.id) continue;
        const good = repos.head(repo, ended.spec.output_branch);
        const way = good ? `\nThe last good output is ${repo}@${good.id}` : "";
        throw new MortiseError("CONFLICT", failureOf(ended) + way, { code: "JobFailed" });
      }
    },

    isSettled: (repo, reference) => (jobFor(repo, reference)?.state ?? "success") === "success",

    progress(repo, reference) {
      const awaited = jobFor(repo, reference);
      if (!awaited || isOver(awaited)) return undefined;
      const job = (scheduler.running.get(repo) ?? [...scheduler.running.values()][0])?.run.current ?? awaited;
      const { processed, skipped, recovered, total } = job.counts;
      return `Waiting for the job ${nameOf(job)}: ${processed + skipped + recovered} of ${total} datums`;
    },

    keeps: () => results.blobs(),
    keepsTrees: () => [
      ...records.pipelines().flatMap(({ output }) => output?.root ?? []),
      ...[...known.values()].flatMap(({ datums }) => [...datums.roots.values()]),
    ],
  };
}
