// The sheets of a workbook, and the text of their cells.
import { posix } from "node:path";
import { present } from "../../../base/errors.ts";
import { badInput } from "../opened-file.ts";
import { builtInFormat, type NumberText, numberTextFor, plainText } from "./number-formats.ts";
import { type Attributes, RichText, visit, withoutEntities, withoutEscapes } from "./workbook-xml.ts";
import type { Member } from "./zip.ts";

export interface Sheet {
  readonly name: string;
  readonly part: Member;
}

export class Workbook {
  private constructor(
    private readonly label: string,
    readonly sheets: readonly Sheet[],
    private readonly strings: readonly string[],
    /** By the number of a cell's style. */
    private readonly numberTexts: readonly NumberText[],
    /** The program that wrote it left the formulas for Excel to compute. */
    private readonly asksToCompute: boolean,
  ) {}

  static async open(label: string, members: readonly Member[]): Promise<Workbook> {
    const partAt = (path: string): Member | undefined =>
      members.find(({ name }) => `/${name}`.toLowerCase() === posix.resolve("/xl", path).toLowerCase());
    const links: Attributes[] = [];
    await visit(partAt("_rels/workbook.xml.rels"), {
      open: (name, attributes) => name === "Relationship" && links.push(attributes()),
    });
    const linked = (isWanted: (link: Attributes) => unknown): Member | undefined =>
      partAt(links.find(isWanted)?.Target ?? "");

    const sheets: Sheet[] = [];
    let [is1904, asksToCompute] = [false, false];
    await visit(partAt("workbook.xml"), {
      open(name, attributes) {
        if (name === "workbookPr") is1904 ||= isTrue(attributes().date1904);
        if (name === "calcPr") asksToCompute = isTrue(attributes().fullCalcOnLoad);
        if (name !== "sheet") return;
        const id = Object.entries(attributes()).find(([key]) => key.endsWith(":id"))?.[1];
        sheets.push({ name: withoutEntities(attributes().name ?? ""), part: present(linked(({ Id }) => Id === id)) });
      },
    });
    const strings = await stringsOf(linked(({ Type }) => Type?.endsWith("/sharedStrings")));
    const formats = await formatsOf(linked(({ Type }) => Type?.endsWith("/styles")));
    const numberTexts = formats.map((code) => numberTextFor(code, is1904));
    return new Workbook(label, sheets, strings, numberTexts, asksToCompute);
  }

  async hasValues({ part }: Sheet): Promise<boolean> {
    let isFound = false;
    await visit(part, {
      close(name, text) {
        isFound ||= name === "f" || ((name === "v" || name === "t") && text !== "");
      },
      isDone: () => isFound,
    });
    return isFound;
  }

  /** Gives each row that has a value. Rows count from 1, and empty cells are holes. */
  async readRows({ name: sheet, part }: Sheet, take: (row: number, cells: readonly string[]) => void): Promise<void> {
    const inline = new RichText();
    let [row, column, isFormula] = [0, 0, false];
    let stored: string | undefined;
    let cell: Attributes = {};
    let cells: string[] = [];
    let [firstFormula, hasResult]: [string | undefined, boolean] = [undefined, false];
    const place = (): string => `sheet '${sheet}', ${cell.r ? `cell ${cell.r}` : `row ${row}`}`;
    const notComputed = (at: string): Error =>
      badInput(this.label, at, "its formula has no saved result; open the workbook in Excel and save it again");

    await visit(part, {
      open(name, attributes) {
        if (name === "c") {
          [cell, stored, isFormula] = [attributes(), undefined, false];
          column = cell.r ? columnOf(cell.r) : column + 1;
        } else if (name === "row") [row, column, cells] = [Number(attributes().r ?? row + 1), 0, []];
        else inline.open(name);
      },
      close: (name, text) => {
        if (name === "v") stored = text;
        else if (name === "f") isFormula = true;
        else if (name === "c") {
          const value = cell.t === "inlineStr" ? inline.take() : this.cellText(cell, stored);
          if (value !== "") cells[column - 1] = value;
          if (!isFormula) return;
          const isEmptyText = stored !== undefined && (cell.t === "str" || cell.t === "s");
          if (value === "" && !isEmptyText) throw notComputed(place());
          firstFormula ??= place();
          hasResult ||= stored !== "0";
        } else if (name !== "row") inline.close(name, text);
        else if (cells.length > 0) take(row, cells);
      },
    });
    // XlsxWriter, and so pandas, saves 0 as the result of every formula.
    if (firstFormula && !hasResult && this.asksToCompute) throw notComputed(firstFormula);
  }

  private cellText({ t: type = "n", s: style = "0" }: Attributes, stored = ""): string {
    if (stored === "") return "";
    switch (type) {
      case "n":
        return (this.numberTexts[Number(style)] ?? plainText)(stored);
      case "s":
        return present(this.strings[Number(stored)]);
      case "b":
        return String(isTrue(stored));
      case "d":
        return stored.replace(/T00:00:00(?:\.0+)?Z?$/, "");
      default:
        return withoutEscapes(stored);
    }
  }
}

const isTrue = (flag: string | undefined): boolean => flag === "1" || flag === "true";

/** 1 for `A7`, and 27 for `AA7`. */
function columnOf(reference: string): number {
  let column = 0;
  for (const letter of reference) if (letter >= "A") column = column * 26 + Number.parseInt(letter, 36) - 9;
  return column;
}

async function stringsOf(part: Member | undefined): Promise<string[]> {
  const strings: string[] = [];
  const string = new RichText();
  await visit(part, {
    open: (name) => string.open(name),
    close: (name, text) => (name === "si" ? strings.push(string.take()) : string.close(name, text)),
  });
  return strings;
}

/** The number format of each style. */
async function formatsOf(part: Member | undefined): Promise<string[]> {
  const codes = new Map<number, string>();
  const ids: number[] = [];
  let section = "";
  await visit(part, {
    open(name, attributes) {
      if (/^(?:numFmts|cellStyleXfs|cellXfs|dxfs)$/.test(name)) section = name;
      else if (name === "xf" && section === "cellXfs") ids.push(Number(attributes().numFmtId ?? 0));
      else if (name === "numFmt" && section === "numFmts")
        codes.set(Number(attributes().numFmtId), withoutEntities(attributes().formatCode ?? ""));
    },
  });
  return ids.map((id) => codes.get(id) ?? builtInFormat(id));
}
