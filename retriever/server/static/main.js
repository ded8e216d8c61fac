// Signs in, and shows what the address asks for.

import { current, linkTo, takeKey } from "./address.js";
import { forgetKey, getJson, storeKey, storedKey } from "./api.js";
import { showDocuments } from "./documents.js";
import { byId } from "./dom.js";
import "./keyboard.js";
import { showReader } from "./reader.js";
import { forgetSearch, sectionOf, showSearch } from "./search.js";
import { loadSources } from "./sources.js";
import { offerUpload } from "./upload.js";

let caller = null;

function showOnly(view) {
  for (const id of ["sign-in", "search", "documents"]) byId(id).hidden = id !== view;
  for (const id of ["search", "documents"]) byId(`to-${id}`).ariaCurrent = id === view ? "page" : null;
  byId("navigation").hidden = view === "sign-in";
}

function askForKey(reason = "") {
  caller = null;
  showReader({});
  showOnly("sign-in");
  byId("sign-in-error").textContent = reason;
  byId("key").focus();
}

async function signIn() {
  if (!storedKey()) return askForKey();
  try {
    caller = await getJson("key");
  } catch (error) {
    return error.status === 401 ? null : askForKey(error.message);
  }
  byId("collection").textContent = caller.collection;
  byId("sign-out").title = `Signed in as ${caller.name}`;
  offerUpload(caller);
  loadSources();
  return show();
}

async function show() {
  const key = takeKey();
  if (key) return restartWith(key);
  if (!caller) return signIn();
  const state = current();
  document.title = state.q ? `${state.q} · Retriever` : "Retriever";
  if (state.view === "documents") {
    showOnly("documents");
    showDocuments(state, caller);
  } else {
    showOnly("search");
    byId("to-search").href = linkTo({ ...state, chunk: "" });
    await showSearch(state);
  }
  return showReader(current(), sectionOf(current().chunk));
}

/** Loads the page anew if another key has been at work in it, so that nothing of that key's view stays behind. */
function restartWith(key) {
  storeKey(key);
  return byId("collection").textContent ? location.reload() : signIn();
}

byId("sign-in-form").addEventListener("submit", (event) => {
  event.preventDefault();
  restartWith(byId("key").value.trim());
  event.target.reset();
});
byId("sign-out").addEventListener("click", () => {
  forgetKey();
  location.replace(location.pathname);
});
addEventListener("key-refused", () => {
  forgetKey();
  askForKey("That key is unknown or revoked. A link's key ends when its server stops.");
});
addEventListener("documents-changed", () => {
  forgetSearch();
  loadSources();
});
addEventListener("hashchange", show);
show();
