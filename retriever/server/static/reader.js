// The source of a result, opened at its passage: beside the results, or over them on a narrow screen.

import { go, linkWith } from "./address.js";
import { getJson, latestOnly } from "./api.js";
import { byId, icon, note } from "./dom.js";
import { showPage } from "./reader-page.js";
import { showText } from "./reader-text.js";

const NEIGHBOURS = 20;

const dialog = byId("reader");
const body = byId("reader-body");
const wide = matchMedia("(min-width: 1000px)");
const newSignal = latestOnly();
let opened = { target: null, passage: null, opener: null };

export const closeReader = () => go(linkWith({ chunk: "", document: "" }));

export async function showReader({ chunk, document: documentId }, section) {
  const target = chunk || documentId || null;
  if (target === opened.target) return;
  const signal = newSignal();
  const opener = dialog.contains(document.activeElement) ? opened.opener : document.activeElement;
  opened = { target, passage: null, opener };
  if (!target) {
    dialog.close();
    return opener?.focus();
  }
  describe(section?.title || "Opening…", section?.document_id ?? "", false);
  body.replaceChildren();
  present();
  try {
    const passage = chunk
      ? await getJson(`chunks/${encodeURIComponent(chunk)}`, { before: NEIGHBOURS, after: NEIGHBOURS }, signal)
      : await getJson(`documents/${encodeURIComponent(documentId)}`, { limit: 2 * NEIGHBOURS }, signal);
    opened.passage = { ...passage, sectionIds: section?.chunk_ids ?? [] };
  } catch (error) {
    if (signal.aborted) return;
    describe("Not available", "", false);
    return body.replaceChildren(note(error.message, "failure"));
  }
  const { title, id, has_page_images } = opened.passage.document;
  describe(title || id.split("/").at(-1), id, has_page_images);
  return draw();
}

function describe(title, name, hasPages) {
  byId("reader-title").textContent = title;
  byId("reader-name").textContent = name;
  byId("reader-form").hidden = !hasPages;
}

async function draw() {
  const { passage } = opened;
  const signal = newSignal();
  if (!passage.document.has_page_images || !dialog.querySelector("[value=page]").checked) return showText(body, passage);
  try {
    return await showPage(body, passage, signal);
  } catch (error) {
    if (signal.aborted) return;
    byId("reader-form").hidden = true;
    return showText(body, passage, note(error.message, "warning pinned"));
  }
}

function present() {
  if (dialog.open && dialog.matches(":modal") === wide.matches) dialog.close();
  if (wide.matches) dialog.show();
  else dialog.showModal();
  body.focus({ preventScroll: true });
}

byId("close-reader").append(icon("close"));
byId("close-reader").addEventListener("click", closeReader);
byId("reader-form").addEventListener("change", draw);
dialog.addEventListener("cancel", closeReader);
wide.addEventListener("change", () => dialog.open && present());
