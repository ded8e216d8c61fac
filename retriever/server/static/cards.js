// A section as a card: where it is from, its text with the question's words marked, and why it ranked.

import { linkWith } from "./address.js";
import { element } from "./dom.js";
import { blocks, inUtf16 } from "./text.js";

const LEGS = {
  keyword: ["Words", "by the question's words"],
  semantic: ["Meaning", "by nearness in meaning"],
  keyword_with_intents: ["Words + intents", "by words, in the documents that the intents chose"],
  semantic_with_intents: ["Meaning + intents", "by meaning, in the documents that the intents chose"],
  exact: ["Exact code", "among the paragraphs that hold the code"],
  hop: ["Linked", "once names are followed from passage to passage"],
  rerank: ["Reranked", "in the reranker's order"],
  filter: ["Filter", "among the paragraphs that pass the filter"],
};

export function card(section, reply) {
  const hit = reply.hits.find((one) => one.chunk_id === section.chunk_id);
  const title = section.title || section.document_id.split("/").at(-1);
  const open = element("a", { class: "open", href: linkWith({ chunk: section.chunk_id }), dir: "auto" }, title);
  const page = hit?.page ?? section.pages[0];
  const place = [element("bdi", {}, section.document_id), page && element("span", {}, `page ${page}`)];
  const heading = section.heading.split(" > ").filter((part) => part !== title).slice(-2).join(" › ");
  const [text, unfold] = passage(section, hit);
  const onclick = (event) => event.target.closest("a, button") || String(getSelection()) || open.click();
  return element(
    "li",
    { class: "card", onclick },
    element("span", { class: "rank" }, String(section.rank)),
    element("h2", {}, open, heading && element("bdi", {}, heading)),
    element("p", { class: "place" }, place, unfold),
    text,
    reasons(section, hit, reply),
  );
}

/** The paragraph that earned the rank, and a button that shows the section around it. */
function passage(section, hit) {
  const { content } = section;
  const marks = inUtf16(content, section.highlights);
  const at = hit ? content.indexOf(hit.text) : -1;
  const [start, end] = at < 0 ? [0, content.length] : [at, at + hit.text.length];
  const part = (from, to, kind) => element("span", { class: kind }, blocks(content, marks, from, to));
  const parts = [part(0, start, "around"), part(start, end, "best"), part(end, content.length, "around")];
  const text = element("p", { class: "passage" }, parts);
  if (end - start === content.length) return [text, null];
  const label = "Whole section";
  const onclick = ({ currentTarget: button }) => {
    button.ariaExpanded = text.classList.toggle("whole");
    button.textContent = text.classList.contains("whole") ? "Best paragraph" : label;
  };
  return [text, element("button", { type: "button", class: "quiet", "aria-expanded": "false", onclick }, label)];
}

function reasons(section, hit, reply) {
  const legs = reply.explanation?.hits.find((one) => one.chunk_id === section.chunk_id)?.legs ?? {};
  const reason = (label, value, title) => element("li", { title }, label, value && element("b", {}, value));
  const ranks = Object.entries(legs).map(([name, { rank, score }]) => {
    const [label, how] = LEGS[name] ?? [name, "in that list"];
    return reason(label, `#${rank}`, `Number ${rank} ${how}${score ? `, with a score of ${score.toPrecision(3)}` : ""}`);
  });
  return element(
    "ul",
    { class: "reasons", "aria-label": "Why it ranked" },
    ranks,
    hit?.hop > 0 && reason(`Hop ${hit.hop}`, nameThatLed(hit, reply), "Found by following this name from another passage"),
    !hit && reason("Beyond the top hits", "", "A lower hit in a top document, for which the budget had room"),
    reason("Score", section.score.toFixed(3), "From its ranks and its neighbours'. It compares only within this search."),
  );
}

function nameThatLed(hit, { events, entities, relations }) {
  const own = events.filter((event) => event.chunk_id === hit.chunk_id).map((event) => event.id);
  const step = relations.find((relation) => relation.kind === "leads_to" && own.includes(relation.target_id));
  return entities.find((entity) => entity.id === step?.source_id)?.name;
}
