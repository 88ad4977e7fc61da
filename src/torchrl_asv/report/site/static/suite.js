// The site's data, and how its cases and numbers are written.

import { link, small } from "./dom.js";
import { unpack } from "./unpack.js";

const named = (name) => ({ message }) => Promise.reject(new Error(`${name} did not load (${message})`));
const listed = await fetch(new URL("data/suite.json", import.meta.url), { cache: "no-cache" })
  .then((reply) => (reply.ok ? reply.json() : Promise.reject(new Error(`status ${reply.status}`))))
  .catch(named("data/suite.json"));
export const { cases, setups, usual, about, branches, upstream, charts, known_as: knownAs } = listed;

const loaded = new Map();

// Returns one of a setup's files.
export function load(setup, name) {
  const path = `data/${listed.edition}/${setups.indexOf(setup)}/${name}.json.gz`;
  const fail = (error) => loaded.delete(path) && named(path)(error);
  const withSetup = (data) => (name === "changes" ? data.map((entry) => ({ ...entry, setup })) : data);
  if (!loaded.has(path)) loaded.set(path, unpack(new URL(path, import.meta.url)).then(withSetup, fail));
  return loaded.get(path);
}

// Returns what one run holds across the suite.
export const contentsOf = async ({ setup, index }) => (await load(setup, `runs/${Math.floor(index / listed.runs_a_file)}`))[index % listed.runs_a_file];

export const topic = (c) => c.name.slice(0, c.name.indexOf("."));
export const family = (c) => c.name.slice(0, c.name.lastIndexOf("."));
const method = (c) => c.name.slice(c.name.lastIndexOf(".") + 1).replace(/^(time|track)_/, "");
export const variant = (c) => [method(c), ...Object.values(c.params).map((literal) => literal.replace(/^'|'$/g, ""))].join(", ");
export const title = (c) => `${family(c)}: ${variant(c)}`;
export const fullName = (c) => (Object.keys(c.params).length ? `${c.name}(${Object.values(c.params).join(", ")})` : c.name);

const derived = new Map(cases.map((c, number) => [`${c.timing} ${c.series}`, number]));
// The number of the case that holds a timing's calls or overhead.
export const seriesOf = (timing, series) => derived.get(`${timing} ${series}`);

export function graphUrl(c, setup) {
  const query = [...Object.entries(c.params).map(([name, value]) => [`p-${name}`, value]), ["machine", setup.machine]];
  return `graphs.html#${c.name}?${query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&")}`;
}

export const address = (page, setup, query) => `${page}.html?${new URLSearchParams({ setup: setup.key, ...query })}`;
export const timelineUrl = (c, setup, commit) => address("timeline", setup, { case: fullName(c), ...(commit && { at: commit }) });
export const caseCell = (c, setup, commit) => [link(timelineUrl(c, setup, commit), family(c)), small(variant(c))];

export const pullText = (url) => (url ? `#${url.split("/").pop()}` : "");
export const pullLink = (url) => url && [" · ", link(url, `pull request ${pullText(url)}`)];
const pluralOf = (noun) => noun + (/(ch|s)$/.test(noun) ? "es" : "s");
export const plural = (count, one, many = pluralOf(one)) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: value >= 1000 ? 4 : 3 });
// Values under a benchmark's floor count as equal, as in a paired run.
export const costRatio = (c, before, after) => Math.max(after, c.floor) / Math.max(before, c.floor);
const timeUnit = (seconds) => [[1, "s"], [1e-3, "ms"]].find(([size]) => seconds >= size) ?? [1e-6, "µs"];
export function duration(seconds) {
  const [scale, symbol] = timeUnit(seconds);
  return `${(seconds / scale).toLocaleString("en", { maximumSignificantDigits: 2 })} ${symbol}`;
}
export const times = (ratio) => `${ratio.toFixed(2)}×`;
export const ratioText = ({ ratio, low, high }) => `${times(ratio)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
export const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

// That of formats 1 to 3, which leaves out stalls and garbage collection.
const EARLIER = "earlier method";

// How a stored number was taken. An unpaired time took no turns with the reference build, so the machine's noise is in it.
export function kindOf(c, [, , , reference, method]) {
  if (c.unit !== "seconds") return { kind: method };
  return { reference, method: method ?? EARLIER, kind: `${reference ?? ""} ${method ?? ""}`, isUnpaired: !reference };
}

export const remarks = (point) => [interval(point), point.isUnpaired && "timed alone", point.method === EARLIER && EARLIER].filter(Boolean).join(", ");

// A stored [value, low, high, reference, method] as readers think of it: a time becomes a rate.
export function shown(c, figures) {
  const [value, low, high] = figures;
  if (c.unit === "seconds") return { value: 1 / value, low: high ? 1 / high : null, high: low > 0 ? 1 / low : null, ...kindOf(c, figures) };
  const scale = (number) => (number === null ? null : number / (c.unit === "bytes" ? 1e6 : 1));
  return { value: scale(value), low: scale(low), high: scale(high) };
}

export function unit(c) {
  if (c.unit === "seconds") return `${pluralOf(c.per || "call")} per second`;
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

export const newestFirst = (runs) => runs.toSorted((a, b) => b.date - a.date || b.rank - a.rank);
