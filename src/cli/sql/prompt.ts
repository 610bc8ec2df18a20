// The interactive prompt.
import { createInterface } from "node:readline";
import { printable } from "../terminal.ts";
import { HISTORY_SIZE, History } from "./history.ts";
import { onOneLine, splitScript } from "./script.ts";
import type { Shell } from "./shell.ts";

const HELP = `End a statement with ; to run it. Ctrl-C cancels it, and Ctrl-D or "exit" leaves.`;
const LIST_TABLES = {
  druid: "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid'",
  mysql: "SHOW TABLES",
};

export async function prompt(shell: Shell): Promise<void> {
  const help = `${HELP}\nTo list the tables: ${LIST_TABLES[shell.dialect]};`;
  const { version } = await shell.client.json<{ version: string }>("GET", "/status");
  console.error(`Mortise ${printable(String(version))}. ${help}`);
  const history = new History();
  await history.load();
  // Readline adds each line to this array. It is refilled with whole statements before every prompt.
  const recalled: string[] = [];
  const input = createInterface({
    input: process.stdin,
    output: process.stderr,
    history: recalled,
    historySize: HISTORY_SIZE,
  });
  let script = "";
  let running: AbortController | undefined;
  let [linesTyped, linesTaken, linesDropped] = [0, 0, 0];
  let isOpen = true;

  function ask(): void {
    recalled.splice(0, recalled.length, ...history.entries);
    input.setPrompt(script ? "    ...> " : "mortise> ");
    // Pasted lines are on the screen already.
    if (isOpen && Math.max(linesTaken, linesDropped) === linesTyped) input.prompt(true);
  }

  input.on("line", () => linesTyped++);
  input.on("close", () => {
    isOpen = false;
  });
  input.on("SIGINT", () => {
    // What was pasted behind a cancelled statement must not run.
    linesDropped = linesTyped;
    script = "";
    input.write(null, { ctrl: true, name: "e" });
    input.write(null, { ctrl: true, name: "u" });
    if (running) return running.abort();
    console.error("^C");
    ask();
  });

  ask();
  for await (const line of input) {
    if (++linesTaken <= linesDropped) continue;
    const command = script ? undefined : line.trim().toLowerCase().replace(/;$/, "");
    if (command === "exit" || command === "quit" || command === "\\q") break;
    if (command === "help") console.error(help);
    else script += `${line}\n`;
    if (splitScript(script, shell.dialect).isClosed) {
      const typed = script;
      script = "";
      running = new AbortController();
      input.setPrompt("");
      await history.add(onOneLine(typed, shell.dialect));
      await shell.run(typed, running.signal);
      running = undefined;
    }
    ask();
  }
  input.close();
}
