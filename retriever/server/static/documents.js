// The list of documents.

import { current, go, linkTo, linkWith } from "./address.js";
import { call, getJson, latestOnly } from "./api.js";
import { byId, counted, element, icon, iconButton, note, showError } from "./dom.js";
import { chooseSource } from "./sources.js";

const PAGE_SIZE = 50;

const list = byId("document-list");
const newSignal = latestOnly();
let shown = { query: null, next: null, mayWrite: false };

export function showDocuments({ source, filter, document: open }, caller) {
  const query = { source_id: source, filter, limit: PAGE_SIZE };
  const onlyTheReaderChanged = JSON.stringify(query) === JSON.stringify(shown.query) && (open || byId("reader").open);
  if (onlyTheReaderChanged) return;
  shown = { query, next: null, mayWrite: caller.write };
  chooseSource(byId("document-source"), source);
  byId("document-filter").value = filter ?? "";
  load();
}

async function load(after) {
  const signal = newSignal();
  const reply = await getJson("documents", { ...shown.query, after }, signal).catch((error) => ({ error }));
  if (signal.aborted) return;
  const { documents = [], total = 0, next, error } = reply;
  showError(byId("document-filter"), byId("document-error"), error);
  if (!after) list.replaceChildren();
  list.append(...documents.map(row));
  if (!total && !error) list.append(element("li", {}, note(whyEmpty(), "empty")));
  byId("document-count").textContent = error ? "" : counted(total, "document");
  byId("more-documents").hidden = !next;
  shown.next = next;
}

function whyEmpty() {
  if (shown.query.source_id || shown.query.filter) return "No document matches.";
  const ingest = [element("code", {}, "retriever ingest FOLDER"), "."];
  return shown.mayWrite ? ["No documents yet. Drop files above, or run ", ...ingest] : "This key sees no documents yet.";
}

function row({ id, title, created_at, pages, paragraph_count }) {
  const facts = [pages ? counted(pages, "page") : counted(paragraph_count, "paragraph"), created_at?.slice(0, 10)];
  const open = element("a", { href: linkWith({ document: id }), dir: "auto" }, title || id.split("/").at(-1));
  return element(
    "li",
    { class: "row" },
    icon("file"),
    element("div", { class: "names" }, open, element("p", { dir: "auto" }, id)),
    element("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    shown.mayWrite && iconButton("bin", `Delete ${id}`, () => remove(id)),
  );
}

async function remove(id) {
  if (!confirm(`Delete ${id} from the collection?`)) return;
  try {
    await call(`documents/${encodeURIComponent(id)}`, { method: "DELETE" });
    if (current().document === id) go(linkWith({ document: "" }));
    dispatchEvent(new Event("documents-changed"));
  } catch (error) {
    byId("document-error").textContent = error.message;
  }
}

function submit(event) {
  event.preventDefault();
  go(linkTo({ view: "documents", source: byId("document-source").value, filter: byId("document-filter").value.trim() }));
}

byId("document-form").addEventListener("submit", submit);
byId("document-source").addEventListener("change", submit);
byId("more-documents").addEventListener("click", () => load(shown.next));
addEventListener("documents-changed", () => load());
