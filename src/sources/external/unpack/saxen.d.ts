// The part of saxen that is used. The package has no types.
declare module "saxen" {
  export class Parser {
    on(event: "openTag", handler: (name: string, attributes: () => Record<string, string>) => void): this;
    on(event: "closeTag" | "text" | "cdata", handler: (text: string) => void): this;
    /** Both throw at XML that is not well formed. */
    write(chunk: string): void;
    end(): void;
  }
}
