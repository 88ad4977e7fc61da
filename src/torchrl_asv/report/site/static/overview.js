import { lineChart, replaceCharts } from "./chart.js";
import { byId, choose, el, empty, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { download, table } from "./table.js";

const { cases, setups } = suite;
const ORDER = ["envs.Single", "envs.Transformed", "envs.Serial", "envs.Parallel", "envs.", "collectors.Single", "collectors.MultiSync", "collectors.MultiAsync", "collectors.", ""];
const MEASURES = {
  speed: ["Frames per second", "Higher is better. Each version took turns with a reference build, and its ratio is scaled by the reference's speed on this machine. Bars are 99% intervals. A cross is an unpaired time, which holds the machine's noise."],
  overhead: ["Overhead over the raw simulator", "Lower is better. TorchRL and the bare simulator took turns, so the machine's speed mostly cancels. Only envs have such a baseline."],
  memory: ["Memory", "Lower is better. It is the whole process tree's, with shared pages counted once."],
};
for (const name of new Set(cases.map((c) => c.series).filter(Boolean))) {
  const about = suite.measures[name] ?? name;
  MEASURES[name] ??= [about[0].toUpperCase() + about.slice(1), "Lower is better."];
}

const place = (name) => ORDER.findIndex((start) => name.startsWith(start));
const setupControl = choose(byId("setup"), suite.setupOptions, suite.setupOptions[suite.usualSetup(2)][0], draw);
const measure = choose(byId("measure"), Object.entries(MEASURES).map(([key, [text]]) => [key, text]), "speed", draw);

async function draw() {
  const number = setupControl.selectedIndex;
  const data = await suite.load(`overview-${number}`);
  if (number !== setupControl.selectedIndex) return;
  const measureOf = (c) => c.series ?? (c.unit === "seconds" ? "speed" : "memory");
  const numbers = Object.keys(data.trends).filter((n) => measureOf(cases[n]) === measure.value && !cases[n].raw);
  const families = [...Map.groupBy(numbers, (n) => suite.family(cases[n]))].sort(([a], [b]) => place(a) - place(b));
  const cards = families.map(([name, own]) => card(name, own, data, setups[number]));
  byId("about-measure").textContent = `${MEASURES[measure.value][1]} ${suite.shippedNote(setups[number])}`;
  replaceCharts(byId("trends"), ...(cards.length ? cards : [empty("This has not been measured on a release or a branch yet.")]));
  byId("trend-table").replaceChildren(cards.length ? el("div", { className: "tools" }, trendsAsCsv(numbers, data, setups[number])) : "");
  byId("standings").replaceChildren(standings(data, setups[number]));
}

function card(name, numbers, { axis, trends }, setup) {
  const [graph, holder] = [link("graphs.html", "asv's graph"), el("div")];
  const filled = (n) => trends[n].filter(Boolean).length + /rollout|collect/.test(cases[n].name) / 2;
  const fullest = numbers.reduce((best, n) => (filled(n) > filled(best) ? n : best));
  const options = numbers.map((n) => [suite.fullName(cases[n]), suite.variant(cases[cases[n].timing ?? n])]);
  const select = choose(el("select", { id: `${measure.value}-${name}`, ariaLabel: `Case of ${name}` }), options, suite.fullName(cases[fullest]), plot);
  function plot() {
    const number = numbers[select.selectedIndex];
    const c = cases[number];
    const points = trends[number].map((figures, i) => figures && { ...suite.shown(c, figures), href: suite.timelineUrl(c, setup, axis[i].commit) });
    graph.href = suite.graphUrl(c, setup);
    replaceCharts(holder, lineChart({ title: name, labels: axis.map((v) => v.label), lines: [{ label: name, points }], unit: suite.unit(c) }));
  }
  plot();
  const top = el("div", { className: "top" }, el("h3", { title: suite.about[name] }, name), graph);
  return el("div", { className: "card" }, top, select, holder);
}

function trendsAsCsv(numbers, { axis, trends }, setup) {
  const rows = numbers.flatMap((n) => axis.map((version, i) => ({ c: cases[n], version, figures: trends[n][i] })));
  return download("trends", rows, {
    benchmark: (r) => suite.fullName(r.c),
    machine: () => setup.machine,
    version: (r) => r.version.label,
    unit: (r) => suite.unit(r.c),
    ...suite.amountFields("value", (r) => r.c, (r) => r.figures),
  });
}

function standings({ standings: rows, latest }, setup) {
  // The finding takes each version together with its neighbours that are alike.
  const ratio = (r) => r.ratio;
  const asStored = (r) => r.ratio && suite.costRatio(cases[r.case], r.best.figures[0], r.newest.figures[0]);
  const calls = (r) => (r.newest.calls && r.best.calls ? r.newest.calls / r.best.calls : null);
  const side = (key, title) => [
    { title, cell: (r) => [r[key].label, small(key === "newest" && latest && latest.commit !== r.newest.commit && `no number for ${latest.label}`)] },
    { title: `${title} result`, isNumber: true, cell: (r) => suite.amountCell(cases[r.case], r[key].figures) },
  ];
  const gap = (r) => {
    if (r.versions === 1) return "the only version";
    if (r.newest.commit === r.best.commit) return "is the best";
    if (!r.ratio) return "not comparable";
    const [judged, stored] = [ratio(r), asStored(r)].map(suite.times);
    return [judged, small(cases[r.case].unit === "seconds" ? "the time" : "the size"), small(stored !== judged && `${stored} as stored`)];
  };
  return table({
    name: "newest-against-best",
    rows: rows.toSorted((a, b) => (a.versions === 1) - (b.versions === 1) || place(cases[a.case].name) - place(cases[b.case].name)),
    whenEmpty: "No version of a branch has been timed yet.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(cases[r.case], setup) },
      ...side("newest", "Newest"),
      ...side("best", "Best"),
      { title: "Newest over best", isNumber: true, cell: gap },
      { title: "Calls", isNumber: true, cell: (r) => r.newest.commit !== r.best.commit && calls(r) && suite.times(calls(r)) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(cases[r.case]),
      machine: () => setup.machine,
      unit: (r) => suite.unit(cases[r.case]),
      "newest version": (r) => r.newest.label,
      ...suite.amountFields("newest", (r) => cases[r.case], (r) => r.newest.figures),
      "best version": (r) => r.best.label,
      ...suite.amountFields("best", (r) => cases[r.case], (r) => r.best.figures),
      "cost ratio": asStored,
      ratio,
      "calls ratio": calls,
    },
  });
}

await draw();
