// Stored text for the eye: blank lines narrowed, headings in bold, and matches marked.

import { element } from "./dom.js";

const BLOCK = /\S[^]*?(?:\n\s*\n|$)/g;
const HEADING = /^(?:#{1,6} .*\s*|[^\n|]{0,79}[^\s.,;:!?|。]\n\s*\n)$/;

/** The part of `text` from `start` to before `end`. `marks` are ranges in the whole of it. */
export function blocks(text, marks = [], start = 0, end = text.length) {
  return [...text.slice(start, end).matchAll(BLOCK)].map(({ 0: block, index }) => {
    const isHeading = HEADING.test(block);
    const hashes = isHeading ? block.match(/^(?:#+ )?/)[0].length : 0;
    const nodes = marked(text, marks, start + index + hashes, start + index + block.trimEnd().length);
    return element("span", { class: isHeading ? "block title" : "block", dir: "auto" }, nodes, "\n");
  });
}

/** The server counts code points. In a JavaScript string, an emoji or a rare ideograph takes two places. */
export function inUtf16(text, ranges) {
  const places = [0];
  for (const letter of text) places.push(places.at(-1) + letter.length);
  return ranges.map(([start, end]) => [places[start], places[end]]);
}

function marked(text, marks, from, to) {
  const nodes = [];
  let done = from;
  for (const [start, end] of marks.filter(([start, end]) => start >= from && end <= to)) {
    nodes.push(text.slice(done, start), element("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...nodes, text.slice(done, to)];
}
