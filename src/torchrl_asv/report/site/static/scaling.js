import { lineChart, replaceCharts } from "./chart.js";
import { byId, choose, el, empty, keep, link, recall, small } from "./dom.js";
import * as suite from "./suite.js";
import { table } from "./table.js";
import { recallRun, runsOf, viewOf } from "./view.js";

const { cases, setups, charts } = suite;
const HOW = { "VMAS against RLlib": "TORCHRL_ASV_STACK=peers asv run HEAD^!" };

const redraw = viewOf(gather, draw);
// This page has no findings to agree with the others, so it opens where there is most to draw.
const fullest = setups.reduce((best, s) => (s.most_points > best.most_points ? s : best), setups[suite.usual]);
const carried = setups.find((s) => s.key === recall("setup") && s.most_points);
const machines = new Map(setups.map((s) => [s.machine, s.name.replace(/, stack [^ ]*/, "")]));
const machine = choose(byId("machine"), [...machines], (carried ?? fullest).machine, () => {
  keep({ version: null }, true);
  redraw();
});

async function gather() {
  const runs = await Promise.all(setups.filter((s) => s.machine === machine.value).map(runsOf));
  const candidates = suite.newestFirst(runs.flat().filter((run) => run.points.some(Boolean)));
  const version = recallRun("version", candidates)?.commit ?? "";
  choose(byId("version"), [["", "the fullest"], ...new Map(candidates.map((run) => [run.commit, run.label]))], version, redraw, false);
  // All points of a chart come from one run. RLlib's are in a run of their own, on another stack.
  return Promise.all(charts.map(async (chart, index) => {
    const eligible = candidates.filter((run) => run.points[index] && (version ? run.commit === version : run.branch || run.release));
    const run = eligible.reduce((best, own) => (own.points[index] > best.points[index] ? own : best), eligible[0]);
    return { ...chart, run, values: run && (await suite.contentsOf(run)).values };
  }));
}

function draw(drawn) {
  const sections = [...Map.groupBy(drawn, (chart) => chart.section)].flatMap(([title, own]) => {
    const cards = own.filter((chart) => chart.run).map(card);
    const how = HOW[title] ?? "asv run HEAD^!";
    return [el("h2", {}, title), cards.length ? el("div", { className: "cards" }, cards) : empty("Not measured here. To measure it: ", el("code", {}, how))];
  });
  const measured = drawn.filter((chart) => chart.run);
  byId("answer").textContent = measured.length ? answer(measured[0]) : "Nothing that scales has been measured on this machine.";
  replaceCharts(byId("charts"), ...sections);
  byId("points").replaceChildren(figures(measured));
}

function answer({ section, title, axis, xs, lines, run, values }) {
  const points = lines.flatMap((line) => line.cases.flatMap((n, i) => (values[n] ? { ...line, n, x: xs[i] } : [])));
  const fastest = (raw) => points.filter((p) => p.raw === raw).sort((a, b) => values[a.n][0] - values[b.n][0])[0];
  const told = ({ label, n, x }) => `${suite.amountCell(cases[n], values[n])[0]} (${[label, `${x.toLocaleString("en")} ${axis}`].filter(Boolean).join(", ")})`;
  const missing = xs.filter((x) => !points.some((p) => !p.raw && p.x === x));
  return [
    `${[section, title].filter(Boolean).join(" on ")}: the most that ${run.label} reached is ${told(fastest(false))}.`,
    fastest(true) && `Without TorchRL it is ${told(fastest(true))}.`,
    missing.length && `Not measured: ${missing.join(", ")} ${axis}.`,
  ].filter(Boolean).join(" ");
}

function card({ section, title, axis, xs, lines, run, values }) {
  const { setup } = run;
  const point = (n) => (values[n] ? { ...suite.shown(cases[n], values[n]), href: suite.timelineUrl(cases[n], setup, run.commit) } : null);
  // A raw simulator takes the colour of the env that is built on it.
  const hue = (line) => (section === "Batched envs" ? lines.filter((l) => l.raw === line.raw) : lines).indexOf(line);
  const measured = lines.filter((line) => line.cases.some(point));
  const first = cases[measured[0].cases.find(point)];
  const chart = lineChart({
    title: `${section} ${title}`,
    labels: xs.map((x) => x.toLocaleString("en")),
    lines: measured.map((line) => ({ label: line.label, isDashed: line.raw, hue: hue(line), points: line.cases.map(point) })),
    xTitle: axis,
    unit: suite.unit(first),
    mayBeLog: true,
  });
  const top = el("div", { className: "top" }, el("h3", {}, title || suite.family(first)), link(suite.graphUrl(first, setup), "asv's graph"));
  return el("div", { className: "card" }, top, small(`${run.label}${setup.shipped ? ", as shipped," : ""} on ${setup.num_cpu} cores${measured.length > 1 ? "" : `, ${measured[0].label}`}`), chart);
}

function figures(drawn) {
  const points = drawn.flatMap(({ lines, run, values }) => lines.flatMap((line) => line.cases.filter((n) => values[n]).map((n) => [`${run.setup.key} ${run.commit} ${n}`, { c: cases[n], run, figures: values[n] }])));
  return table({
    name: "scaling",
    rows: [...new Map(points).values()],
    whenEmpty: "There are none yet.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, r.run.setup, r.run.commit) },
      { title: "Version", cell: (r) => r.run.label },
      { title: "Throughput", isNumber: true, cell: (r) => suite.amountCell(r.c, r.figures) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      machine: (r) => r.run.setup.machine,
      version: (r) => r.run.label,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("value", (r) => r.c, (r) => r.figures),
    },
  });
}

await redraw();
