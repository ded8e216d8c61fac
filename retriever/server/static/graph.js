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
  const lines = shape("svg", { "aria-hidden": "true" }, edges.map((edge) => edge.path));
  const board = element("div", { class: "board" }, lines, columns(nodes));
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
  const summary = events.map((event) => event.summary).join(" … ");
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

function drawEdge({ ends, path }, board) {
  const origin = board.getBoundingClientRect();
  const [from, to] = ends.map((node) => node.view.getBoundingClientRect()).sort((one, other) => one.x - other.x);
  const [startY, endY] = [from, to].map((box) => box.y + box.height / 2 - origin.y);
  const [startX, endX] = [from.right - origin.x, to.left - origin.x];
  const middle = (startX + endX) / 2;
  path.setAttribute("d", `M${startX} ${startY}C${middle} ${startY} ${middle} ${endY} ${endX} ${endY}`);
}

function lightUpWith(node) {
  const linked = [node.view, ...node.neighbours.map((other) => other.view), ...node.edges.map((edge) => edge.path)];
  for (const [type, lit] of Object.entries({ pointerenter: true, focus: true, pointerleave: false, blur: false })) {
    node.view.addEventListener(type, () => linked.forEach((part) => part.classList.toggle("lit", lit)));
  }
}
