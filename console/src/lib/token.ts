// The server's token, which the link that `mortise serve` prints brings along.
import { persistent } from "./store.ts";

/** It ends with the browser's tab, since later pages on this port, of any program, share the lasting storage. */
export const token = persistent("token", "", "sessionStorage");

/** The token leaves the address, so that it is not shared or bookmarked with it. */
export function takeTokenFromLink(): void {
  const [, given] = /^#token=([\w-]+)$/.exec(location.hash) ?? [];
  if (!given) return;
  token.set(() => given);
  history.replaceState(null, "", "#workbench");
}
