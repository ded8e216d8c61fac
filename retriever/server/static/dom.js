// Builds elements. Strings only ever become text nodes, so no document can bring markup or script into the page.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  close: "M6 6l12 12M18 6L6 18",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  file: "M13.5 3.5h-7v17h11v-13l-4-4v4h4M9.5 12.5h5M9.5 16h5",
  bin: "M5 7h14M10 7V4.5h4V7M7 7l.8 12.5h8.4L17 7",
};

export const byId = (id) => document.getElementById(id);

export const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

export const icon = (name) =>
  shape("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, shape("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick) =>
  element("button", { type: "button", class: "round", "aria-label": label, title: label, onclick }, icon(name));

export const note = (text, kind = "") => element("p", { class: `note ${kind}` }, text);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Shows an error under its field. A syntax error also points at its column. */
export function showError(field, place, error) {
  field.setAttribute("aria-invalid", Boolean(error));
  place.replaceChildren(error?.message ?? "");
  if (!error?.column) return;
  const letters = [...field.value];
  const at = error.column - 1;
  const part = (start, end) => letters.slice(Math.max(start, 0), end).join("");
  place.prepend(element("code", {}, part(at - 40, at), element("u", {}, letters[at] ?? " "), part(at + 1, at + 40)));
}

function filled(node, attributes = {}, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}
