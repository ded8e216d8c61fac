// Stored text for the eye: blank lines narrowed, headings in bold, tables in columns, and matches marked.

import { element } from "./dom.js";

const BLOCK = /\S[^]*?(?:\n\s*\n|$)/g;
const ROW = /^.* \| .*$/gm;
const HEADING = /^(?:#{1,6} .*\s*|[^\n|]{0,79}[^\s.,;:!?|。]\n\s*\n)$/;

/** The part of `text` from `start` to before `end`. `marks` are ranges in the whole of it. */
export function blocks(text, marks = [], start = 0, end = text.length) {
  return [...text.slice(start, end).matchAll(BLOCK)].map(({ 0: block, index }) => {
    if (block.match(ROW)?.length > 1 && !block.includes("```")) return table(text, marks, start + index, block.trimEnd());
    const isHeading = HEADING.test(block);
    const hashes = isHeading ? block.match(/^(?:#+ )?/)[0].length : 0;
    const nodes = marked(text, marks, start + index + hashes, start + index + block.trimEnd().length);
    return element("span", { class: isHeading ? "block title" : "block", dir: "auto" }, nodes, "\n");
  });
}

/** The readers store a row as a line, with " | " between its cells. */
function table(text, marks, start, block) {
  const rows = [...block.matchAll(/.+/g)].filter(([line]) => !/^[-:| ]+$/.test(line));
  const cells = ({ 0: line, index }) =>
    [...line.matchAll(/(?<=^|\|)(?:\\\||[^|])*/g)].map((cell) => {
      const from = start + index + cell.index;
      return element("td", {}, marked(text, marks, from, from + cell[0].length));
    });
  const grid = element("table", { dir: "auto" }, rows.map((row) => element("tr", {}, cells(row))));
  return element("span", { class: "block grid" }, grid);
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
