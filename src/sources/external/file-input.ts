import { diagnose, trace } from "./diagnose.ts";
import { fileRelation } from "./file-relation.ts";
import type { ExternalInput } from "./input.ts";
import type { InputColumn, OpenedFile } from "./opened-file.ts";
import type { Workspace } from "./workspace.ts";

/** An input whose files are opened once, when its rows are first needed. It takes over the workspace. */
export function fileInput(
  columns: readonly InputColumn[],
  workspace: Workspace,
  open: () => Promise<readonly OpenedFile[]>,
): ExternalInput {
  let files: readonly OpenedFile[] = [];
  const relation = fileRelation(columns, () => files);
  return {
    relation,
    async fetch(): Promise<void> {
      if (files.length === 0) files = await open();
    },
    diagnose: (error) => diagnose(error, columns, files, workspace),
    trace: (plan, column) => trace(plan, column, relation, files, workspace),
    dispose: workspace.remove,
  };
}
