// "/" goes to the question, the arrow keys walk the results, and Escape closes the source.

import { byId } from "./dom.js";
import { closeReader } from "./reader.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [byId("question"), ...byId("results").querySelectorAll(".open")];
  const next = stops.includes(event.target) && stops[stops.indexOf(event.target) + STEPS[event.key]];
  if (next) {
    next.focus();
  } else if (event.key === "Escape" && byId("reader").open) {
    closeReader();
  } else if (event.key === "/" && !event.target.matches("input:not([type=radio]), select")) {
    byId("question").focus();
    byId("question").select();
  } else {
    return;
  }
  event.preventDefault();
});
