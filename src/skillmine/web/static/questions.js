"use strict";
// Typing down the list of questions: Enter moves on, and a topic typed once is suggested again.

const known = document.getElementById("known-topics");

function moveOn(event) {
  const cell = event.target.closest("td");
  if (event.key !== "Enter" || event.isComposing || !cell) return;
  event.preventDefault();
  const below = cell.parentElement.nextElementSibling?.cells[cell.cellIndex].querySelector("input");
  (below ?? document.getElementById("apply-questions")).focus();
}

function suggest({ target }) {
  if (target.list !== known) return;
  const topics = target.value.split(";").map((topic) => topic.trim());
  const all = new Set([...[...known.options].map((option) => option.value), ...topics]);
  known.replaceChildren(...[...all].filter(Boolean).map((topic) => new Option(topic)));
}

const questions = document.querySelector(".questions");
questions?.addEventListener("keydown", moveOn);
questions?.addEventListener("change", suggest);
