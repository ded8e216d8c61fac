// How a precise search went: passages in columns, hop by hop, and between them the names that led from one to the next.

import { linkWith } from "./address.js";
import { element, note, shape } from "./dom.js";

export function graph({ entities, events, relations }) {
  if (!relations.length) return note("Precise mode found no name to follow from these passages.");
  const passages = [...Map.groupBy(events, (event) => event.chunk_id).values()];
  const nodes = [...entities.map(entityNode), ...passages.map(passageNode)];
  const nodeOf = (id) => nodes.find((node) => node.ids.includes(id));
  const edges = relations
    .map((relation) => [nodeOf(relation.source_id), nodeOf(relation.target_id)])
    .filter((ends) => ends.every(Boolean))
    .map((ends) => ({ ends, path: shape("path") }));
  for (const node of nodes) {
    node.edges = edges.filter((edge) => edge.ends.includes(node));
    node.neighbours = node.edges.flatMap((edge) => edge.ends).filter((end) => end !== node);
    lightUpWith(node);
  }
  const linked = nodes.filter((node) => node.edges.length);
  for (const node of linked.filter(({ column }) => column === 0)) {
    node.column = Math.min(...node.neighbours.map((other) => other.column)) - 1; // a name from the question
    node.view.classList.add("asked");
  }
  for (const { ends, path } of edges) path.classList.toggle("far", Math.abs(ends[0].column - ends[1].column) > 1);
  const lines = shape("svg", { "aria-hidden": "true" }, edges.map((edge) => edge.path));
  const board = element("div", { class: "board" }, lines, columns(linked));
  new ResizeObserver(() => edges.forEach((edge) => drawEdge(edge, board))).observe(board);
  const title = element("summary", {}, "Entity graph", element("span", {}, "the names that lead from passage to passage"));
  return element("details", { class: "graph", open: true }, title, element("div", { class: "scroller" }, board));
}

function entityNode({ id, name, type, description, hop }) {
  const title = [name, type, description].filter(Boolean).join("\n");
  return { ids: [id], column: 2 * hop, view: element("bdi", { class: "entity", tabindex: 0, title }, name) };
}

/** One sentence of a paragraph may take a name up, and another give the next. */
function passageNode(events) {
  const [{ title, chunk_id, hop }] = events;
  const summary = events.map((event) => event.summary.replace(/^(?:#+ .*\s+)+(?=\S)/, "")).join(" … ");
  const text = [element("b", { dir: "auto" }, title), element("span", { dir: "auto" }, summary)];
  const view = element("a", { class: "event", href: linkWith({ chunk: chunk_id }), title: summary }, text);
  return { ids: events.map((event) => event.id), column: 2 * hop + 1, view };
}

/** A node stands level with its neighbours further left, so that few lines cross. */
function columns(nodes) {
  const byColumn = [...Map.groupBy(nodes, (node) => node.column)].sort(([one], [other]) => one - other);
  return byColumn.map(([column, members]) => {
    const level = (node) => {
      const placed = node.neighbours.filter((other) => other.column < column);
      return placed.length ? placed.reduce((sum, other) => sum + other.level, 0) / placed.length : 1;
    };
    members.sort((one, other) => level(one) - level(other));
    members.forEach((node, row) => (node.level = (row + 0.5) / members.length));
    return element("div", { class: column % 2 ? "events" : "entities" }, members.map((node) => node.view));
  });
}

/** From left to right, or downwards where the screen is narrow. */
function drawEdge({ ends, path }, board) {
  const { x, y } = board.getBoundingClientRect();
  const [from, to] = ends.toSorted((one, other) => one.column - other.column).map((end) => end.view.getBoundingClientRect());
  const down = getComputedStyle(board).flexDirection === "column";
  const port = (box, side) => [box.x - x + box.width * (down ? 0.5 : side), box.y - y + box.height * (down ? side : 0.5)];
  const [start, end] = [port(from, 1), port(to, 0)];
  const bend = ([pointX, pointY]) => (down ? [pointX, (start[1] + end[1]) / 2] : [(start[0] + end[0]) / 2, pointY]);
  path.setAttribute("d", `M${start} C${bend(start)} ${bend(end)} ${end}`);
}

function lightUpWith(node) {
  const linked = [node.view, ...node.neighbours.map((other) => other.view), ...node.edges.map((edge) => edge.path)];
  for (const [type, lit] of Object.entries({ pointerenter: true, focus: true, pointerleave: false, blur: false })) {
    node.view.addEventListener(type, () => linked.forEach((part) => part.classList.toggle("lit", lit)));
  }
}
