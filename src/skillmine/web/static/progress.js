"use strict";
// Following an analysis until it ends.

const POLL_MILLISECONDS = 500;

async function follow(line) {
  let response;
  try {
    response = await fetch(line.dataset.address);
  } catch {
    line.textContent = "skillmine has been stopped. Start it again, and upload the file once more.";
    document.querySelector("progress").hidden = true;
    return;
  }
  const analysis = response.ok ? await response.json() : {};
  if (analysis.state !== "running") return location.replace(location.pathname);
  if (line.textContent !== analysis.message) line.textContent = analysis.message;
  setTimeout(follow, POLL_MILLISECONDS, line);
}

follow(document.getElementById("status"));
