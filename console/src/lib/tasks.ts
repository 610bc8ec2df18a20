import { MortiseError } from "../../../src/base/errors.ts";
import type { TaskInfo } from "../../../src/tasks/info.ts";
import { attempt, confirm } from "../ui/dialog.tsx";
import { apiUrl, json } from "./api.ts";

const POLL_MS = 300;

export async function cancelTask(id: string): Promise<void> {
  await json("POST", `/druid/indexer/v1/task/${encodeURIComponent(id)}/shutdown`);
}

export async function confirmCancel(id: string): Promise<void> {
  const question = {
    title: "Cancel this task?",
    text: "It stops, and writes nothing.",
    code: id,
    action: "Cancel the task",
  };
  if (await confirm(question)) await attempt(() => cancelTask(id));
}

/** Waits for a task to end, and throws if it failed. Aborting stops the wait, and not the task. */
export async function follow(id: string, seen: (task: TaskInfo) => void, signal?: AbortSignal): Promise<TaskInfo> {
  for (;;) {
    const task = await json<TaskInfo>("GET", apiUrl(["tasks", id], { waitMs: POLL_MS }), { signal });
    seen(task);
    if (task.error) throw new MortiseError(task.error.category, task.error.message);
    if (task.state === "SUCCESS") return task;
  }
}
