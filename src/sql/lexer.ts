import { isUtf8 } from "node:buffer";
import { invalidInput, type Span } from "../base/errors.ts";
import type { Dialect } from "./dialect.ts";

export interface Token extends Span {
  readonly kind: "word" | "quoted" | "string" | "number" | "symbol" | "hint" | "end";
  /** As written, less any quotes. */
  readonly text: string;
  /** What the grammar matches on: a word in upper case, a symbol as it is, and otherwise nothing. */
  readonly key: string;
  /** Its place in the text, as for `slice`. */
  readonly start: number;
  readonly end: number;
}

const unicodeString = /U&'/iy;
const hexString = /x'/iy;
/** MySQL takes these for a number or for text, according to their use. */
const ambiguousBytes = /(?:0x[\da-fA-F]+|0b[01]+)(?![\w$])|[bB]'/y;
const hintComment = /\/\*\+[\s\S]*?\*\//y;
const searchHintComment = /\/\*[!+][\s\S]*?\*\//y;
/** MySQL runs what stands in such a comment, and other systems skip it. */
const versionedComment = /\/\*!\d{0,6}/y;

/** Hands over each token as it is read, so that the caller need not hold them all. */
export function tokenize(sql: string, dialect: Dialect, take: (token: Token) => void): void {
  const { blank, word, number, symbol } = dialect;
  let inVersionedComment = false;
  let offset = 0;
  let line = 1;
  let lineStart = 0;
  let nextBreak = sql.indexOf("\n");

  function advanceTo(end: number): void {
    for (; nextBreak >= 0 && nextBreak < end; nextBreak = sql.indexOf("\n", lineStart)) {
      line += 1;
      lineStart = nextBreak + 1;
    }
    offset = end;
  }

  function emit(kind: Token["kind"], text: string, end: number): void {
    const [start, startLine] = [offset, line];
    const column = offset - lineStart + 1;
    advanceTo(end);
    const key = kind === "word" ? text.toUpperCase() : kind === "symbol" ? text : "";
    take({
      kind,
      text,
      key,
      start,
      end,
      line: startLine,
      column,
      endLine: line,
      endColumn: Math.max(1, end - lineStart),
    });
  }

  function fail(message: string): never {
    const column = offset - lineStart + 1;
    throw invalidInput(message, { line, column, endLine: line, endColumn: column });
  }

  function match(pattern: RegExp): string | undefined {
    pattern.lastIndex = offset;
    return pattern.test(sql) ? sql.slice(offset, pattern.lastIndex) : undefined;
  }

  function readQuoted(kind: "string" | "quoted", open: number, decode?: (text: string) => string): void {
    const quote = sql.charAt(open);
    const escapes = kind === "string" && dialect.backslashEscapes;
    const close = closingQuote(sql, open, escapes);
    if (close < 0) fail(`This ${kind === "string" ? "string" : "quoted name"} has no closing ${quote}`);
    const text = sql.slice(open + 1, close);
    if (kind === "quoted" && text === "") fail("A quoted name cannot be empty");
    const plain = escapes ? decodeBackslashes(text, quote) : text.replaceAll(quote + quote, quote);
    emit(kind, decode?.(plain) ?? plain, close + 1);
  }

  function read(kind: Token["kind"], pattern: RegExp): boolean {
    const text = match(pattern);
    if (text !== undefined) emit(kind, text, offset + text.length);
    return text !== undefined;
  }

  function readOther(): void {
    const skipped = match(blank);
    if (skipped) advanceTo(offset + skipped.length);
    else if (readSpecialComment()) return;
    else if (match(unicodeString)) readQuoted("string", offset + 2, decodeUnicodeEscapes);
    else if (readBytes()) return;
    else if (!read("word", word) && !read("symbol", symbol)) failAtCharacter();
  }

  function readBytes(): boolean {
    if (!dialect.forms.has("character sets")) return false;
    if (match(ambiguousBytes)) fail("0x, 0b and b'' are not supported: write a number in decimal, and text as x'41'");
    if (!match(hexString)) return false;
    readQuoted("string", offset + 1, (digits) => {
      const bytes = Buffer.from(digits, "hex");
      if (bytes.length * 2 !== digits.length) fail("x'' takes pairs of hexadecimal digits");
      return isUtf8(bytes) ? bytes.toString() : fail("These bytes are not UTF-8 text, and there is no binary type");
    });
    return true;
  }

  function readSpecialComment(): boolean {
    const hint = match(dialect.forms.has("search hints") ? searchHintComment : hintComment);
    const mark = hint ? undefined : match(inVersionedComment ? /\*\//y : versionedComment);
    if (mark) {
      inVersionedComment = !inVersionedComment;
      advanceTo(offset + mark.length);
    } else if (hint) emit("hint", hint.slice(3, -2), offset + hint.length);
    return Boolean(mark ?? hint);
  }

  function failAtCharacter(): never {
    if (sql.startsWith("/*", offset)) fail("This comment has no closing */");
    const character = String.fromCodePoint(sql.codePointAt(offset) ?? 0);
    const hint = character === "`" ? `. Names are quoted with ${dialect.nameQuote}` : "";
    fail(`Unexpected character ${JSON.stringify(character)}${hint}`);
  }

  while (offset < sql.length) {
    const character = sql.charAt(offset);
    if (character === "," || character === "(" || character === ")") emit("symbol", character, offset + 1);
    else if (dialect.stringQuotes.includes(character)) readQuoted("string", offset);
    else if (character === dialect.nameQuote) readQuoted("quoted", offset);
    else if (!read("number", number)) readOther();
  }
  if (inVersionedComment) fail("A /*! comment has no closing */");
  emit("end", "", offset);
}

function decodeUnicodeEscapes(text: string): string {
  return text.replace(/\\(\\|[0-9a-f]{4})/gi, (_, code: string) =>
    code === "\\" ? code : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

function closingQuote(sql: string, open: number, escapes: boolean): number {
  const quote = sql.charAt(open);
  for (let close = sql.indexOf(quote, open + 1); close >= 0; close = sql.indexOf(quote, close + 1)) {
    let backslashes = 0;
    while (escapes && sql[close - 1 - backslashes] === "\\") backslashes += 1;
    if (backslashes % 2 === 1) continue;
    if (sql[close + 1] !== quote) return close;
    close += 1;
  }
  return -1;
}

/** `\%` and `\_` keep their backslash, for LIKE. */
const escaped: Readonly<Record<string, string>> = {
  0: "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};

function decodeBackslashes(text: string, quote: string): string {
  return text.replace(quote === "'" ? /\\(.)|''/gs : /\\(.)|""/gs, (_, character?: string) =>
    character === undefined ? quote : (escaped[character] ?? character),
  );
}
