import { lineChart, replaceCharts } from "./chart.js";
import { byId, choose, el, empty, link, small } from "./dom.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases, setups } = suite;
const HOW = { "VMAS against RLlib": "TORCHRL_ASV_STACK=peers asv run HEAD^!" };

const [runs, charts] = await Promise.all([suite.load("runs"), suite.load("scaling")]);
const machines = [...new Set(setups.map((setup) => setup.machine))];
const machine = choose(byId("machine"), machines.map((name) => [name, suite.machineName(name)]), setups[suite.usualSetup(1)].machine, offer);
const version = byId("version");
let candidates;

function offer() {
  candidates = suite.newestFirst(runs.filter((run) => setups[run.setup].machine === machine.value && run.points.some(Boolean)));
  const labels = new Map(candidates.map((run) => [run.commit, run.label]));
  choose(version, [["", "the newest with the most points"], ...labels], "", draw);
  return draw();
}

// All points of a chart come from one run. RLlib's are in a run of their own, on another stack.
function runFor(index) {
  const eligible = candidates.filter((run) => run.points[index] && (version.value ? run.commit === version.value : run.branch || run.release));
  return eligible.reduce((best, run) => (run.points[index] > best.points[index] ? run : best), eligible[0]);
}

async function draw() {
  const wanted = `${machine.value} ${version.value}`;
  const drawn = await Promise.all(charts.map(async (chart, index) => {
    const run = runFor(index);
    return { ...chart, run, values: run && (await suite.load(`runs/${run.file}`)).values };
  }));
  if (wanted !== `${machine.value} ${version.value}`) return;
  const sections = [...Map.groupBy(drawn, (chart) => chart.section)].flatMap(([title, own]) => {
    const cards = own.filter((chart) => chart.run).map(card);
    const how = HOW[title] ?? "asv run HEAD^!";
    return [el("h2", {}, title), cards.length ? el("div", { className: "cards" }, cards) : empty("Not measured here. To measure it: ", el("code", {}, how))];
  });
  replaceCharts(byId("charts"), ...sections);
  byId("points").replaceChildren(figures(drawn.filter((chart) => chart.run)));
}

function card({ section, title, axis, xs, lines, run, values }) {
  const setup = setups[run.setup];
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
  const points = drawn.flatMap(({ lines, run, values }) => lines.flatMap((line) => line.cases.filter((n) => values[n]).map((n) => [`${run.file} ${n}`, { c: cases[n], run, figures: values[n] }])));
  return table({
    name: "scaling",
    rows: [...new Map(points).values()],
    whenEmpty: "There are none yet.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, setups[r.run.setup], r.run.commit) },
      { title: "Version", cell: (r) => r.run.label },
      { title: "Throughput", isNumber: true, cell: (r) => suite.amountCell(r.c, r.figures) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      machine: (r) => setups[r.run.setup].machine,
      version: (r) => r.run.label,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("value", (r) => r.c, (r) => r.figures),
    },
  });
}

await offer();
