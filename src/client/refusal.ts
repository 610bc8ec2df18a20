import { type ErrorCategory, MortiseError } from "../base/errors.ts";

/** The error that a response with a failing status stands for. */
export function refusal(server: string, status: number, type: string | null | undefined, body: string): MortiseError {
  const error: { category?: ErrorCategory; errorCode?: string; errorMessage?: string; context?: object } =
    body && type?.includes("json") ? JSON.parse(body) : {};
  if (!error.errorMessage)
    return new MortiseError("RUNTIME_FAILURE", `${server} answered with status ${status}. Is it Mortise?`);
  const { line, column, endLine, endColumn } = (error.context ?? {}) as Record<string, string>;
  const at = line
    ? { line: Number(line), column: Number(column), endLine: Number(endLine), endColumn: Number(endColumn) }
    : undefined;
  const message = error.errorMessage.replace(` (line [${line}], column [${column}])`, "");
  return new MortiseError(error.category ?? "RUNTIME_FAILURE", message, { at, code: error.errorCode });
}
