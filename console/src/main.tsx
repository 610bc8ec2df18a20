import { createRoot } from "react-dom/client";
import { present } from "../../src/base/errors.ts";
import { App } from "./app.tsx";
import { takeTokenFromLink } from "./lib/token.ts";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
// A file that is dropped beside its target would otherwise take the page's place.
for (const type of ["dragover", "drop"] as const)
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
createRoot(present(document.getElementById("root"))).render(<App />);
