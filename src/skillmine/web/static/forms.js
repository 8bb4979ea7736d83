"use strict";
// Dropping a file, refusing one that is too large before it is sent, and following progress.

const POLL_MILLISECONDS = 500;

function showFault(message) {
  const fault = Object.assign(document.getElementById("fault"), {
    textContent: message,
    hidden: false,
  });
  fault.scrollIntoView({ block: "nearest" });
}

function acceptDrops(input) {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    const onAnotherField = event.target.matches?.("input[type=file]") && event.target !== input;
    if (onAnotherField) return;
    event.preventDefault();
    const { files } = event.dataTransfer;
    if (files.length > 1)
      showFault("Drop one file of answers. The other files have their own fields below.");
    else if (files.length) input.files = files;
  });
}

function checkSize(event) {
  const files = [...event.target.querySelectorAll("input[type=file]")].flatMap((input) => [
    ...input.files,
  ]);
  if (files.reduce((sum, file) => sum + file.size, 0) > Number(document.body.dataset.mostBytes)) {
    event.preventDefault();
    showFault(document.body.dataset.tooLarge);
  }
}

async function follow(status) {
  let response;
  try {
    response = await fetch(status.dataset.address);
  } catch {
    status.textContent = "skillmine is no longer running. Start it again with 'skillmine serve'.";
    document.querySelector("progress").hidden = true;
    return;
  }
  const run = response.ok ? await response.json() : {};
  if (run.state !== "running") return location.replace(location.pathname);
  if (status.textContent !== run.message) status.textContent = run.message;
  setTimeout(follow, POLL_MILLISECONDS, status);
}

addEventListener("submit", checkSize);
document.querySelectorAll(".drop input").forEach(acceptDrops);
document.querySelectorAll("#status").forEach(follow);
