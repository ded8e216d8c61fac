// A document's text, with the passage marked in it.

import { getJson } from "./api.js";
import { element, note } from "./dom.js";
import { blocks } from "./text.js";

const STEP = 40;

export function showText(body, { document, paragraphs, chunk, sectionIds }, notice) {
  const draw = (paragraph) => {
    const isBest = paragraph.chunk_id === chunk?.chunk_id;
    const kind = isBest ? "best" : sectionIds.includes(paragraph.chunk_id) && "around";
    return element(isBest ? "mark" : "p", { class: kind }, blocks(paragraph.text));
  };

  /** A button that gives way to the next paragraphs on its side of the range from `start` to before `end`. */
  function more(label, start, end) {
    if (start >= end) return "";
    const earlier = label === "Earlier";
    const offset = earlier ? Math.max(start, end - STEP) : start;
    const limit = Math.min(STEP, end - start);
    const onclick = async () => {
      try {
        const added = (await getJson(`documents/${encodeURIComponent(document.id)}`, { offset, limit })).paragraphs.map(draw);
        const next = earlier ? more(label, start, offset) : more(label, offset + limit, end);
        button.replaceWith(...(earlier ? [next, ...added] : [...added, next]));
        body.focus({ preventScroll: true });
      } catch (error) {
        button.replaceWith(note(error.message, "failure"));
      }
    };
    const button = element("button", { type: "button", class: "more", onclick }, label);
    return button;
  }

  const first = paragraphs[0]?.offset ?? 0;
  const text = element(
    "article",
    { class: "text" },
    more("Earlier", 0, first),
    paragraphs.length ? paragraphs.map(draw) : note("This document has no text.", "empty"),
    more("Later", first + paragraphs.length, document.paragraph_count),
  );
  body.replaceChildren(notice ?? "", text);
  body.scrollTop = 0;
  text.querySelector(".best")?.scrollIntoView({ block: "center", container: "nearest" });
}
