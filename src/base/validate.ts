import { z } from "zod";
import { invalidInput } from "./errors.ts";
import { parseSize } from "./size.ts";

/** `value` as `schema` reads it, or an error that names each wrong field of `what`. */
export function validated<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw invalidInput(`${what} is not valid. ${faults.join("; ")}`);
}

/** In bytes. */
export const sizeSchema: z.ZodType<number, unknown> = z.coerce
  .string()
  .transform(parseSize)
  .pipe(z.number({ error: "expected a size with its unit, such as 512MB or 4GB" }));
