// The table of points. It draws one screenful at a time, so that it can hold any number.
"use strict";
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const { columns, rows } = JSON.parse(byId("data").textContent);
const isText = columns.map((_, at) => rows.some((row) => typeof row[at] === "string"));
const error = columns.indexOf("error"), cycles = columns.indexOf("cycles");
// A column of ratios has the same decimals in every row.
const isRatio = columns.map((_, at) => {
  const sizes = rows.map((row) => row[at]).filter((value) => typeof value === "number" && value).map(Math.abs);
  return at > cycles && !sizes.every(Number.isInteger) && sizes.every((size) => size >= 0.01 && size < 1000);
});
const table = byId("points");
let chosen = rows, first = 0, sortedBy = -1, direction = 1;

function shown(value) {
  if (typeof value !== "number") return value === null ? "–" : String(value);
  const whole = Number.isInteger(value) || Math.abs(value) >= 1000;
  return value.toLocaleString("en-US", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

function matcher(word) {
  const [name, value] = word.split("=");
  const at = columns.findIndex((column) => column.toLowerCase() === name);
  if (at >= 0 && value !== undefined) return (row) => !value || String(row[at]).toLowerCase() === value;
  return (row) => row.some((cell) => cell !== null && String(cell).toLowerCase().includes(word));
}

function compare(one, other) {
  const a = one[sortedBy], b = other[sortedBy];
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (isText[sortedBy] ? String(a).localeCompare(b, "en", { numeric: true }) : a - b);
}

function choose() {
  const matchers = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  chosen = rows.filter((row) => matchers.every((matches) => matches(row)));
  if (sortedBy >= 0) chosen.sort(compare);
  draw(0);
}

function draw(from) {
  first = from;
  const body = table.tBodies[0], last = Math.min(first + PAGE, chosen.length);
  body.replaceChildren();
  for (const row of chosen.slice(first, last)) {
    const line = body.insertRow();
    line.classList.toggle("failed", Boolean(row[error]));
    // A point without figures has its error in their place, where it is seen without scrolling.
    const bare = cycles >= 0 && row[cycles] === null;
    row.slice(0, bare ? cycles : row.length).forEach((value, at) => {
      const cell = line.insertCell();
      const text = isRatio[at] && typeof value === "number" ? value.toFixed(3) : shown(value);
      cell.textContent = text.length > 60 ? `${text.slice(0, 59)}…` : text;
      if (text.length > 60) cell.title = text;
      cell.classList.toggle("words", isText[at]);
    });
    if (bare) {
      const text = row[error], colSpan = columns.length - cycles;
      Object.assign(line.insertCell(), { colSpan, className: "words cause", textContent: text, title: text });
    }
  }
  byId("range").textContent = last ? `${shown(first + 1)} to ${shown(last)} of ${shown(chosen.length)}` : "none";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === chosen.length;
}

const head = table.tHead.insertRow();
columns.forEach((name, at) => {
  const cell = head.appendChild(document.createElement("th"));
  cell.textContent = name;
  cell.classList.toggle("words", isText[at]);
  cell.onclick = () => {
    direction = sortedBy === at ? -direction : 1;
    sortedBy = at;
    for (const other of head.cells) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    choose();
  };
});
byId("filter").oninput = choose;
byId("previous").onclick = () => draw(first - PAGE);
byId("next").onclick = () => draw(first + PAGE);
choose();
