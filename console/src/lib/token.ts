// The server's token, which the link that `mortise serve` prints brings along.
import { persistent } from "./store.ts";

export const token = persistent("token", "");

/** The token leaves the address, so that it is not shared or bookmarked with it. */
export function takeTokenFromLink(): void {
  const [, given] = /^#token=([\w-]+)$/.exec(location.hash) ?? [];
  if (!given) return;
  token.set(() => given);
  history.replaceState(null, "", "#workbench");
}
