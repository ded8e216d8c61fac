// The search form, and the search that the address asks for.

import { current, go, linkTo } from "./address.js";
import { latestOnly, postJson } from "./api.js";
import { card } from "./cards.js";
import { byId, counted, note, showError } from "./dom.js";
import { graph } from "./graph.js";
import { chips, intentsLeft } from "./intents.js";
import { chooseSource } from "./sources.js";

const form = byId("search-form");
const newSignal = latestOnly();
let shown = { request: null, done: null, sections: [] };

export const forgetSearch = () => (shown.request = null);

export const sectionOf = (chunkId) => shown.sections.find((section) => section.chunk_ids.includes(chunkId));

export async function showSearch(state) {
  const request = {
    query: state.q ?? "",
    filter: state.filter,
    source_ids: state.source && [state.source],
    strategy: state.strategy ?? "fast",
    intent_filters: state.without && intentsLeft(state.without),
    explain: true,
    highlight: true,
  };
  if (JSON.stringify(request) !== shown.request) {
    byId("question").value = request.query;
    byId("filter").value = state.filter ?? "";
    form.elements.strategy.value = request.strategy;
    chooseSource(byId("source"), state.source);
    shown = { request: JSON.stringify(request), sections: [] };
    shown.done = run(request, state);
  }
  await shown.done;
  const open = sectionOf(current().chunk);
  shown.sections.forEach((section, place) => byId("results").children[place].classList.toggle("opened", section === open));
}

async function run(request, state) {
  const signal = newSignal();
  const asked = Boolean(request.query || request.filter);
  byId("greeting").hidden = asked;
  byId("outcome").ariaBusy = asked;
  showError(byId("filter"), byId("filter-error"), null);
  if (!asked) {
    draw(null);
    return byId("question").focus();
  }
  try {
    draw(await postJson("search", request, signal), state);
  } catch (error) {
    if (signal.aborted) return;
    draw(null);
    if (error.column) showError(byId("filter"), byId("filter-error"), error);
    else byId("notes").append(note(error.message, "failure"));
  }
  byId("outcome").ariaBusy = false;
}

function draw(reply, state) {
  for (const id of ["intents", "tally", "notes", "graph", "results"]) byId(id).replaceChildren();
  if (!reply) return;
  shown.sections = reply.sections;
  const documents = new Set(reply.sections.map((section) => section.document_id)).size;
  const found = `${counted(reply.sections.length, "section")} in ${counted(documents, "document")}`;
  const time = reply.stats.ms?.total;
  byId("tally").append(documents ? found : "Nothing found", time ? ` · ${Math.round(time)} ms` : "");
  byId("intents").append(...chips(reply.intents, state));
  byId("notes").append(...reply.warnings.map((warning) => note(warning, "warning")));
  if (!documents) byId("notes").append(note("No passage matches. Try other words, or a wider source or filter.", "empty"));
  else if (state.strategy === "precise") byId("graph").append(graph(reply));
  byId("results").append(...reply.sections.map((section) => card(section, reply)));
}

function submit(event) {
  event.preventDefault();
  const q = byId("question").value.trim();
  const strategy = form.elements.strategy.value === "precise" && "precise";
  const without = q === current().q && current().without;
  forgetSearch();
  go(linkTo({ q, source: byId("source").value, filter: byId("filter").value.trim(), strategy, without }));
}

form.addEventListener("submit", submit);
form.addEventListener("change", (event) => {
  if (event.target.matches("select, [type=radio]") && (byId("question").value || byId("filter").value)) submit(event);
});
