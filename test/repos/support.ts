import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { writeBundle } from "../../src/repos/bundle.ts";

/** The routes of repos on the server at `url`. A refusal is thrown with its message. */
export function reposAt(url: string) {
  async function call(method: string, path: string, body?: object | string) {
    const isJson = typeof body === "object" && !Buffer.isBuffer(body);
    const headers = isJson ? { "content-type": "application/json" } : {};
    const reply = await fetch(`${url}/mortise/v1/repos${path}`, {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(JSON.parse(text).errorMessage);
    return text;
  }
  const at = (commit: string) => `/${commit.replace("@", "/commits/")}`;
  const lines = async (path: string) =>
    (await call("GET", path))
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return {
    call,
    lines,
    create: (name: string) => call("POST", "", { name }),
    /** Gives the commit's id. */
    async put(commit: string, files: Record<string, string | Buffer>, query = "") {
      const bundled = Object.entries(files).map(([path, data]) => {
        const bytes = Buffer.from(data);
        return { path, size: bytes.length, bytes };
      });
      const body = await buffer(Readable.from(writeBundle(bundled)));
      return JSON.parse(await call("PUT", `${at(commit)}/bundle?${query}`, body)).commit.id;
    },
    get: (commit: string, path: string) => call("GET", `${at(commit)}/content?path=${encodeURIComponent(path)}`),
    paths: async (commit: string, glob = "/**") =>
      (await lines(`${at(commit)}/matches?glob=${encodeURIComponent(glob)}`)).map(({ file }) => file.path),
  };
}
