// Tables that fold on a phone, show their first rows, and download whole as CSV.

import { el, empty, keep, recall } from "./dom.js";

// `columns` are {title, cell, isNumber}. `fields` maps the CSV's headings to functions of a row.
export function table({ name, rows, columns, fields, whenEmpty, firstRows = 40 }) {
  if (!rows.length) return empty(whenEmpty);
  const body = grid([], columns);
  const more = showMore(name, rows, firstRows, "rows", (row) => body.tBodies[0].appendChild(line(row, columns)));
  return el("div", {}, body, el("div", { className: "tools" }, more, download(name, rows, fields)));
}

const className = (column) => (column.isNumber ? "number" : "");

const line = (row, columns) =>
  el("tr", {}, columns.map((column) => {
    const content = el("div", {}, column.cell(row));
    const cell = el("td", { className: content.textContent ? className(column) : "blank" }, content);
    cell.dataset.title = column.title;
    return cell;
  }));

export function grid(rows, columns) {
  const head = el("tr", {}, columns.map((c) => el("th", { className: className(c), scope: "col" }, c.title)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map((row) => line(row, columns))));
}

// Adds the first items, and returns a button that adds the rest, if there are more.
export function showMore(name, items, first, noun, add) {
  const count = recall(`all-${name}`) ? items.length : first;
  items.slice(0, count).forEach(add);
  const onclick = ({ target }) => {
    keep({ [`all-${name}`]: 1 });
    // The keyboard goes on from the first new item, since the button is gone.
    Object.assign(items.slice(count).map(add)[0], { tabIndex: -1 }).focus();
    target.remove();
  };
  return items.length > count && el("button", { onclick }, `Show all ${items.length.toLocaleString("en")} ${noun}`);
}

export function download(name, rows, fields) {
  const onclick = ({ target }) => {
    // These rows are of an earlier choice while the next one loads.
    if (target.closest("[aria-busy=true]")) return;
    const lines = [Object.keys(fields), ...rows.map((row) => Object.values(fields).map((field) => field(row)))];
    const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
    // The mark tells a spreadsheet that this is UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    el("a", { href, download: `${name}.csv` }).click();
  };
  return el("button", { onclick }, "Download CSV");
}

function csvField(value) {
  if (typeof value === "number") return Number.isFinite(value) ? value : "";
  // A spreadsheet runs a cell that starts like a formula, even in quotes. One that splits at
  // semicolons or tabs starts a cell after each of those too.
  const text = `${value ?? ""}`.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return text && `"${text.replaceAll('"', '""')}"`;
}
