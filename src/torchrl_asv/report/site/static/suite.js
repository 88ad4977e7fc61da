// The site's data, and how its cases and numbers are written.

import { el, link, small } from "./dom.js";

const loaded = new Map();

export function load(name) {
  if (!loaded.has(name)) {
    loaded.set(name, fetch(new URL(`data/${name}.json`, import.meta.url), { cache: "no-cache" }).then((r) => r.json()));
  }
  return loaded.get(name);
}

export const { cases, setups, about } = await load("suite");

export const family = (c) => c.name.slice(0, c.name.lastIndexOf("."));
export const method = (c) => c.name.slice(c.name.lastIndexOf(".") + 1).replace(/^(time|track)_/, "");
export const variant = (c) => [method(c), ...c.words].join(", ");
export const fullName = (c) => (c.words.length ? `${c.name}(${Object.values(c.params).join(", ")})` : c.name);

const derived = new Map(cases.map((c, number) => [`${c.timing} ${c.series}`, number]));
// The number of the case that holds a timing's calls or overhead.
export const seriesOf = (timing, series) => derived.get(`${timing} ${series}`);

export function graphUrl(c, setup, commit) {
  const query = Object.entries(c.params).map(([name, value]) => [`p-${name}`, value]);
  if (setup) query.push(["machine", setup.machine]);
  if (commit) query.push(["commits", commit]);
  return `index.html#${c.name}?${query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&")}`;
}

export const caseCell = (c, setup, commit) => [link(graphUrl(c, setup, commit), family(c)), small(variant(c))];

export function setupName(setup) {
  const hasTwin = setups.some((other) => other !== setup && other.machine === setup.machine);
  return hasTwin ? `${setup.machine}, stack ${setup.stack}` : setup.machine;
}

export const setupOptions = setups.map((setup) => [`${setup.machine} ${setup.stack}`, setupName(setup)]);
export const busiestSetup = setups.reduce((best, s, n) => (s.points > setups[best].points ? n : best), 0);

export const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: value >= 1000 ? 4 : 3 });
// Values under a benchmark's floor count as equal, as in a paired run.
export const costRatio = (c, before, after) => Math.max(after, c.floor) / Math.max(before, c.floor);
export function duration(seconds) {
  const [scale, symbol] = [[1, "s"], [1e-3, "ms"]].find(([size]) => seconds >= size) ?? [1e-6, "µs"];
  return `${(seconds / scale).toLocaleString("en", { maximumSignificantDigits: 2 })} ${symbol}`;
}
export const times = (ratio) => `${ratio.toFixed(2)}×`;
export const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

// A time that did not take turns with the reference build. The machine's noise is in it.
export const isUnpaired = (c, figures) => c.unit === "seconds" && !figures[3];

// A stored [value, low, high, reference] as readers think of it: a time becomes a rate.
export function shown(c, figures) {
  const [value, low, high] = figures;
  if (c.unit === "seconds") return { value: 1 / value, low: high ? 1 / high : null, high: low > 0 ? 1 / low : null, isUnpaired: isUnpaired(c, figures), reference: figures[3] };
  const scale = (number) => (number === null ? null : number / (c.unit === "bytes" ? 1e6 : 1));
  return { value: scale(value), low: scale(low), high: scale(high) };
}

export function unit(c) {
  if (c.unit === "seconds") return `${c.per || "call"}s per second`;
  if (c.series === "overhead") return "× the raw simulator's time";
  return `${c.unit === "bytes" ? "MB" : c.unit}${c.per ? ` per ${c.per}` : ""}`;
}

export const interval = ({ low, high }) => (low !== null && high !== null ? `${digits(low)} to ${digits(high)}` : "");

export function amountCell(c, figures) {
  const amount = shown(c, figures);
  return [`${digits(amount.value)} ${unit(c).replace(" per second", "/s")}`, small([interval(amount), amount.isUnpaired && "unpaired"].filter(Boolean).join(", "))];
}

// For CSV: the value, the interval and the reference of a row's figures, in the unit that `unit` names.
export const amountFields = (title, caseOf, figuresOf) =>
  Object.fromEntries(
    ["value", "low", "high", "reference"].map((key) => [
      key === "value" ? title : `${title} ${key}`,
      (row) => figuresOf(row) && shown(caseOf(row), figuresOf(row))[key],
    ]),
  );

export const verdictCell = (text, direction, isSure) =>
  el("span", { className: `${direction} ${isSure ? "sure" : ""}` }, text);

export const newestFirst = (runs) => runs.toSorted((a, b) => b.date - a.date || b.rank - a.rank);
