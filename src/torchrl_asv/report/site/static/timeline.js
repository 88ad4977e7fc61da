import { replaceCharts } from "./chart.js";
import { drawCoverage } from "./coverage.js";
import { byId, choose, el, empty, keep, link, recall, searchBox, small, unknown } from "./dom.js";
import { entriesWith, entryList } from "./entries.js";
import { relevance } from "./search.js";
import * as suite from "./suite.js";
import { table } from "./table.js";
import { timelineChart } from "./timeline-chart.js";
import { axisOf, loadSeries } from "./timeline-series.js";
import { chooseSetup, isNamed, recallRun, runsOf, source, viewOf } from "./view.js";

const { cases, setups } = suite;
const NO_BRANCH = "no branch";
const tried = new Set(setups.flatMap((own) => own.tried));
// A timing's calls are drawn with it.
const timingOf = (n) => (cases[n].series === "calls" && tried.has(cases[n].timing) ? cases[n].timing : n);
const offered = [...cases.keys()].filter((n) => tried.has(n) && timingOf(n) === n);
const has = (own, n) => [n, suite.seriesOf(n, "calls")].some((either) => own.tried.includes(either));
let shown;

const redraw = viewOf(gather, draw);
const reset = (...keys) => () => {
  keep(Object.fromEntries(keys.map((key) => [key, null])), true);
  redraw();
};
const setup = chooseSetup(reset("beside", "branch", "from", "to", "at"));
const search = searchBox(byId("search"), () => {
  const [first] = found();
  if (first !== undefined && search.value.trim()) keep({ case: suite.fullName(cases[first]) }, true);
  redraw();
});

// The cases that match the search, the likeliest first.
function found() {
  const own = new Set(setup().tried);
  const merit = (n) => {
    const score = relevance(search.value, cases[n]);
    return score && (search.value.trim() ? 4 * score + 2 * own.has(n) + !cases[n].series : 1);
  };
  return offered.map((n) => [n, merit(n)]).filter(([, score]) => score).sort((a, b) => b[1] - a[1]).map(([n]) => n);
}

function chosenCase() {
  const text = recall("case");
  const asked = [...tried].find((n) => suite.fullName(cases[n]) === text);
  unknown("case", text && asked === undefined && `"${text}" is no case that this site has measured`);
  if (asked !== undefined) return timingOf(asked);
  const own = offered.filter((n) => has(setup(), n));
  return own.find((n) => cases[n].name === "envs.Single.time_rollout") ?? own.find((n) => !cases[n].raw) ?? offered[0];
}

async function gather() {
  const [first, number, matching] = [setup(), chosenCase(), found()];
  unknown("search", offered.length && !matching.length && `No case matches "${search.value}"`);
  const listed = [...new Set([...matching, number])].filter((n) => n !== undefined);
  choose(byId("case"), listed.map((n) => [suite.fullName(cases[n]), suite.title(cases[n])]), cases[number] && suite.fullName(cases[number]), redraw, false);
  const others = setups.filter((other) => other !== first);
  const counted = others.find((other) => other.is_counts && has(other, number));
  const beside = choose(byId("beside"), [["none", "nothing"], ...others.map((s) => [s.key, s.name])], counted?.key ?? "none", reset("from", "to", "at")).value;
  const both = [first, ...others.filter((other) => other.key === beside)];
  const [all, entries] = await Promise.all([Promise.all(both.map(runsOf)), Promise.all(both.map((own) => suite.load(own, "changes")))]);

  const branchOf = (run) => run.branch ?? NO_BRANCH;
  const branches = [...Object.keys(suite.branches), NO_BRANCH].filter((name) => all[0].some((run) => branchOf(run) === name));
  const named = recall("at") && all[0].find((run) => isNamed(run, recall("at")));
  const branch = choose(byId("branch"), branches.map((name) => [name, name]), named ? branchOf(named) : branches[0], reset("from", "to", "at")).value;
  // The wheels have none of upstream's commits, which then stand beside the releases by their dates.
  const isShown = (run) => branchOf(run) === branch || (run.setup !== first && run.branch === suite.upstream && branch === Object.keys(suite.branches)[0]);
  const machines = both.map((own, i) => ({ setup: own, runs: all[i].filter(isShown) }));
  const panels = await Promise.all([number, suite.seriesOf(number, "calls")].map((n) => loadSeries(n, machines)));
  const series = panels.flat();
  const line = axisOf(machines.flatMap(({ runs }) => runs));
  const isDrawn = (row, entry) => series.some((own) => own.number === row.case && own.setup === entry.setup) && isShown({ ...row, setup: entry.setup });
  const changes = entriesWith(entries.flat(), (row, entry) => isDrawn(row, entry) || (row.case === number && row.branch === branch), true).sort((a, b) => b.date - a.date);

  const ends = [recallRun("from", line) ?? line[0], recallRun("to", line) ?? line.at(-1)].sort((a, b) => a?.x - b?.x);
  const inView = line.filter((run) => ends[0].x <= run.x && run.x <= ends[1].x);
  const chosen = recallRun("at", line) ?? inView.findLast((run) => series[0]?.points.has(run.commit)) ?? inView.at(-1);
  return { number, machines, panels, series, line, inView, chosen, changes, contents: chosen && (await suite.contentsOf(chosen)) };
}

function draw(data) {
  const { number, machines, panels, series, inView, chosen, changes, contents } = (shown = data);
  const view = { runs: inView, chosen };
  const lineOf = (own) => {
    const points = inView.map((run) => own.points.get(run.commit)).filter(Boolean);
    const rows = changes.filter((entry) => entry.setup === own.setup).flatMap((entry) => entry.rows);
    return { label: own.setup.name, hue: own.setup === setup() ? 0 : 2, points, changes: rows.filter((row) => row.case === own.number) };
  };
  const charts = panels.flatMap((own, i) => {
    const lines = own.map(lineOf).filter(({ points }) => points.some((p) => !p.absence));
    return lines.length ? timelineChart({ lines, unit: own[0].unit, isMain: !i, hasLegend: machines.length > 1 }, view, { onChoose, onZoom }) : [];
  });
  const holders = setups.filter((other) => other !== setup() && has(other, number)).flatMap((other) => [" See ", link(suite.timelineUrl(cases[number], other), other.name), "."]);
  const lacking = !series.some((own) => own.setup === setup() && [...own.points.values()].some((p) => !p.absence));
  replaceCharts(byId("charts"), ...(lacking ? [empty("This case has no number on this branch and machine.", holders)] : []), ...charts);
  byId("point").replaceChildren(...(chosen ? describe(chosen) : []));
  byId("about-case").textContent = [cases[number] && suite.about[suite.family(cases[number])], source(setup())].filter(Boolean).join(" ");
  const here = changes.filter((entry) => entry.commit === chosen?.commit);
  byId("here").replaceChildren(...(here.length ? [el("h2", {}, `What changed at ${chosen.label}`), entryList(here, "", { isOpen: true })] : []));
  byId("changes").replaceChildren(entryList(changes, "None has been found between the versions that are drawn.", { first: 5 }));
  byId("points").replaceChildren(figures());
  drawCoverage(setup(), chosen, contents);
}

const nearest = (among, x) => among.reduce((best, run) => (Math.abs(run.x - x) < Math.abs(best.x - x) ? run : best));

function onChoose(run) {
  keep({ at: run.commit });
  redraw();
}

function onZoom(low, high) {
  const [first, last] = [low, high].map((x) => nearest(shown.line, x));
  if (first === last) return;
  keep({ from: first.commit, to: last.commit });
  redraw();
}

function zoomBy(factor) {
  const { line, inView, chosen } = shown;
  if (line.length < 2) return;
  const count = Math.min(line.length, Math.max(2, Math.round(inView.length * factor)));
  const middle = line.indexOf(inView.includes(chosen) ? chosen : inView[inView.length >> 1]);
  const start = Math.max(0, Math.min(middle - (count >> 1), line.length - count));
  onZoom(line[start].x, line[start + count - 1].x);
}

const amount = (p, unit) => p && (p.absence ?? [`${suite.digits(p.value)} ${unit}`, small(suite.remarks(p))]);

function describe(run) {
  const { machines, series } = shown;
  const { runs } = machines.find((own) => own.setup === run.setup);
  const earlier = runs.slice(0, runs.indexOf(run)).findLast((other) => other.tensordict)?.tensordict;
  const tensordict = run.tensordict && `tensordict ${earlier && earlier !== run.tensordict ? `moves from ${earlier} to ` : ""}${run.tensordict}`;
  const amounts = series.filter((own) => own.points.has(run.commit)).map((own) => el("div", {}, amount(own.points.get(run.commit), own.unit), small(own.setup !== setup() && own.setup.name)));
  return [
    el("h2", {}, link(run.url, run.label), suite.pullLink(run.pull_request)),
    el("p", { className: "note" }, [suite.day(run.date), run.subject, tensordict].filter(Boolean).join(" · ")),
    el("div", { className: "amounts" }, amounts.length ? amounts : "This case was not run here."),
  ];
}

function figures() {
  const { number, machines, panels, inView } = shown;
  const rowsOf = (run) => machines.map((machine) => {
    const [main, calls] = panels.map((own) => own.find((s) => s.setup === machine.setup)?.points.get(run.commit));
    return { run: (main ?? calls)?.run, main, calls };
  });
  const [unit, callsUnit] = panels.map((own) => own[0]?.unit);
  const absence = (r) => r.main?.absence ?? r.calls?.absence;
  return table({
    name: "timeline",
    rows: inView.toReversed().flatMap(rowsOf).filter((r) => r.run),
    firstRows: 10,
    whenEmpty: "There are none.",
    columns: [
      { title: "Version", cell: ({ run }) => [link(run.url, run.label), suite.pullLink(run.pull_request), small([suite.day(run.date), run.subject, run.setup !== setup() && run.setup.name].filter(Boolean).join(" · "))] },
      { title: "tensordict", cell: (r) => r.run.tensordict },
      { title: "Result", isNumber: true, cell: (r) => !r.main?.absence && amount(r.main, unit) },
      { title: "Calls", isNumber: true, cell: (r) => !r.calls?.absence && amount(r.calls, callsUnit) },
      { title: "Why there is none", cell: absence },
    ],
    fields: {
      benchmark: () => suite.fullName(cases[number]),
      machine: (r) => r.run.setup.machine,
      version: (r) => r.run.label,
      commit: (r) => r.run.commit,
      "pull request": (r) => r.run.pull_request,
      date: (r) => suite.day(r.run.date),
      subject: (r) => r.run.subject,
      tensordict: (r) => r.run.tensordict,
      unit: () => unit,
      ...Object.fromEntries(["value", "low", "high", "reference", "method"].map((key) => [key, (r) => r.main?.[key]])),
      absence,
      calls: (r) => r.calls?.value,
      "calls unit": () => callsUnit,
    },
  });
}

byId("zoom-in").onclick = () => zoomBy(0.5);
byId("zoom-out").onclick = () => zoomBy(2);
byId("zoom-reset").onclick = () => {
  keep({ from: null, to: null });
  redraw();
};
byId("charts").onkeydown = (event) => {
  const { inView, chosen } = shown;
  const at = inView.indexOf(chosen);
  const next = inView[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: inView.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  shown.chosen = next;
  keep({ at: next.commit }, true);
  redraw();
};

await redraw();
