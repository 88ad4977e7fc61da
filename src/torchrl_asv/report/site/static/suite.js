// The site's data, and how its cases and numbers are written.

import { el, link, small } from "./dom.js";

const loaded = new Map();
let pending = 0;

function countPending(step) {
  pending += step;
  document.querySelector("main").ariaBusy = pending > 0;
}

async function fetchData(name) {
  const reply = await fetch(new URL(`data/${name}.json`, import.meta.url), { cache: "no-cache" });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return reply.json();
}

export function load(name) {
  const fail = ({ message }) => {
    loaded.delete(name);
    throw new Error(`data/${name}.json did not load (${message})`);
  };
  if (!loaded.has(name)) {
    countPending(1);
    // By the next task, whatever waited for the data has drawn it or asked for more.
    loaded.set(name, fetchData(name).catch(fail).finally(() => setTimeout(countPending, 0, -1)));
  }
  return loaded.get(name);
}

export const { cases, setups, about, branches, measures, edition } = await load("suite");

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
  return `graphs.html#${c.name}?${query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&")}`;
}

export function timelineUrl(c, setup, commit) {
  const query = [["case", fullName(c)], setup && ["setup", setupKey(setup)], commit && ["at", commit]];
  return `timeline.html?${new URLSearchParams(query.filter(Boolean))}`;
}

export const caseCell = (c, setup, commit) => [link(timelineUrl(c, setup, commit), family(c)), small(variant(c))];

const SHIPPED = "shipped-";
export const isShipped = (machine) => machine.startsWith(SHIPPED);
export const machineName = (machine) => (isShipped(machine) ? `${machine.slice(SHIPPED.length)} (shipped)` : machine);
export const shippedNote = (setup) => (setup.shipped ? "These results are shipped with torchrl-asv, and were not measured by this site." : "");
const setupKey = (setup) => `${setup.machine} ${setup.stack}`;

export function setupName(setup) {
  const hasTwin = setups.some((other) => other !== setup && other.machine === setup.machine);
  return hasTwin ? `${machineName(setup.machine)}, stack ${setup.stack}` : machineName(setup.machine);
}

export const setupOptions = setups.map((setup) => [setupKey(setup), setupName(setup)]);
// The site's own results come before the shipped ones, if they cover as many versions as a page needs.
export function usualSetup(versions) {
  const own = setups.filter((s) => !s.shipped && s.points && s.versions >= versions);
  return setups.indexOf((own.length ? own : setups).reduce((best, s) => (s.points > best.points ? s : best)));
}

export const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: value >= 1000 ? 4 : 3 });
// Values under a benchmark's floor count as equal, as in a paired run.
export const costRatio = (c, before, after) => Math.max(after, c.floor) / Math.max(before, c.floor);
const timeUnit = (seconds) => [[1, "s"], [1e-3, "ms"]].find(([size]) => seconds >= size) ?? [1e-6, "µs"];
export function duration(seconds) {
  const [scale, symbol] = timeUnit(seconds);
  return `${(seconds / scale).toLocaleString("en", { maximumSignificantDigits: 2 })} ${symbol}`;
}
export const times = (ratio) => `${ratio.toFixed(2)}×`;
export const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

// How a stored number was taken. An unpaired time took no turns with the reference build, so the machine's noise is in it.
export function kindOf(c, [, , , reference, method]) {
  if (c.unit !== "seconds") return {};
  return { reference, method: method ?? "typical burst", kind: `${reference ?? ""} ${method ?? ""}`, isUnpaired: !reference };
}

export const remarks = (point) => [interval(point), point.isUnpaired && "unpaired", point.method === "typical burst" && point.method].filter(Boolean).join(", ");

// A stored [value, low, high, reference, method] as readers think of it: a time becomes a rate.
export function shown(c, figures) {
  const [value, low, high] = figures;
  if (c.unit === "seconds") return { value: 1 / value, low: high ? 1 / high : null, high: low > 0 ? 1 / low : null, ...kindOf(c, figures) };
  const scale = (number) => (number === null ? null : number / (c.unit === "bytes" ? 1e6 : 1));
  return { value: scale(value), low: scale(low), high: scale(high) };
}

export function unit(c) {
  if (c.unit === "seconds") return `${c.per || "call"}s per second`;
  if (c.series === "overhead") return "× the raw simulator's time";
  return `${c.unit === "bytes" ? "MB" : c.unit}${c.per ? ` per ${c.per}` : ""}`;
}

// Returns what to divide a case's stored values by, and the unit that they then have.
export function costUnit(c, smallest) {
  if (c.unit !== "seconds") return [c.unit === "bytes" ? 1e6 : 1, unit(c)];
  const [scale, symbol] = timeUnit(smallest);
  return [scale, c.series ? symbol : `${symbol} per ${c.per || "call"}`];
}

export const interval = ({ low, high }) => (low !== null && high !== null ? `${digits(low)} to ${digits(high)}` : "");

export function amountCell(c, figures) {
  const amount = shown(c, figures);
  return [`${digits(amount.value)} ${unit(c).replace(" per second", "/s")}`, small(remarks(amount))];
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
