import type { ReactNode } from "react";
import { Badge, type Tone } from "../ui/notices.tsx";

const looks: Record<string, readonly [string, Tone]> = {
  CREATED: ["Waiting", "plain"],
  STARTING: ["Not run", "plain"],
  RUNNING: ["Running", "busy"],
  SUCCESS: ["Succeeded", "good"],
  RECOVERED: ["Recovered", "hot"],
  SKIPPED: ["Skipped", "plain"],
  FAILURE: ["Failed", "bad"],
  FAILED: ["Failed", "bad"],
  KILLED: ["Stopped", "plain"],
  UNRUNNABLE: ["Cannot run", "bad"],
  PAUSED: ["Paused", "hot"],
};

/** Of a pipeline, a job or a datum. */
export function State({ of = "" }: { of: string | undefined }): ReactNode {
  const [title, tone] = looks[of.replace(/^(JOB|PIPELINE)_/, "")] ?? ["No job yet", "plain"];
  return <Badge tone={tone}>{title}</Badge>;
}
