import { log } from "../base/log.ts";
import { publishToken, tokenFolder } from "../base/token.ts";

/** Only pipelines need the token, so a home folder that cannot be written does not stop the server. */
export function offerToken(url: string, token: string): (() => void) | undefined {
  try {
    return publishToken(url, token);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    log.warn(`The token cannot be written to ${tokenFolder()} (${code}); set MORTISE_TOKEN to create pipelines`);
    return undefined;
  }
}
