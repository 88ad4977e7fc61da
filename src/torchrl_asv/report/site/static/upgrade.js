import { byId, choose, small } from "./dom.js";
import { direction, confirmedTable, timeRatio } from "./confirmed.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases, setups } = suite;

const [runs, changes, checks] = await Promise.all(["runs", "steps", "checks"].map(suite.load));
const setupControl = choose(byId("setup"), suite.setupOptions, suite.setupOptions[suite.busiestSetup][0], offer);
const [from, to] = [byId("from"), byId("to")];
let versions;

function offer() {
  const measured = suite.newestFirst(runs.filter((run) => run.setup === setupControl.selectedIndex && run.measured));
  versions = [...measured.filter((run) => run.release), ...measured.filter((run) => !run.release)];
  const options = versions.map((run) => [run.commit, `${run.label} (${suite.day(run.date)})`]);
  const [newer, older = newer] = suite.newestFirst(versions.slice(0, 2));
  choose(from, options, older?.commit, draw);
  choose(to, options, newer?.commit, draw);
  return draw();
}

async function draw() {
  const chosen = () => [from, to].map((control) => versions[control.selectedIndex]);
  const [old, next] = chosen();
  if (!old) return present("No version has a number on this machine.", [], []);
  const [before, after] = await Promise.all([old, next].map((run) => suite.load(`runs/${run.file}`)));
  if (chosen()[0] !== old || chosen()[1] !== next) return;
  byId("command").textContent = `torchrl-asv compare ${[old, next].map(revision).join(" ")} --one-of-each`;
  if (old === next) return present(versions.length > 1 ? "Pick two different versions." : "Only one version has been measured here, so there is nothing to compare yet.", [], []);

  const numbers = [...cases.keys()].filter((n) => !cases[n].series && !cases[n].raw && (before.values[n] || after.values[n]));
  const rows = numbers.map((n) => comparison(n, before, after, pairedRun(n, old, next)));
  const count = (way) => rows.filter((row) => row.way === way).length;
  const tally = `${count("slower")} slower, ${count("faster")} faster, ${count("")} with no clear change`;
  const rest = count("absent") ? `, ${count("absent")} with a number on one side only` : "";
  const apart = count("apart") ? `, ${count("apart")} not comparable` : "";
  const summary = `${old.label} to ${next.label}: ${tally}${apart}${rest}. tensordict: ${old.tensordict} to ${next.tensordict}.`;
  const [low, high] = [old.rank, next.rank].sort((a, b) => a - b);
  const between = changes.filter((s) => s.commit === (old.date > next.date ? old : next).commit || (s.branch && s.branch === old.branch && s.branch === next.branch && low < s.rank && s.rank <= high));
  const weight = (row) => (["absent", "apart"].includes(row.way) ? -1 : Math.abs(Math.log(row.paired?.ratio ?? row.ratio) || 0) + (row.way ? 1e3 : 0));
  present(summary, rows.sort((a, b) => weight(b) - weight(a)), between);
}

// A tag is text from outside, and this goes into a command.
const revision = (run) => (/^\w[\w.-]*$/.test(run.label) ? run.label : run.commit);

const pairedRun = (number, old, next) => checks.findLast((c) => c.machine === setups[old.setup].machine && c.case === number && c.before === old.commit && c.commit === next.commit);

// `asv publish` has applied the rule for change: see `limits` in changes/rule.py.
const isBeyond = ([standing], [, ...limits]) => limits.some((limit) => limit.every((figure, i) => standing[i] > figure));

function comparison(number, before, after, paired) {
  const ratioOf = (n) => (before.values[n] && after.values[n] ? suite.costRatio(cases[n], before.values[n][0], after.values[n][0]) : null);
  const [old, next] = [before.values[number], after.values[number]];
  const row = { c: cases[number], old, next, paired, ratio: ratioOf(number), calls: ratioOf(suite.seriesOf(number, "calls")) };
  if (!old || !next) return { ...row, way: "absent", verdict: absence(number, old ? after : before, old ? "new" : "old") };
  const areAlike = old[3] === next[3];
  if (!areAlike) row.ratio = null;
  if (paired) return { ...row, way: paired.verdict === "same" ? "" : paired.verdict, verdict: paired.verdict };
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

function present(summary, rows, between) {
  byId("summary").textContent = summary;
  byId("steps").replaceChildren(confirmedTable(between, "None is known on a branch that leads from one to the other. Changes lists them all."));
  const amount = (title, key) => ({ title, isNumber: true, cell: (r) => r[key] && suite.amountCell(r.c, r[key]) });
  byId("comparison").replaceChildren(table({
    name: "upgrade",
    rows,
    whenEmpty: "There is nothing to list.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, setups[setupControl.selectedIndex]) },
      { title: "Verdict", cell: (r) => [suite.verdictCell(r.verdict, r.way, r.paired), small(r.paired && `paired: ${timeRatio(r.paired)}`)] },
      amount("From", "old"),
      amount("To", "next"),
      { title: "Cost, as stored", isNumber: true, cell: (r) => r.ratio && suite.times(r.ratio) },
      { title: "Calls", isNumber: true, cell: (r) => r.calls && suite.times(r.calls) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      verdict: (r) => r.verdict,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("from", (r) => r.c, (r) => r.old),
      ...suite.amountFields("to", (r) => r.c, (r) => r.next),
      "cost ratio": (r) => r.ratio,
      "calls ratio": (r) => r.calls,
      "paired ratio": (r) => r.paired?.ratio,
    },
  }));
}

await offer();
