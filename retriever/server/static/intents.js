// What the search understood, as chips. Removing one searches again without it.

import { go, linkWith } from "./address.js";
import { byId, element, iconButton } from "./dom.js";

const INTENTS = {
  main_entity_phrase: ["About", (intents) => intents.main_entity],
  key_term_phrases: ["Mentions", (intents) => intents.key_terms.join(", ")],
  date_range: ["Period", (intents) => period(intents.date_range)],
  facet_filter: ["Labels", (intents) => facets(intents.facets)],
};

export const intentsLeft = (without) => Object.keys(INTENTS).filter((name) => !without.split(" ").includes(name));

export function chips(intents, state) {
  const searchWithout = (names) => {
    go(linkWith({ without: names.trim(), chunk: "" }));
    byId("question").focus({ preventScroll: true }); // the pressed button is about to go
  };
  const shown = intents.applied.map((name) => {
    const [kind, describe] = INTENTS[name];
    const value = describe(intents) || "given";
    const remove = iconButton("close", `Remove ${kind} ${value}`, () => searchWithout(`${state.without ?? ""} ${name}`));
    return element("li", { class: "chip" }, element("span", {}, kind), element("bdi", { title: value }, value), remove);
  });
  const restore = element("button", { type: "button", class: "quiet", onclick: () => searchWithout("") }, "Restore intents");
  return state.without ? [...shown, element("li", {}, restore)] : shown;
}

function facets(labels) {
  return Object.entries(labels).map(([name, values]) => `${name}: ${values.join(", ")}`).join("; ");
}

/** By the wall clock of the zone that the question was read in. The end is exclusive. */
function period(range) {
  const clock = (moment, shift = 0) => moment && new Date(Date.parse(`${moment.slice(0, 19)}Z`) + shift);
  const [first, last] = [clock(range?.start), clock(range?.end, -1)];
  const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  if (first && last) return days.formatRange(first, last);
  return first ? `from ${days.format(first)}` : last && `until ${days.format(last)}`;
}
