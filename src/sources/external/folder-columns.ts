// Folders named `key=value`, as Hive, Spark and pyarrow write them, give their files a column.
import { unescape as percentDecoded } from "node:querystring";
import type { Expr } from "../../plan/expr.ts";
import { VARCHAR } from "../../plan/types.ts";
import type { Conversion, Field } from "./opened-file.ts";

const NULL_VALUE = "__HIVE_DEFAULT_PARTITION__";

/** `label` is a path or a URL. */
export function folderValues(label: string): Map<string, string | null> {
  const pairs = label
    .split("/")
    .slice(0, -1)
    .flatMap((folder) => {
      const [, key, value] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
      return key ? [[percentDecoded(key), value && value !== NULL_VALUE ? percentDecoded(value) : null] as const] : [];
    });
  return new Map(pairs);
}

export function folderField(constant: string | null, convert: (value: Expr) => Conversion): Field {
  return { name: "folder", type: VARCHAR, constant, convert };
}
