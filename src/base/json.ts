// Reading the JSON of a request.
import { invalidInput } from "./errors.ts";

export function reading(parse: () => unknown): unknown {
  try {
    return parse();
  } catch (error) {
    // This message of the parser quotes the text around the fault, which may hold a password.
    const fault = (error as Error).message.replace(/^(Unexpected token '.'), .*/su, "$1");
    throw invalidInput(`The request is not valid JSON: ${fault}`);
  }
}

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Each number arrives as the text that was written, so `1.0` stays apart from `1`. */
export function parseJsonNumbersAsText(body: string): unknown {
  const quoted = body.replace(stringOrNumber, (token) => (token.startsWith('"') ? token : `"${token}"`));
  try {
    return JSON.parse(quoted);
  } catch {
    // The error must speak of the text that was sent.
    return reading(() => JSON.parse(body));
  }
}
