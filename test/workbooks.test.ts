import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { serverWithFiles } from "./fixtures/extern.ts";

const KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
type Cell = readonly [content: string, format?: string | number, type?: string];

/** A workbook of one column, `v`, beside the rows' numbers. */
function workbook(cells: readonly Cell[], settings = "", strings = "") {
  const formatId = ([, format = 0]: Cell, place: number) => (typeof format === "number" ? format : 200 + place);
  const codes = cells.map(([, format], place) =>
    typeof format === "string" ? `<numFmt numFmtId="${200 + place}" formatCode='${format}'/>` : "",
  );
  const styles = cells.map((cell, place) => `<xf numFmtId="${formatId(cell, place)}"/>`);
  const rows = cells.map(
    ([content, , type = "n"], place) =>
      `<row><c><v>${place}</v></c><c r="B${place + 2}" s="${place + 1}" t="${type}">${content}</c></row>`,
  );
  const header = ["n", "v"].map((name) => `<c t="inlineStr"><is><t>${name}</t></is></c>`);
  const parts = {
    "[Content_Types].xml": "<Types/>",
    "xl/workbook.xml": `<workbook>${settings}<sheets><sheet name="P&amp;L" r:id="a"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Target="/xl/one.xml"/>
      <Relationship Type="${KINDS}/styles" Target="styles.xml"/>
      <Relationship Type="${KINDS}/sharedStrings" Target="strings.xml"/></Relationships>`,
    "xl/styles.xml": `<styleSheet><numFmts>${codes.join("")}</numFmts><cellXfs><xf/>${styles.join("")}</cellXfs></styleSheet>`,
    "xl/strings.xml": `<sst>${strings}</sst>`,
    "xl/one.xml": `<x:worksheet><x:sheetData><x:row>${header.join("")}</x:row>${rows.join("")}</x:sheetData></x:worksheet>`,
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, Buffer.from(xml)]))));
}

const number = (value: number | string, format?: string | number): Cell => [`<v>${value}</v>`, format];

test("a cell's format tells codes, durations and dates from numbers, and rounds nothing", async () => {
  const { read } = await serverWithFiles();
  const cases: [Cell, string | null][] = [
    [number(1234, "00000"), "01234"],
    [number("1234.0", "00000"), "01234"],
    [number(12345678, "000\\-00\\-0000"), "012-34-5678"],
    [number(7, '"A-"000'), "A-007"],
    [number(612345678, "0#########"), "0612345678"],
    [number(12.5, "00000"), "12.5"],
    [number(1234, "#,##0"), "1234"],
    [number(1234, '0 "kg";[Red]-0 "kg"'), "1234"],
    [number(1234, '_-* #,##0\\ "€"_-;\\-* #,##0\\ "€"_-'), "1234"],
    [number(5, "00.00"), "5"],
    [number(1, "00%"), "1"],
    [number(1200, "00E+00"), "1200"],
    [number(1.0625, "[h]:mm"), "25:30:00"],
    [number(1, 46), "24:00:00"],
    [number(-0.0625, "[mm]:ss"), "-01:30:00"],
    [number(1.0625, "h:mm"), "25:30:00"],
    [number(0.39583333333333, 20), "09:30:00"],
    [number(45304.5, "h:mm"), "2024-01-13T12:00:00"],
    [number(45304, 14), "2024-01-13"],
    [number(45304, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy"), "2024-01-13"],
    [number(45304, 'yyyy"年"m"月"d"日"\\(aaa\\)'), "2024-01-13"],
    [number(1, 14), "1900-01-01"],
    [number(20240113, 14), "20240113"],
    [["<f>1/0</f><v>#DIV/0!</v>", 0, "e"], "#DIV/0!"],
    [["<f>1-1</f><v>0</v>"], "0"],
    [['<f>""</f><v></v>', 0, "str"], null],
    [["<v>0</v>", 0, "s"], "a & 😀\r"],
    [["<v>1</v>", 0, "s"], " "],
  ];
  const strings = `<si><r><t>a &amp;</t></r><r><t> &#128512;_x000D_</t></r><rPh><t>aid</t></rPh></si><si><t> </t></si>`;
  const book = workbook(
    cases.map(([cell]) => cell),
    "",
    strings,
  );
  expect(await read(book, { type: "xlsx" }, "v VARCHAR")).toEqual(cases.map(([, text]) => [text]));
  const from1904 = workbook([number(43842, 14), number(1.5, 46)], '<workbookPr date1904="1"/>');
  expect(await read(from1904, { type: "xlsx" }, "v VARCHAR")).toEqual([["2024-01-13"], ["36:00:00"]]);
});

test("an error cell is text, and a formula that was never computed is refused", async () => {
  const { load, read } = await serverWithFiles();
  const withError = workbook([number(1), ["<v>#N/A</v>", 0, "e"]]);
  expect(await load(withError)).toEqual(["n BIGINT", "v VARCHAR"]);
  expect(await load(withError, { null: "#N/A" })).toEqual(["n BIGINT", "v BIGINT"]);
  await expect(read(withError, { type: "xlsx" }, "v DOUBLE")).rejects.toThrow("line 3: '#N/A' in the column 'v'");
  const fault = "f, sheet 'P&L', cell B3: its formula has no saved result";
  await expect(load(workbook([number(1), ["<f>B2+1</f><v/>"]]))).rejects.toThrow(fault);
  const zeros = workbook([number(1), ["<f>B2+1</f><v>0</v>"]], '<calcPr fullCalcOnLoad="1"/>');
  await expect(load(zeros)).rejects.toThrow(fault);
  await expect(load(workbook([["<v>1"]]))).rejects.toThrow("this workbook cannot be read");
});
