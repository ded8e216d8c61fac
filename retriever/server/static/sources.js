// The lists to choose a source from.

import { getJson } from "./api.js";
import { byId, element, note } from "./dom.js";

const MOST = 1000;

export async function loadSources() {
  const reply = await getJson("sources", { limit: MOST }).catch(() => null);
  if (!reply) return; // a search says what is wrong
  for (const list of [byId("source"), byId("document-source")]) {
    const chosen = list.value;
    list.replaceChildren(list.options[0], ...reply.sources.map(({ source_id }) => new Option(source_id, source_id)));
    if (reply.next) list.append(element("option", { disabled: true }, "For others, filter on datasource_name"));
    chooseSource(list, chosen);
  }
  byId("greeting").querySelector(".note")?.remove();
  const toDocuments = element("a", { href: "#view=documents" }, "Add some");
  if (!reply.total) byId("greeting").append(note(["There are no documents here yet. ", toDocuments]));
}

/** A link may name a source that the list does not have yet. */
export function chooseSource(list, source = "") {
  if (![...list.options].some((option) => option.value === source)) list.append(new Option(source, source));
  list.value = source;
}
