// The changes, as `asv publish` has grouped them by commit, and how they are listed.

import { el, empty, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { download, grid, showMore } from "./table.js";

const { cases, setups, times } = suite;
const listed = await suite.load("entries");

export const timeRatio = ({ ratio, low, high }) => `${times(ratio)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
export const isConfirmed = (change) => change.evidence === "confirmed";

// Returns the entries that have a wanted row, with those rows alone.
export const entriesWith = (isWanted) =>
  listed.map((entry) => ({ ...entry, rows: entry.rows.filter((row) => isWanted(row, entry)) })).filter((entry) => entry.rows.length);

const profiled = (change) => change.profile?.functions ?? [];
const counted = (change) => change.calls?.functions ?? [];

function why(change, open) {
  const place = (f) => f.file && `${f.file}:${f.line}`;
  const callsItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.digits(f.base)} to ${suite.digits(f.head)} calls`, small(place(f)), small(f.caller && `under ${f.caller.function}, ${place(f.caller)}`));
  const timeItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.duration(f.base)} to ${suite.duration(f.head)}`, small([place(f), f.process === "worker" && "in a worker"].filter(Boolean).join(", ")));
  return el("details", { open }, el("summary", {}, change.leader ? el("code", {}, change.leader) : change.calls ? "not in the calls" : "details"),
    profiled(change).length > 0 && [el("p", {}, `Where the time went, per ${change.per ?? "unit of work"}:`), el("ul", { className: "profile" }, profiled(change).map(timeItem))],
    change.not_profiled && el("p", {}, `Not profiled. ${change.not_profiled}`),
    el("p", {}, change.basis), el("p", {}, change.why), el("ul", {}, counted(change).map(callsItem)),
    change.runs.map((run) => small(`${timeRatio(run)} in ${run.pairs} pairs on ${suite.machineName(run.machine)}.`)));
}

function cause(change, entry) {
  const [narrowed, text] = [change.tensordict_step, change.move];
  const pull = narrowed?.pull_request && [" · ", link(narrowed.pull_request, "pull request")];
  return [change.project_text, text && text !== entry.title && el("small", {}, link(narrowed?.url, text), pull)];
}

function entryBlock(entry, isOpen) {
  const benchmark = (c) => (c.case === null ? [c.benchmark, small("an earlier form of it")] : suite.caseCell(cases[c.case], setups.find((s) => s.machine === c.machine), c.commit));
  const size = (c) => [suite.verdictCell(`${times(c.ratio)} the ${c.measure}`, c.verdict, isConfirmed(c)), small(isConfirmed(c) && `${c.low.toFixed(2)} to ${c.high.toFixed(2)}`)];
  const evidence = (c) => [c.evidence, small(`against ${c.before_label}`), small(suite.isShipped(c.machine) && "shipped"), small(c.check && `paired: ${timeRatio(c.check)}`)];
  const pull = entry.pull_request && [" · ", link(entry.pull_request, "pull request")];
  return el("article", { className: entry.rows.some((row) => row.stands) ? "entry stands" : "entry" },
    el("h3", {}, link(entry.url, entry.title), pull),
    small([suite.day(entry.date), suite.branches.length > 1 && entry.branch, entry.note].filter(Boolean).join(" · ")),
    grid(entry.rows, [
      { title: "Benchmark", cell: benchmark },
      { title: "Cost", isNumber: true, cell: size },
      { title: "Evidence", cell: evidence },
      { title: "Project", cell: (c) => cause(c, entry) },
      { title: "Since", cell: (c) => c.since },
      { title: "Why", cell: (c) => isConfirmed(c) && why(c, isOpen) },
    ]));
}

export function entryList(entries, whenEmpty, isOpen = false) {
  if (!entries.length) return empty(whenEmpty);
  const list = el("div");
  const more = showMore("changes", entries, 20, "commits", (entry) => list.append(entryBlock(entry, isOpen)));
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
    "paired ratio": (r) => r.check?.ratio,
    "pull request": (r) => r.entry.pull_request,
    since: own("since"),
    functions: (r) => counted(r).map((f) => f.function).join(" "),
    profile: (r) => profiled(r).map((f) => f.function).join(" "),
  });
  return el("div", {}, list, el("div", { className: "tools" }, more, csv));
}
