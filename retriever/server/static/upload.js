// Uploads files one after the other, and says what became of each.

import { call } from "./api.js";
import { byId, element } from "./dom.js";

const zone = byId("upload");
let limit = 0;
let queue = Promise.resolve();

export function offerUpload(caller) {
  limit = caller.max_upload_bytes;
  zone.hidden = !caller.write;
  byId("upload-limit").textContent = `PDF, Office, HTML, mail or text, up to ${limit / 1e6} MB`;
}

function enqueue(files) {
  const [source, labels] = [byId("upload-source").value.trim(), byId("upload-labels").value];
  for (const file of files) {
    const status = element("span", {}, "Waiting");
    const line = element("li", {}, element("bdi", {}, file.name), status);
    byId("uploads").append(line);
    queue = queue.then(async () => {
      status.textContent = "Reading…";
      try {
        const problems = await send(file, source, labels);
        [line.className, status.textContent] = problems ? ["warning", `Stored in part. ${problems}`] : ["done", "Searchable"];
        dispatchEvent(new Event("documents-changed"));
      } catch (error) {
        [line.className, status.textContent] = ["failure", error.message];
      }
    });
  }
}

/** Returns what could not be read of the file, if anything. */
async function send(file, source, labels) {
  if (file.size > limit) throw new Error(`It is larger than the limit of ${limit / 1e6} MB.`);
  const body = new FormData();
  body.set("file", file);
  body.set("source", source);
  body.set("labels", JSON.stringify(readLabels(labels)));
  const report = await (await call("documents", { method: "POST", body })).json();
  return [...report.failed, ...report.incomplete].map((failure) => failure.reason).join(" ");
}

function readLabels(text) {
  const labels = Object.create(null);
  for (const pair of text.split(",").filter((part) => part.trim())) {
    const [, name, value] = pair.match(/^(.+?)=(.+)$/) ?? [];
    if (!name) throw new Error("Write labels as name=value, with commas between them.");
    (labels[name.trim()] ??= []).push(value.trim());
  }
  return labels;
}

byId("files").addEventListener("change", ({ target }) => {
  enqueue([...target.files]);
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  byId("documents").addEventListener(type, (event) => {
    if (zone.hidden) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type === "drop") enqueue([...event.dataTransfer.files]);
  });
}
