// How changes are listed. `asv publish` has grouped them by their cause.

import { el, empty, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { download, grid, showMore } from "./table.js";

const { cases, setups, times } = suite;

const isConfirmed = (change) => change.evidence === "confirmed";

// Returns the entries that have a wanted row, with those rows alone.
export const entriesWith = (entries, isWanted, hasDetails = false) =>
  entries
    .map((entry) => ({ ...entry, rows: entry.rows.filter((row) => (hasDetails || !row.is_detail) && isWanted(row, entry)) }))
    .filter((entry) => entry.rows.length);

const profiled = (change) => change.profile?.functions ?? [];
const counted = (change) => change.calls?.functions ?? [];

function why(change, open) {
  const place = (f) => f.file && `${f.file}:${f.line}`;
  const callsItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.digits(f.base)} to ${suite.digits(f.head)} calls`, small(place(f)), small(f.caller && `under ${f.caller.function}, ${place(f.caller)}`));
  const timeItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.duration(f.base)} to ${suite.duration(f.head)}`, small([place(f), f.process === "worker" && "in a worker"].filter(Boolean).join(", ")));
  return el("details", { open }, el("summary", {}, change.leader ? el("code", {}, change.leader) : change.calls ? "not in the calls" : "details"),
    profiled(change).length > 0 && [el("p", {}, `Where the time went, per ${change.per ?? "unit of work"}:`), el("ul", { className: "profile" }, profiled(change).map(timeItem))],
    change.not_profiled && el("p", {}, `Not profiled. ${change.not_profiled}`),
    el("p", {}, change.basis), el("p", {}, change.why), el("ul", {}, counted(change).map(callsItem)));
}

function cause(change, entry) {
  const [narrowed, text] = [change.tensordict_step, change.move];
  return [change.project, text && !entry.title.includes(text) && el("small", {}, link(narrowed?.url, text), suite.pullLink(narrowed?.pull_request))];
}

function entryBlock(entry, isOpen) {
  const benchmark = (c) => (c.case === null ? [c.benchmark, small("an earlier form of it")] : suite.caseCell(cases[c.case], entry.setup, c.commit));
  const size = (c) => [el("span", { className: `${c.verdict} ${isConfirmed(c) ? "sure" : ""}` }, `${times(c.ratio)} the ${c.measure}`), small(c.low < c.high && `${c.low.toFixed(2)} to ${c.high.toFixed(2)}`)];
  const branch = Object.keys(suite.branches).length > 1 && entry.rows[0].branch;
  return el("article", { className: entry.rows.some((row) => row.stands) ? "entry stands" : "entry" },
    el("h3", {}, link(entry.url, entry.title), suite.pullLink(entry.pull_request)),
    small([suite.day(entry.date), branch, entry.note, setups.length > 1 && entry.setup.name].filter(Boolean).join(" · ")),
    grid(entry.rows, [
      { title: "Benchmark", cell: benchmark },
      { title: "Cost", isNumber: true, cell: size },
      { title: "Evidence", cell: (c) => [c.evidence, small(`against ${c.before_label}`)] },
      { title: "Project", cell: (c) => cause(c, entry) },
      { title: "Since", cell: (c) => c.since },
      { title: "Why", cell: (c) => isConfirmed(c) && why(c, isOpen) },
    ]));
}

export function entryList(entries, whenEmpty, { isOpen = false, first = 20 } = {}) {
  if (!entries.length) return empty(whenEmpty);
  const list = el("div");
  const more = showMore("changes", entries, first, "entries", (entry) => list.appendChild(entryBlock(entry, isOpen)));
  const rows = entries.flatMap((entry) => entry.rows.map((change) => ({ ...change, entry })));
  const own = (key) => (row) => row[key];
  const csv = download("changes", rows, {
    change: (r) => r.entry.title,
    date: (r) => suite.day(r.entry.date),
    benchmark: own("benchmark"),
    ...Object.fromEntries(["label", "commit", "before", "subject", "url", "branch", "ratio", "low", "high", "project", "basis", "machine", "move"].map((key) => [key, own(key)])),
    unit: (r) => `× the ${r.measure}`,
    against: own("before_label"),
    evidence: own("evidence"),
    "pull request": (r) => r.entry.pull_request,
    since: own("since"),
    functions: (r) => counted(r).map((f) => f.function).join(" "),
    profile: (r) => profiled(r).map((f) => f.function).join(" "),
  });
  return el("div", {}, list, el("div", { className: "tools" }, more, csv));
}
