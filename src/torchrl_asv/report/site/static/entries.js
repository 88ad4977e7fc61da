// The changes, as `asv publish` has grouped them by commit, and how they are listed.

import { el, empty, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { download, grid, showMore } from "./table.js";

const { cases, setups, times } = suite;
const [confirmed, suspected, listed] = await Promise.all(["steps", "suspects", "entries"].map(suite.load));
const changes = [...confirmed.map((c) => ({ ...c, isConfirmed: true })), ...suspected.map((s) => ({ ...s, machine: setups[s.setup].machine }))];

export const caseName = (change) => (change.case === null ? `${change.name}(${change.params.join(", ")})` : suite.fullName(cases[change.case]));
export const direction = (ratio) => (ratio > 1 ? "slower" : "faster");
export const timeRatio = ({ ratio, low, high }) => `${times(ratio)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
export const stands = (change) => change.ratio > 1 && change.branch && change.fate.state !== "gone";

// Returns the entries that have a wanted row, with those rows alone.
export const entriesWith = (isWanted) =>
  listed.map((entry) => ({ ...entry, rows: entry.rows.map((index) => changes[index]).filter((row) => isWanted(row, entry)) })).filter((entry) => entry.rows.length);

function statusText({ fate: status, ratio, branch, isConfirmed }) {
  if (!branch) return "not on a branch of this site";
  if (status.state === "stands") return ratio > 1 ? "no fix found" : "still there";
  const hedge = `${!isConfirmed || status.by ? "seems " : ""}${status.state === "partly gone" ? "partly " : ""}`;
  return `${hedge}${ratio > 1 ? "mended" : "lost again"} in ${status.label}`;
}

function measure(change) {
  const { series, unit } = cases[change.case] ?? { unit: change.unit };
  if (series) return series;
  return unit !== "seconds" ? "size" : change.isConfirmed || change.reference ? "time" : "unpaired time";
}

const profiled = (change) => change.profile?.functions ?? [];
const counted = (change) => change.calls?.functions ?? [];
const leader = (change) => (profiled(change)[0] ?? (change.explained && (counted(change)[0]?.caller ?? counted(change)[0])))?.function;

function why(change, open) {
  const place = (f) => f.file && `${f.file}:${f.line}`;
  const callsItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.digits(f.base)} to ${suite.digits(f.head)} calls`, small(place(f)), small(f.caller && `under ${f.caller.function}, ${place(f.caller)}`));
  const timeItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.duration(f.base)} to ${suite.duration(f.head)}`, small([place(f), f.process === "worker" && "in a worker"].filter(Boolean).join(", ")));
  const runs = confirmed.filter((c) => c.commit === change.commit && caseName(c) === caseName(change));
  return el("details", { open }, el("summary", {}, leader(change) ? el("code", {}, leader(change)) : change.calls ? "not in the calls" : "details"),
    profiled(change).length > 0 && [el("p", {}, `Where the time went, per ${change.per ?? "unit of work"}:`), el("ul", { className: "profile" }, profiled(change).map(timeItem))],
    change.not_profiled && el("p", {}, `Not profiled. ${change.not_profiled}`),
    el("p", {}, change.basis), el("p", {}, change.why), el("ul", {}, counted(change).map(callsItem)),
    runs.map((run) => small(`${timeRatio(run)} in ${run.pairs} pairs on ${suite.machineName(run.machine)}.`)));
}

function cause(change, entry) {
  if (!change.isConfirmed) return change.is_same_torchrl && change.move ? "tensordict" : change.move ? "not told apart" : "torchrl";
  const narrowed = change.tensordict_step;
  const text = change.move ?? (narrowed && `tensordict ${narrowed.before} to ${narrowed.after}`);
  const pull = narrowed?.pull_request && [" · ", link(narrowed.pull_request, "pull request")];
  return [change.project_text, text && text !== entry.title && el("small", {}, link(narrowed?.url, text), pull)];
}

function entryBlock(entry, isOpen) {
  const benchmark = (c) => (c.case === null ? [caseName(c), small("an earlier form of it")] : suite.caseCell(cases[c.case], setups.find((s) => s.machine === c.machine), c.commit));
  const size = (c) => [suite.verdictCell(`${times(c.ratio)} the ${measure(c)}`, direction(c.ratio), c.isConfirmed), small(c.isConfirmed && `${c.low.toFixed(2)} to ${c.high.toFixed(2)}`)];
  const evidence = (c) => [c.isConfirmed ? "confirmed" : "suspected", small(`against ${c.before_label}`), small(suite.isShipped(c.machine) && "shipped"), small(c.paired && `paired: ${timeRatio(c.paired)}`)];
  const pull = entry.pull_request && [" · ", link(entry.pull_request, "pull request")];
  return el("article", { className: entry.rows.some(stands) ? "entry stands" : "entry" },
    el("h3", {}, link(entry.url, entry.title), pull),
    small([suite.day(entry.date), suite.branches.length > 1 && entry.branch, entry.note].filter(Boolean).join(" · ")),
    grid(entry.rows, [
      { title: "Benchmark", cell: benchmark },
      { title: "Cost", isNumber: true, cell: size },
      { title: "Evidence", cell: evidence },
      { title: "Project", cell: (c) => cause(c, entry) },
      { title: "Since", cell: statusText },
      { title: "Why", cell: (c) => c.isConfirmed && why(c, isOpen) },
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
    benchmark: caseName,
    ...Object.fromEntries(["label", "commit", "before", "subject", "url", "branch", "ratio", "low", "high", "project", "basis", "machine", "move"].map((key) => [key, own(key)])),
    unit: (r) => `× the ${measure(r)}`,
    against: own("before_label"),
    evidence: (r) => (r.isConfirmed ? "confirmed" : "suspected"),
    "paired ratio": (r) => r.paired?.ratio,
    "pull request": (r) => r.entry.pull_request,
    since: statusText,
    functions: (r) => counted(r).map((f) => f.function).join(" "),
    profile: (r) => profiled(r).map((f) => f.function).join(" "),
  });
  return el("div", {}, list, el("div", { className: "tools" }, more, csv));
}
