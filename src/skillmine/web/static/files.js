"use strict";
// Taking dropped files, and refusing those that are too large before they are sent.

const form = document.querySelector("form[data-most-bytes]");
const highlight = (on) => document.body.classList.toggle("dragging", on);

function say(id, message) {
  const line = Object.assign(document.getElementById(id), { textContent: message, hidden: false });
  line.scrollIntoView({ block: "nearest" });
}

// One file on a field goes into it. The server places any others by what they hold.
function takeDrop(event) {
  const { files } = event.dataTransfer;
  highlight(false);
  if (!files.length) return;
  event.preventDefault();
  const field = files.length === 1 && event.target.closest?.(".file")?.querySelector("input");
  if (field) field.files = files;
  else {
    const all = new DataTransfer();
    for (const file of [...form.elements.dropped.files, ...files]) all.items.add(file);
    form.elements.dropped.files = all.files;
  }
  if ("atOnce" in form.dataset) form.requestSubmit();
  else if (!field) {
    const names = [...form.elements.dropped.files].map((file) => file.name).join(", ");
    say("dropped", `Dropped: ${names}. Each file will go where it fits.`);
  }
}

function checkSize(event) {
  const inputs = [...form.querySelectorAll("input[type=file]")];
  const bytes = inputs.flatMap((input) => [...input.files]).reduce((sum, f) => sum + f.size, 0);
  if (bytes <= Number(form.dataset.mostBytes)) return;
  event.preventDefault();
  for (const input of inputs) input.value = "";
  say("fault", form.dataset.tooLarge);
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  highlight(true);
});
addEventListener("dragleave", () => highlight(false));
addEventListener("drop", takeDrop);
form.addEventListener("submit", checkSize);
form.addEventListener("change", ({ target }) => {
  if (!("atOnce" in form.dataset)) return;
  if (["q", "topics_from"].includes(target.name))
    form.requestSubmit(document.getElementById("apply-questions"));
  else if (target.type === "file") form.requestSubmit();
});
