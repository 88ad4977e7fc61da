// The table of confirmed changes, which two pages show.

import { el, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { ownFields, table } from "./table.js";

const { cases, times } = suite;

export const caseName = (change) => (change.case === null ? `${change.name}(${change.params.join(", ")})` : suite.fullName(cases[change.case]));

export function statusText({ fate: status, ratio, branch }, isGuess) {
  if (!branch) return "not on a branch of this site";
  const verb = ratio > 1 ? "mended" : "lost again";
  if (status.state === "stands") return ratio > 1 ? "no fix found" : "still there";
  const hedge = status.state === "partly gone" ? "partly " : "";
  return `${isGuess || status.by ? "seems " : ""}${hedge}${verb} in ${status.label}`;
}

export const direction = (ratio) => (ratio > 1 ? "slower" : "faster");
export const timeRatio = ({ ratio, low, high }) => `${times(ratio)} (${low.toFixed(2)} to ${high.toFixed(2)})`;

function why(change) {
  const functions = change.calls?.functions ?? [];
  const place = (f) => f.file && `${f.file}:${f.line}`;
  const item = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.digits(f.base)} to ${suite.digits(f.head)} calls`, small(place(f)), small(f.caller && `under ${f.caller.function}, ${place(f.caller)}`));
  const profiled = change.profile?.functions ?? [];
  const timeItem = (f) => el("li", {}, el("code", {}, f.function), ` ${suite.duration(f.base)} to ${suite.duration(f.head)}`, small([place(f), f.process === "worker" && "in a worker"].filter(Boolean).join(", ")));
  const leader = profiled[0] ?? (change.explained && functions.length && (functions[0].caller ?? functions[0]));
  return el("details", {}, el("summary", {}, leader ? el("code", {}, leader.function) : change.calls ? "not in the calls" : "details"),
    profiled.length > 0 && [el("p", {}, `Where the time went, per ${change.per ?? "unit of work"}:`), el("ul", { className: "profile" }, profiled.map(timeItem))],
    change.not_profiled && el("p", {}, `Not profiled. ${change.not_profiled}`),
    el("p", {}, change.basis), el("p", {}, change.why), el("ul", {}, functions.map(item)), small(`Paired ${change.pairs} times on ${change.machine}.`));
}

function project({ project_text, move, tensordict_step: narrowed }) {
  const text = narrowed && !move && `tensordict ${narrowed.before} to ${narrowed.after}`;
  return [project_text, small(text && (narrowed.url ? link(narrowed.url, text) : text))];
}

function moveOfTensordict({ move, tensordict_step: narrowed, date, label }) {
  const pull = narrowed?.pull_request && [" · ", link(narrowed.pull_request, "pull request")];
  return [narrowed?.url ? link(narrowed.url, move) : move, ...(pull || []), small(narrowed?.subject), small(`${suite.day(date)} · shows at ${label}, where the match moves`)];
}

function version(change) {
  if (change.move) return moveOfTensordict(change);
  const caveat = !change.exact && `One of ${change.candidates.length} builds after ${change.before_label}: failures hide which.`;
  const pull = change.pull_request && [" · ", link(change.pull_request, "pull request")];
  return [link(change.url, change.label), ...(pull || []), small(`${suite.day(change.date)} · ${change.subject}`), small(caveat)];
}

export function confirmedTable(rows, whenEmpty) {
  const benchmark = (s) => (s.case === null ? [caseName(s), small("an earlier form of it")] : s.has_graph ? suite.caseCell(cases[s.case], null, s.commit) : [suite.family(cases[s.case]), small(suite.variant(cases[s.case]))]);
  const size = (s) => [suite.verdictCell(`${s.verdict}, ${times(s.ratio)}`, s.verdict, true), small(`${s.low.toFixed(2)} to ${s.high.toFixed(2)}`)];
  return table({
    name: "confirmed-steps",
    rows,
    whenEmpty,
    columns: [
      { title: "Version", cell: version },
      { title: "Benchmark", cell: benchmark },
      { title: "Cost", isNumber: true, cell: size },
      { title: "Project", cell: project },
      { title: "Since", cell: (change) => statusText(change, false) },
      { title: "Why", cell: why },
    ],
    fields: {
      benchmark: caseName,
      ...ownFields("label", "commit", "before", "subject", "url", "ratio", "low", "high", "project", "basis", "machine", "move"),
      since: (change) => statusText(change, false),
      functions: (change) => change.calls?.functions.map((f) => f.function).join(" "),
      profile: (change) => change.profile?.functions.map((f) => f.function).join(" "),
    },
  });
}
