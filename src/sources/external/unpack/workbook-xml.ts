// The XML parts of a workbook, as a stream of elements.
import { Parser } from "saxen";
import type { Member } from "./zip.ts";

export type Attributes = Readonly<Record<string, string | undefined>>;

/** Names come without their prefix. */
export interface Visitor {
  open?(name: string, attributes: () => Attributes): void;
  /** `text` is that of an element without children. */
  close?(name: string, text: string): void;
  /** Asked between chunks, so more elements may follow. */
  isDone?(): boolean;
}

const ENTITIES: Attributes = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** The parser's own way garbles characters past U+FFFF, such as emoji. */
export function withoutEntities(text: string): string {
  if (!text.includes("&")) return text;
  return text.replace(/&(?:#(x[\da-f]+|\d+)|(\w+));/gi, (written, code: string | undefined, name: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[name] ?? written),
  );
}

export async function visit(part: Member | undefined, visitor: Visitor): Promise<void> {
  if (!part) return;
  let text = "";
  const parser = new Parser();
  parser.on("openTag", (name, attributes) => {
    text = "";
    visitor.open?.(localName(name), attributes);
  });
  parser.on("text", (more) => {
    text += withoutEntities(more);
  });
  parser.on("cdata", (more) => {
    text += more;
  });
  parser.on("closeTag", (name) => visitor.close?.(localName(name), text));
  const decoder = new TextDecoder();
  for await (const chunk of part.bytes()) {
    parser.write(decoder.decode(chunk, { stream: true }));
    if (visitor.isDone?.()) return;
  }
  parser.end();
}

/** Gathers a string from its runs. It leaves out the reading aids of Japanese text. */
export class RichText {
  private text = "";
  private isAid = false;

  open(name: string): void {
    if (name === "rPh") this.isAid = true;
  }

  close(name: string, text: string): void {
    if (name === "rPh") this.isAid = false;
    else if (name === "t" && !this.isAid) this.text += text;
  }

  take(): string {
    const { text } = this;
    this.text = "";
    return withoutEscapes(text);
  }
}

/** Excel writes a control character as `_x000D_`. */
export function withoutEscapes(text: string): string {
  return text.replace(/_x([\dA-Fa-f]{4})_/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
