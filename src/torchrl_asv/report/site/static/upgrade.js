import { byId, choose, keep, small } from "./dom.js";
import { direction, entriesWith, entryList, timeRatio } from "./entries.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases, setups } = suite;

const [runs, checks] = await Promise.all(["runs", "checks"].map(suite.load));
const NOTHING = { values: {}, limits: {}, failed: {}, skipped: {} };
const measured = suite.newestFirst(runs.filter((run) => run.measured));
// Those of every machine, so that a choice outlasts a change of machine.
const distinct = [...new Map(measured.map((run) => [run.commit, run])).values()];
const versions = [...distinct.filter((run) => run.release), ...distinct.filter((run) => !run.release)];
const setupControl = choose(byId("setup"), suite.setupOptions, suite.setupOptions[suite.usualSetup(2)][0], onChange);
const runOf = (version) => measured.find((run) => run.commit === version.commit && run.setup === setupControl.selectedIndex);
const [newer, older = newer] = suite.newestFirst(versions.filter(runOf).slice(0, 2));
const options = versions.map((run) => [run.commit, `${run.label} (${suite.day(run.date)})`]);
const [from, to] = [choose(byId("from"), options, older?.commit, onChange), choose(byId("to"), options, newer?.commit, onChange)];

function onChange() {
  keep({ from: from.value, to: to.value }, true);
  draw();
}

async function draw() {
  const state = () => [from, to, setupControl].map((control) => control.value).join();
  const [wanted, setup] = [state(), setups[setupControl.selectedIndex]];
  if (!versions.length) return present("No version has a number.", [], []);
  const [old, next] = [from, to].map((control) => versions[control.selectedIndex]).map((version) => runOf(version) ?? version);
  const [before, after] = await Promise.all([old, next].map((run) => (runOf(run) ? suite.load(`runs/${run.file}`) : NOTHING)));
  if (wanted !== state()) return;
  byId("command").textContent = `torchrl-asv compare ${[old, next].map(revision).join(" ")} --one-of-each`;
  if (old === next) return present(versions.length > 1 ? "Pick two different versions." : "Only one version has been measured here, so there is nothing to compare yet.", [], []);

  const [low, high] = [old.rank, next.rank].sort((a, b) => a - b);
  const isBetween = (s) => s.commit === (old.date > next.date ? old : next).commit || (s.branch && s.branch === old.branch && s.branch === next.branch && low < s.rank && s.rank <= high);
  const between = entriesWith((s) => s.isConfirmed && isBetween(s));
  const confirmed = Map.groupBy(between.flatMap((entry) => entry.rows), (change) => change.case);
  // A shipped verdict never stands for the site's own, nor the other way round.
  const verdicts = Map.groupBy(checks.filter((c) => suite.isShipped(c.machine) === setup.shipped), (c) => c.case);
  const pairedOf = (n) => pairedRun(verdicts.get(n) ?? [], old.commit, next.commit, setup.machine);
  const numbers = [...cases.keys()].filter((n) => !cases[n].series && !cases[n].raw && (before.values[n] || after.values[n] || pairedOf(n)));
  const rows = numbers.map((n) => ({ ...comparison(n, before, after, pairedOf(n)), confirmed: confirmed.get(n) ?? [] }));
  const count = (way) => rows.filter((row) => row.way === way).length;
  const tally = `${count("slower")} slower, ${count("faster")} faster, ${count("")} with no clear change`;
  const rest = count("absent") ? `, ${count("absent")} with a number on one side only` : "";
  const apart = count("apart") ? `, ${count("apart")} not comparable` : "";
  const lacking = [old, next].filter((run) => !runOf(run)).map((run) => ` ${run.label} has no number on this machine.`).join("");
  const summary = `${old.label} to ${next.label}: ${tally}${apart}${rest}. tensordict: ${old.tensordict} to ${next.tensordict}.${lacking} ${suite.shippedNote(setup)}`.trim();
  const weight = (row) => (["absent", "apart"].includes(row.way) ? -1 : Math.abs(Math.log(row.paired?.ratio ?? row.ratio) || 0) + (row.way ? 1e3 : 0));
  present(summary, rows.sort((a, b) => weight(b) - weight(a)), between);
}

// A tag is text from outside, and this goes into a command.
const revision = (run) => (/^\w[\w.-]*$/.test(run.label) ? run.label : run.commit);

// A ratio holds on another machine too, but this one's own comes first.
function pairedRun(verdicts, before, commit, machine) {
  const own = verdicts.filter((c) => c.before === before && c.commit === commit);
  return own.findLast((c) => c.machine === machine) ?? own.at(-1);
}

// `asv publish` has applied the rule for change: see `limits` in changes/rule.py.
const isBeyond = ([standing], [, ...limits]) => limits.some((limit) => limit.every((figure, i) => standing[i] > figure));

function comparison(number, before, after, paired) {
  const ratioOf = (n) => (before.values[n] && after.values[n] ? suite.costRatio(cases[n], before.values[n][0], after.values[n][0]) : null);
  const [old, next] = [before.values[number], after.values[number]];
  const row = { c: cases[number], old, next, paired, ratio: ratioOf(number), calls: ratioOf(suite.seriesOf(number, "calls")) };
  const areAlike = old?.[3] === next?.[3];
  if (!areAlike) row.ratio = null;
  if (paired) return { ...row, way: paired.verdict === "same" ? "" : paired.verdict, verdict: paired.verdict };
  if (!old || !next) return { ...row, way: "absent", verdict: absence(number, old ? after : before, old ? "new" : "old") };
  if (!areAlike) return { ...row, way: "apart", verdict: "not comparable: only one time is paired" };
  const [from, to] = [before.limits[number], after.limits[number]];
  const isClear = isBeyond(to, from) || isBeyond(from, to);
  const word = row.c.unit === "seconds" ? direction(row.ratio) : row.ratio > 1 ? "larger" : "smaller";
  return { ...row, way: isClear ? direction(row.ratio) : "", verdict: isClear ? `likely ${word}` : "no clear change" };
}

function absence(number, run, side) {
  const reasonIn = (kind) => Object.keys(run[kind]).find((reason) => run[kind][reason].includes(number));
  const kind = ["failed", "skipped"].find(reasonIn);
  return kind ? `${kind} on the ${side} version: ${reasonIn(kind)}` : `not run on the ${side} version`;
}

const onTheWay = ({ confirmed }) => confirmed.length > 0 && `confirmed between them: ${confirmed.toSorted((a, b) => a.rank - b.rank).map((c) => `${suite.times(c.ratio)} in ${c.label}`).join(", ")}`;

function present(summary, rows, between) {
  byId("summary").textContent = summary;
  byId("steps").replaceChildren(entryList(between, "None is known on a branch that leads from one to the other. Changes lists them all."));
  const amount = (title, key) => ({ title, isNumber: true, cell: (r) => r[key] && suite.amountCell(r.c, r[key]) });
  byId("comparison").replaceChildren(table({
    name: "upgrade",
    rows,
    whenEmpty: "There is nothing to list.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, setups[setupControl.selectedIndex]) },
      { title: "Verdict", cell: (r) => [suite.verdictCell(r.verdict, r.way, r.paired), small(r.paired && `paired: ${timeRatio(r.paired)} on ${suite.machineName(r.paired.machine)}`), small(onTheWay(r))] },
      amount("From", "old"),
      amount("To", "next"),
      { title: "Cost, as stored", isNumber: true, cell: (r) => r.ratio && suite.times(r.ratio) },
      { title: "Calls", isNumber: true, cell: (r) => r.calls && suite.times(r.calls) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      machine: () => setups[setupControl.selectedIndex].machine,
      "from version": () => versions[from.selectedIndex].label,
      "to version": () => versions[to.selectedIndex].label,
      verdict: (r) => r.verdict,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("from", (r) => r.c, (r) => r.old),
      ...suite.amountFields("to", (r) => r.c, (r) => r.next),
      "cost ratio": (r) => r.ratio,
      "calls ratio": (r) => r.calls,
      "paired ratio": (r) => r.paired?.ratio,
      "paired low": (r) => r.paired?.low,
      "paired high": (r) => r.paired?.high,
      "confirmed changes": (r) => onTheWay(r) || "",
    },
  }));
}

await draw();
