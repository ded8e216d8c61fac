// The page's state is the part of its address after #. So every search has a link, and no server's log sees it.

export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

export const linkWith = (changes) => linkTo({ ...current(), ...changes });

export function go(link) {
  if (link !== (location.hash || "#")) history.pushState(null, "", link);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** The key of a sign-in link. It is taken out of the address, so that it is not shared along with a search. */
export function takeKey() {
  const { key, ...rest } = current();
  if (key) history.replaceState(null, "", linkTo(rest));
  return key;
}
