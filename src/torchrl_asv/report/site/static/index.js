import { lineChart, replaceCharts } from "./chart.js";
import { byId, choose, el, keep, link, small } from "./dom.js";
import { entriesWith } from "./entries.js";
import * as suite from "./suite.js";
import { table } from "./table.js";
import { figuresOf, scope, verdictCell, verdictText, wayOf } from "./verdicts.js";
import { chooseSetup, elsewhere, source, viewOf } from "./view.js";

const { cases } = suite;
const MOST_LINES = 8;
const MOST_STANDING = 5;
const FIRST_TOPIC = "envs and collectors";

const redraw = viewOf(() => Promise.all(["front", "changes"].map((name) => suite.load(setup(), name))), draw);
const setup = chooseSetup(() => {
  keep({ topic: null, measure: null }, true);
  redraw();
});

function draw([front, entries]) {
  byId("answer").replaceChildren(...(front ? answer(front) : ["No version has been timed on this machine. ", link(suite.address("timeline", setup()), "The timeline"), " has what was tried."]));
  byId("source").textContent = [front && limits(front), source(setup())].filter(Boolean).join(" ");
  byId("trend").hidden = !front?.lines.length;
  if (front?.lines.length) offerLines(front);
  byId("standing").replaceChildren(...standing(entries));
  byId("elsewhere").replaceChildren(...elsewhere(setup()));
  byId("cases").replaceChildren(standings(front));
}

const going = (rows, key, way) => rows.filter((row) => wayOf(row[key]?.finding) === way);

function answer({ newest, last, failing, cases: rows }) {
  const worst = (own, key) => {
    const [row] = own.toSorted((a, b) => b[key].finding.ratio - a[key].finding.ratio);
    return row ? ` At worst, ${suite.family(cases[row.case])} takes ${suite.times(row[key].finding.ratio)} the ${cases[row.case].unit === "seconds" ? "time" : "memory"} of ${row[key].label}.` : "";
  };
  const compared = rows.filter((row) => row.last?.finding);
  const [slower, behind] = ["last", "best"].map((key) => going(rows, key, "slower"));
  return [
    failing ? `${failing.label} is newer, and gave no number. ` : "",
    compared.length
      ? `${newest.label} is faster than ${last.label} in ${going(rows, "last", "faster").length || "none"} of ${suite.plural(compared.length, "case")}, and slower in ${slower.length || "none"}.${worst(slower, "last")}`
      : `No earlier release has a number that compares with those of ${newest.label}.`,
    behind.length ? ` An earlier version was faster in ${suite.plural(behind.length, "case")}.${worst(behind, "best").replace(worst(slower, "last"), "")}` : "",
  ];
}

function limits({ last, cases: rows }) {
  const compared = rows.filter((row) => row.last?.finding);
  return last && scope(compared.map((row) => cases[row.case]), rows.length - compared.length);
}

function offerLines(front) {
  const topicOf = ({ case: n }) => (FIRST_TOPIC.split(" and ").includes(suite.topic(cases[n])) ? FIRST_TOPIC : suite.topic(cases[n]));
  const measureOf = ({ case: n }) => cases[n].series ?? (cases[n].unit === "seconds" ? "time" : "size");
  const topic = choose(byId("topic"), [...new Set(front.lines.map(topicOf))].sort().map((name) => [name, name]), FIRST_TOPIC, () => {
    keep({ measure: null }, true);
    offerLines(front);
  });
  const offered = front.lines.filter((line) => topicOf(line) === topic.value);
  const measure = choose(byId("measure"), [...new Set(offered.map(measureOf))].map((name) => [name, name.replace("_", " ")]), "time", () => offerLines(front));
  const lines = offered.filter((line) => measureOf(line) === measure.value).slice(0, MOST_LINES).map(({ case: n, points }, hue) => {
    const over = (figure) => (figure === null ? null : figure / points.at(-1)[0]);
    const point = (own, i) => (own?.[0] ? { value: over(own[0]), low: over(own[1]), high: over(own[2]), ...suite.kindOf(cases[n], own), href: suite.timelineUrl(cases[n], setup(), front.axis[i].commit) } : null);
    return { label: suite.family(cases[n]), hue, points: points.map(point) };
  });
  const unit = `× the ${measure.selectedOptions[0].text} of ${front.newest.label}`;
  replaceCharts(byId("chart"), lineChart({ title: "Each family", labels: front.axis.map((v) => v.label), lines, unit, isRatio: true }));
}

function standing(entries) {
  const branch = Object.keys(suite.branches).find((name) => setup().commits[name]) ?? Object.keys(suite.branches)[0];
  const own = entriesWith(entries, (row) => row.stands && row.branch === branch);
  const item = ({ title, commit, rows: [worst, ...rest] }) =>
    el("li", {}, link(suite.address("changes", setup(), { commit }), title), `: ${worst.name.split(".").slice(0, -1).join(".")} `,
      el("span", { className: "slower" }, `${suite.times(worst.ratio)} the ${worst.measure}`), rest.length > 0 && `, and ${rest.length} more`, ". ",
      el("span", { className: "note" }, `${worst.evidence}; ${worst.project}; ${worst.since}`));
  const all = suite.address("changes", setup(), { show: "standing", branch });
  const more = own.length > MOST_STANDING ? [el("li", {}, link(all, `${own.length - MOST_STANDING} more`))] : [];
  const none = `None is known on ${branch}, where ${setup().commits[branch].toLocaleString("en")} of ${suite.plural(suite.branches[branch], "commit")} were measured.`;
  return own.length ? [...own.slice(0, MOST_STANDING).map(item), ...more] : [el("li", {}, none)];
}

function standings(front) {
  const size = (row) => Math.log(figuresOf(row.last?.finding)?.ratio ?? 1);
  const rows = (front?.cases ?? []).map((row) => ({ ...row, c: cases[row.case] })).sort((a, b) => Math.sign(size(b)) - Math.sign(size(a)) || Math.abs(size(b)) - Math.abs(size(a)));
  const upgrade = (r, key) => link(suite.address("upgrade", setup(), { from: r[key].commit, to: front.newest.commit }), r[key].label);
  const against = (r, key) => [el("div", {}, upgrade(r, key), ": ", verdictCell(r.c, r[key].finding))];
  const fields = (key) => ({
    [`${key} version`]: (r) => r[key]?.label,
    [`${key} commit`]: (r) => r[key]?.commit,
    [`${key} verdict`]: (r) => r[key] && verdictText(r.c, r[key].finding),
    ...Object.fromEntries(["ratio", "low", "high"].map((name) => [`${key} ${name}`, (r) => figuresOf(r[key]?.finding)?.[name]])),
  });
  return table({
    name: "newest",
    rows,
    firstRows: 20,
    whenEmpty: "There is nothing to list.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, setup()) },
      { title: front?.newest.label, isNumber: true, cell: (r) => (r.figures ? suite.amountCell(r.c, r.figures) : small("no number")) },
      { title: "Against the last release", cell: (r) => (r.last ? against(r, "last") : r.figures && small("no number to compare")) },
      { title: "Against the best", cell: (r) => (r.best ? against(r, "best") : r.figures && small("no comparable version is better")) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      machine: () => setup().machine,
      version: () => front.newest.label,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("value", (r) => r.c, (r) => r.figures),
      ...fields("last"),
      ...fields("best"),
    },
  });
}

await redraw();
