"use strict";
// The page reads well without this script, which adds sorting, search and the students' sheets.
// Users' text only ever enters the page as text nodes.

const ONE_CLASS = 45; // a table this short is shown whole
const FIRST_ROWS = 15;
const MOST_PRINTED_ROWS = 300;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function button(text, onclick) {
  return element("button", { type: "button", onclick }, text);
}

function listContents() {
  for (const heading of document.querySelectorAll("section:not(#verdict) > h2")) {
    const link = element("a", { href: `#${heading.parentNode.id}` }, heading.textContent);
    document.querySelector("nav").append(link);
  }
}

function sortByHeadings(table, afterSorting) {
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    const number = (text) => parseFloat(text.replaceAll(",", ""));
    const compare = heading.classList.contains("n")
      ? (a, b) => number(a) - number(b)
      : words.compare;
    heading.replaceChildren(
      button(heading.textContent, () => {
        const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
        for (const other of headings) other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
        const rows = [...table.tBodies[0].rows].map((row) => [row.cells[column].textContent, row]);
        rows.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b)); // blanks go last
        table.tBodies[0].replaceChildren(...rows.map(([, row]) => row));
        afterSorting();
      }),
    );
  });
}

// Returns the table's row of tools, and a function that gives the rows matching the search.
function makeSearchable(table) {
  const rows = () => [...table.tBodies[0].rows];
  const textOf = (row) =>
    [...row.cells]
      .filter((cell) => cell.matches("th, td:not(.n)"))
      .slice(0, row.cells[0].matches("th") ? 1 : undefined)
      .map((cell) => cell.textContent)
      .join(" ")
      .toLowerCase();
  const texts = new Map(rows().map((row) => [row, textOf(row)]));
  const label = `Search ${table.dataset.search}`;
  const search = element("input", { type: "search", placeholder: label, ariaLabel: label });
  const count = element("p", { className: "note", role: "status" });
  const more = button("Show all", () => {
    limit = Infinity;
    show();
    table.parentNode.focus({ preventScroll: true });
  });
  const matching = () =>
    rows().filter((row) => texts.get(row).includes(search.value.trim().toLowerCase()));
  let limit = texts.size <= ONE_CLASS ? Infinity : FIRST_ROWS;

  function show(most = limit) {
    const found = matching();
    const shown = new Set(found.slice(0, most));
    for (const row of rows()) row.hidden = !shown.has(row);
    count.textContent =
      shown.size < texts.size
        ? `Showing ${shown.size.toLocaleString("en")} of ${texts.size.toLocaleString("en")} rows.`
        : "";
    more.hidden = shown.size === found.length;
  }

  const tools = element("div", { className: "tools" }, search);
  table.parentNode.before(tools);
  table.parentNode.after(count, element("div", { className: "tools" }, more));
  search.oninput = () => show();
  addEventListener("beforeprint", () => show(texts.size <= MOST_PRINTED_ROWS ? Infinity : limit));
  addEventListener("afterprint", () => show());
  sortByHeadings(table, show);
  show();
  return { tools, matching };
}

function offerSheets(table, { tools, matching }) {
  const data = JSON.parse(document.getElementById("sheet-data").textContent);
  const dialog = document.getElementById("sheets");
  const skills = [...table.querySelectorAll(".skill")].map((heading) => heading.textContent);
  const position = new Map([...table.tBodies[0].rows].map((row, at) => [row, at]));

  function sheet(row) {
    const [name, answers, score, ...cells] = row.cells;
    const student = position.get(row);
    const page = document.getElementById("sheet").content.cloneNode(true);
    page.querySelector("h2").textContent = name.textContent;
    if (answers.textContent === "0") {
      page.querySelector(".total").textContent = "No answers, so there is nothing to report.";
      for (const part of page.querySelectorAll("table, .note")) part.remove();
      return page;
    }
    page.querySelector(".total").textContent =
      `Answers: ${answers.textContent}. Score: ${score.textContent}.`;
    cells.forEach((cell, skill) => {
      const asked = data.asked[student][skill];
      const missed = data.missed[student].filter((item) => data.needs[item].includes(skill));
      page
        .querySelector("tbody")
        .append(
          element(
            "tr",
            {},
            element("td", {}, skills[skill]),
            element(
              "td",
              { className: asked ? cell.className : "" },
              asked && cell.textContent
                ? `${data.levels[cell.className]} (${cell.textContent})`
                : "not tested",
            ),
            element("td", {}, asked ? `${asked - missed.length} of ${asked}` : ""),
            element(
              "td",
              {},
              element(
                "ul",
                { className: "chips" },
                ...missed.map((item) => element("li", {}, data.items[item])),
              ),
            ),
          ),
        );
    });
    return page;
  }

  function open(rows) {
    dialog.lastElementChild.replaceChildren(...rows.map(sheet));
    dialog.showModal();
  }

  for (const row of position.keys()) {
    row.cells[0].replaceChildren(button(row.cells[0].textContent, () => open([row])));
  }
  tools.append(button("Sheets to print, one for each student", () => open(matching())));
  dialog.querySelector(".primary").onclick = () => print();
}

listContents();
for (const table of document.querySelectorAll("table[data-search]")) {
  const search = makeSearchable(table);
  if (table.id === "student-table") offerSheets(table, search);
}
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("main details")) details.open = true;
});
