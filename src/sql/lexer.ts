import { invalidInput, type Span } from "../base/errors.ts";
import type { Dialect } from "./dialect.ts";

export interface Token extends Span {
  readonly kind: "word" | "quoted" | "string" | "number" | "symbol" | "end";
  /** As written, less any quotes. */
  readonly text: string;
  /** What the grammar matches on: a word in upper case, a symbol as it is, and otherwise nothing. */
  readonly key: string;
}

const blank = /\s+|--[^\n]*|\/\*[\s\S]*?\*\//y;
const word = /[\p{L}_$][\p{L}\p{M}\p{N}_$]*/uy;
const number = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy;
const symbol = /<>|!=|<=|>=|=>|\|\||\/(?!\*)|[-+*%=<>(),.;?[\]]/y;
const unicodeString = /U&'/iy;

export function tokenize(sql: string, dialect: Dialect): Token[] {
  const tokens: Token[] = [];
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
    const startLine = line;
    const column = offset - lineStart + 1;
    advanceTo(end);
    const key = kind === "word" ? text.toUpperCase() : kind === "symbol" ? text : "";
    tokens.push({ kind, text, key, line: startLine, column, endLine: line, endColumn: Math.max(1, end - lineStart) });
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
    let close = sql.indexOf(quote, open + 1);
    while (close >= 0 && sql[close + 1] === quote) close = sql.indexOf(quote, close + 2);
    if (close < 0) fail(`This ${kind === "string" ? "string" : "quoted name"} has no closing ${quote}`);
    const text = sql.slice(open + 1, close);
    if (kind === "quoted" && text === "") fail("A quoted name cannot be empty");
    const plain = text.includes(quote) ? text.replaceAll(quote + quote, quote) : text;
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
    else if (match(unicodeString)) readQuoted("string", offset + 2, decodeUnicodeEscapes);
    else if (!read("word", word) && !read("symbol", symbol)) failAtCharacter();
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
    else if (character === "'") readQuoted("string", offset);
    else if (character === dialect.nameQuote) readQuoted("quoted", offset);
    else if (!read("number", number)) readOther();
  }
  emit("end", "", offset);
  return tokens;
}

function decodeUnicodeEscapes(text: string): string {
  return text.replace(/\\(\\|[0-9a-f]{4})/gi, (_, code: string) =>
    code === "\\" ? code : String.fromCharCode(Number.parseInt(code, 16)),
  );
}
