// Writes docs/functions.md from the function table of the built project.
import { writeFileSync } from "node:fs";
import { functionReference } from "../dist/plan/functions/reference.js";

writeFileSync(new URL("../docs/functions.md", import.meta.url), functionReference());
