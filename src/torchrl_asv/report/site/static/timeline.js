import { replaceCharts } from "./chart.js";
import { byId, choose, el, empty, keep, link, recall, searchBox, small } from "./dom.js";
import { entriesWith, entryList } from "./entries.js";
import * as suite from "./suite.js";
import { table } from "./table.js";
import { timelineChart } from "./timeline-chart.js";

const { cases, setups } = suite;
const runs = await suite.load("runs");
const tried = setups.map((setup) => new Set(setup.tried));
const numbers = [...cases.keys()].filter((n) => tried.some((own) => own.has(n)));
// A timing's calls are drawn with it.
const timingOf = (n) => (cases[n].series === "calls" && numbers.includes(cases[n].timing) ? cases[n].timing : n);
const offered = numbers.filter((n) => timingOf(n) === n);
const asked = numbers.find((n) => suite.fullName(cases[n]) === recall("case"));
let number = asked === undefined ? (offered.find((n) => cases[n].name === "envs.Single.time_rollout") ?? offered[0]) : timingOf(asked);
let shown;

const matches = searchBox(byId("search"), () => offerCases(true));
const longest = setups.reduce((best, s, n) => (tried[n].has(number) && (!tried[best].has(number) || s.versions > setups[best].versions) ? n : best), 0);
const setup = choose(byId("setup"), suite.setupOptions, suite.setupOptions[longest][0], load);
const branchAt = runs.find((run) => run.commit === recall("at"))?.branch;
const branch = choose(byId("branch"), suite.branches.map((name) => [name, name]), branchAt ?? suite.branches[0], () => {
  keep({ from: null, to: null, at: null }, true);
  load();
});

function offerCases(isTyped) {
  const found = offered.filter((n) => matches(suite.fullName(cases[n])));
  if (isTyped && found.length && !found.includes(number)) keep({ case: suite.fullName(cases[(number = found[0])]) }, true);
  const options = [...new Set([...found, number])].map((n) => [suite.fullName(cases[n]), `${suite.family(cases[n])}: ${suite.variant(cases[n])}`]);
  choose(byId("case"), options, suite.fullName(cases[number]), () => {
    number = offered.find((n) => suite.fullName(cases[n]) === byId("case").value);
    load();
  });
  byId("search").setCustomValidity(found.length ? "" : "No case matches.");
  if (isTyped) byId("search").reportValidity();
  return load();
}

// Returns a case's points on the chosen branch, by commit, in the unit in which they are shown.
async function series(n) {
  if (!tried[setup.selectedIndex].has(n)) return { points: new Map() };
  const data = await suite.load(`timelines/${setup.selectedIndex}-${n}`);
  if (data.edition !== suite.edition) throw new Error("the site has been published again since it was opened");
  const own = data.points.filter(([run]) => runs[run].branch === branch.value);
  const [scale, unit] = suite.costUnit(cases[n], Math.min(...own.map((row) => row[1]).filter(Number.isFinite)));
  const point = ([run, ...figures]) => {
    if (typeof figures[0] === "string") return { run: runs[run], absence: figures[0] };
    const [value, low, high] = figures.slice(0, 3).map((figure) => (figure === null ? null : +(figure / scale).toPrecision(7)));
    return { run: runs[run], value, low, high, ...suite.kindOf(cases[n], figures) };
  };
  return { unit, points: new Map(own.map((row) => [runs[row[0]].commit, point(row)])) };
}

async function load() {
  const wanted = () => `${number} ${setup.value} ${branch.value}`;
  const before = wanted();
  const [main, calls] = await Promise.all([number, suite.seriesOf(number, "calls")].map(series));
  if (before !== wanted()) return;
  const line = [...new Set([...main.points.values(), ...calls.points.values()].map((p) => p.run))].sort((a, b) => a.rank - b.rank || a.date - b.date);
  const entries = entriesWith((row) => row.case !== null && timingOf(row.case) === number && row.branch === branch.value);
  shown = { main, calls, line, entries };
  byId("about-case").textContent = [suite.about[suite.family(cases[number])], suite.shippedNote(setups[setup.selectedIndex])].filter(Boolean).join(" ");
  byId("changes").replaceChildren(entryList(entries, "None has been found on this branch."));
  draw();
}

function draw() {
  const { main, calls, line, entries } = shown;
  const at = (key, fallback) => line.find((run) => run.commit === recall(key)) ?? fallback;
  const [first, last] = [at("from", line[0]), at("to", line.at(-1))];
  const inView = (shown.inView = line.filter((run) => first.rank <= run.rank && run.rank <= last.rank));
  const changes = entries.map((entry) => entry.rows[0]);
  const moves = line.filter((run, i) => i && run.tensordict !== line[i - 1].tensordict);
  const view = { runs: inView, releases: inView.filter((run) => run.release), moves, changes, min: first?.rank, max: last?.rank, chosen: (shown.chosen = at("at", inView.at(-1))) };
  const charts = [main, calls].flatMap(({ points, unit }, i) => {
    const own = inView.map((run) => points.get(run.commit)).filter(Boolean);
    return own.some((p) => !p.absence) ? timelineChart({ points: own, unit, hue: 2 * i, isMain: !i }, view, { onChoose, onZoom }) : [];
  });
  replaceCharts(byId("charts"), ...(charts.length ? charts : [empty("This case has no number on this branch and machine.")]));
  byId("point").replaceChildren(...(view.chosen ? describe(view.chosen) : []));
  byId("points").replaceChildren(figures(inView.toReversed()));
}

const nearest = (among, rank) => among.reduce((best, run) => (Math.abs(run.rank - rank) < Math.abs(best.rank - rank) ? run : best));

function onChoose(rank) {
  keep({ at: nearest(shown.inView, rank).commit });
  draw();
}

function onZoom(low, high) {
  const [first, last] = [low, high].map((rank) => nearest(shown.line, rank));
  if (first === last) return;
  keep({ from: first.commit, to: last.commit });
  draw();
}

function zoomBy(factor) {
  const { line, inView, chosen } = shown;
  if (line.length < 2) return;
  const count = Math.min(line.length, Math.max(2, Math.round(inView.length * factor)));
  const middle = line.indexOf(inView.includes(chosen) ? chosen : inView[inView.length >> 1]);
  const start = Math.max(0, Math.min(middle - (count >> 1), line.length - count));
  onZoom(line[start].rank, line[start + count - 1].rank);
}

function amount({ points, unit }, run) {
  const p = points.get(run.commit);
  return p && (p.absence ?? [`${suite.digits(p.value)} ${unit}`, small(suite.remarks(p))]);
}

function describe(run) {
  const { main, calls, line, entries } = shown;
  const earlier = line[line.indexOf(run) - 1]?.tensordict;
  const tensordict = run.tensordict && `tensordict ${earlier && earlier !== run.tensordict ? `moves from ${earlier} to ` : ""}${run.tensordict}`;
  const here = entries.filter((entry) => entry.commit === run.commit);
  return [
    el("h2", {}, link(run.url, run.label), run.pull_request && [" · ", link(run.pull_request, "pull request")]),
    el("p", { className: "note" }, [run.commit.slice(0, 12), suite.day(run.date), run.subject, tensordict].filter(Boolean).join(" · ")),
    el("div", { className: "controls" }, [main, calls].map((own) => el("div", {}, amount(own, run)))),
    ...(here.length ? [entryList(here, "", true)] : []),
  ];
}

function figures(rows) {
  const { main, calls } = shown;
  const own = (key) => (run) => main.points.get(run.commit)?.[key];
  return table({
    name: "timeline",
    rows,
    firstRows: 10,
    whenEmpty: "There are none.",
    columns: [
      { title: "Version", cell: (run) => [link(run.url, run.label), small(`${suite.day(run.date)} · ${run.subject}`)] },
      { title: "tensordict", cell: (run) => run.tensordict },
      { title: "Result", isNumber: true, cell: (run) => !own("absence")(run) && amount(main, run) },
      { title: "Calls", isNumber: true, cell: (run) => !calls.points.get(run.commit)?.absence && amount(calls, run) },
      { title: "Why there is none", cell: own("absence") },
    ],
    fields: {
      benchmark: () => suite.fullName(cases[number]),
      machine: (run) => setups[run.setup].machine,
      version: (run) => run.label,
      commit: (run) => run.commit,
      date: (run) => suite.day(run.date),
      subject: (run) => run.subject,
      tensordict: (run) => run.tensordict,
      unit: () => main.unit,
      ...Object.fromEntries(["value", "low", "high", "reference", "method", "absence"].map((key) => [key, own(key)])),
      calls: (run) => calls.points.get(run.commit)?.value,
      "calls unit": () => calls.unit,
    },
  });
}

byId("zoom-in").onclick = () => zoomBy(0.5);
byId("zoom-out").onclick = () => zoomBy(2);
byId("zoom-reset").onclick = () => {
  keep({ from: null, to: null });
  draw();
};
byId("charts").onkeydown = (event) => {
  const next = shown.inView[shown.inView.indexOf(shown.chosen) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  keep({ at: next.commit }, true);
  draw();
};

if (number === undefined) byId("charts").append(empty("No case has been tried yet."));
else await offerCases(false);
