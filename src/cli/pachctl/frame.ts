// Commands of the form `verb noun`, as pachctl has them.
import type { Command } from "commander";

export class Verbs {
  constructor(readonly program: Command) {}

  /** The noun may be typed in the plural too. `list` and `inspect` get `--raw`. */
  add(verb: string, noun: string, summary: string): Command {
    const parent =
      this.program.commands.find((command) => command.name() === verb) ??
      this.program.command(verb).helpGroup("Repos and pipelines:").helpCommand(false);
    const command = parent
      .command(noun)
      .alias(noun.endsWith("ch") ? `${noun}es` : `${noun}s`)
      .description(summary);
    parent.summary(parent.commands.map((each) => each.name()).join(", "));
    return verb === "list" || verb === "inspect" ? withRaw(command) : command;
  }
}

export interface RawFlag {
  readonly raw?: boolean;
}

export function withRaw(command: Command): Command {
  return command.option("--raw", "print a JSON object on each line");
}
