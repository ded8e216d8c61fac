// A page's image, with the passage marked on it.

import { call, latestOnly } from "./api.js";
import { element, iconButton, note } from "./dom.js";

export async function showPage(body, passage, readerSignal) {
  const { id, pages } = passage.document;
  const newSignal = latestOnly();
  const figure = element("figure", { class: "page" });
  const label = element("span", { role: "status" });
  const back = iconButton("left", "Previous page", () => turn(-1));
  const forward = iconButton("right", "Next page", () => turn(1));
  const pager = element("nav", { class: "pager", "aria-label": "Turn the page", hidden: pages < 2 }, back, label, forward);
  let page = passage.chunk?.page ?? 1;

  const scrollToMark = () =>
    figure.querySelector(".best")?.scrollIntoView({ block: "center", inline: "start", container: "nearest" });

  async function load() {
    const signal = AbortSignal.any([readerSignal, newSignal()]);
    const image = await pageImage(id, page, signal);
    figure.replaceChildren(image, ...marks(passage, page));
    label.textContent = `Page ${page} of ${pages}`;
    back.ariaDisabled = page === 1;
    forward.ariaDisabled = page === pages;
    body.scrollTop = 0;
    scrollToMark();
  }

  function turn(step) {
    if (page + step < 1 || page + step > pages) return;
    page += step;
    load().catch((error) => error.name === "AbortError" || figure.replaceChildren(note(error.message, "failure")));
  }

  figure.addEventListener("click", () => {
    figure.classList.toggle("enlarged");
    scrollToMark();
  });
  body.replaceChildren(figure, pager);
  label.textContent = "Drawing the page…";
  await load();
}

async function pageImage(id, page, signal) {
  const reply = await call(`page-images/${encodeURIComponent(id)}`, { query: { page }, signal });
  const image = element("img", { src: URL.createObjectURL(await reply.blob()), alt: `Page ${page}` });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  signal.throwIfAborted();
  return image;
}

function marks({ paragraphs, chunk, sectionIds }, page) {
  const around = paragraphs.filter((one) => one.chunk_id !== chunk?.chunk_id && sectionIds.includes(one.chunk_id));
  const boxes = (paragraph, kind) => paragraph.boxes.filter(([on]) => on === page).map((box) => mark(box, kind));
  return [...around.flatMap((paragraph) => boxes(paragraph, "around")), ...(chunk ? boxes(chunk, "best") : [])];
}

function mark([, left, top, right, bottom], kind) {
  const box = element("mark", { class: kind });
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `calc(${100 * share}% - 3px)`).join(" ");
  return box;
}
