// Replays a CSV file over and over, with new times that keep the gaps between its rows.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline } from "node:stream";
import { CsvError, type Options, parse as parseCsv } from "csv-parse";
import { utcParse } from "d3-time-format";
import { invalidInput, present } from "../base/errors.ts";
import { suggestion } from "../base/suggest.ts";
import type { ReplayConfig } from "./config.ts";
import { limits } from "./limits.ts";
import type { Random } from "./random.ts";
import { formatTime, type Timeline } from "./timeline.ts";

type Row = Record<string, string | null>;

const epochUnitMillis = new Map([
  ["seconds", 1000],
  ["epoch", 1000],
  ["posix", 1000],
  ["millis", 1],
  ["nanos", 1e-6],
]);

/** Gives NaN for text that does not fit the format. */
function timeParser(format: string): (text: string) => number {
  const unit = epochUnitMillis.get(format);
  if (unit) return (text) => (text === "" ? Number.NaN : Number(text) * unit);
  // Python reads ".5" as half a second, and calls the offset %z.
  const parse = utcParse(format.replace("%z", "%Z"));
  const inMicros = (text: string): string => text.replace(/(?<=:\d\d[.,])\d+/, (digits) => digits.padEnd(6, "0"));
  return (text) => parse(inMicros(text))?.getTime() ?? Number.NaN;
}

const DELIMITERS = [",", ";", "\t", "|"];

/** Leaves out blank rows. */
async function readRecords(file: string, options: Options): Promise<string[][]> {
  const parser = parseCsv({
    bom: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    skip_records_with_empty_values: true,
    ...options,
  });
  try {
    return await pipeline(createReadStream(file), parser, () => {}).toArray();
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw invalidInput(`${file}, row ${error.records}: a quote opens and is never closed`);
  }
}

/** The separator is the one that gives the header the most columns. */
async function readTable(file: string): Promise<{ readonly columns: string[]; readonly data: Row[] }> {
  const widths = await Promise.all(
    DELIMITERS.map(async (delimiter) => (await readRecords(file, { delimiter, to: 1 }))[0]?.length ?? 0),
  );
  const [columns = [], ...records] = await readRecords(file, {
    delimiter: DELIMITERS[widths.indexOf(Math.max(...widths))],
  });
  const repeated = columns.find((name, place) => columns.indexOf(name) !== place);
  if (repeated !== undefined) throw invalidInput(`${file} has two columns named '${repeated}'`);
  const data = records.map((cells, index) => {
    if (cells.length === columns.length)
      return Object.fromEntries(columns.map((name, place) => [name, present(cells[place])]));
    throw invalidInput(
      `${file}, row ${index + 1}: the header has ${columns.length} fields, and this row ${cells.length}`,
    );
  });
  return { columns, data };
}

async function readRows(config: ReplayConfig): Promise<{ readonly row: Row; readonly time: number }[]> {
  const { source_file: file, time_field, time_format = "%Y-%m-%d %H:%M:%S", null_injection = [] } = config;
  if ((await stat(file)).size > limits.replayBytes) {
    throw invalidInput(`${file} is larger than the limit of ${limits.replayBytes / 2 ** 20} MiB`);
  }
  const { columns, data } = await readTable(file);
  if (data.length === 0) throw invalidInput(`${file} has no rows`);
  for (const name of [time_field, ...null_injection.map(({ field }) => field)]) {
    if (!columns.includes(name)) throw invalidInput(`${file} has no column '${name}'${suggestion(name, columns)}`);
  }
  const parse = timeParser(time_format);
  return data.map((row, index) => {
    const text = present(row[time_field]).trim();
    const time = parse(text);
    if (Number.isFinite(time)) return { row, time };
    throw invalidInput(`${file}, row ${index + 1}: '${text}' does not fit the time_format '${time_format}'`);
  });
}

export async function replayTimeline(config: ReplayConfig, random: Random, start: number): Promise<Timeline> {
  const rows = await readRows(config);
  const { time_field, null_injection = [], time_skipping: skipping } = config;
  const skipMillis = (): number =>
    skipping && random() < skipping.skip_probability
      ? 1000 * (skipping.min_skip_duration + random() * (skipping.max_skip_duration - skipping.min_skip_duration))
      : Number.NEGATIVE_INFINITY;
  let index = 0;
  let now = start;
  return {
    nextTime: () => now,
    activeEntities: () => 1,
    step() {
      const { row, time } = present(rows[index]);
      const record: Row = { ...row, [time_field]: `${formatTime(now).replace("T", " ")}000` };
      for (const { field, null_probability } of null_injection) if (random() < null_probability) record[field] = null;
      if (++index === rows.length) index = 0;
      else {
        const skipTo = time + skipMillis();
        while (index < rows.length - 1 && present(rows[index]).time < skipTo) index++;
        now += Math.max(0, present(rows[index]).time - time);
      }
      return `${JSON.stringify(record)}\n`;
    },
  };
}
