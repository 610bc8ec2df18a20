// Cuts a script into statements. It knows only quotes and comments; the server judges the rest.

export interface ScriptStatement {
  /** Without the semicolon. */
  readonly sql: string;
  /** Where it starts in the script. */
  readonly offset: number;
  /** Its first word, in upper case. */
  readonly verb: string;
}

export type DialectName = "druid" | "mysql";

const pieces: Readonly<Record<DialectName, RegExp>> = {
  druid: /(?<blank>(?:\s+|--[^\n]*|\/\*[\s\S]*?\*\/)+)|\/\*[\s\S]*|'[^']*'?|"[^"]*"?|\w+|[\s\S]/g,
  // A comment that starts with ! or + is part of its statement.
  mysql:
    /(?<blank>(?:\s+|(?:--|#)[^\n]*|\/\*(?![!+])[\s\S]*?\*\/)+)|\/\*[\s\S]*?(?:\*\/|$)|'[^'\\]*(?:\\[\s\S][^'\\]*)*'?|"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|`[^`]*`?|\w+|[\s\S]/g,
};

/** `isClosed` says that no statement is still waiting for its semicolon. */
export function splitScript(
  script: string,
  dialect: DialectName = "druid",
): { statements: ScriptStatement[]; isClosed: boolean } {
  const statements: ScriptStatement[] = [];
  let open: Omit<ScriptStatement, "sql"> | undefined;
  let end = 0;
  const close = (): void => {
    if (open) statements.push({ ...open, sql: script.slice(open.offset, end) });
    open = undefined;
  };
  for (const { 0: text, index, groups } of script.matchAll(pieces[dialect])) {
    if (text === ";") close();
    else if (!groups?.blank) {
      open ??= { offset: index, verb: text.toUpperCase() };
      end = index + text.length;
    }
  }
  const isClosed = !open;
  close();
  return { statements, isClosed };
}

/** The script without comments, and without line breaks outside its quotes. */
export function onOneLine(script: string, dialect: DialectName = "druid"): string {
  return script.replace(pieces[dialect], (text, blank) => (blank ? " " : text)).trim();
}
