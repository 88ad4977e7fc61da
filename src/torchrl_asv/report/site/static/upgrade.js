import { byId, choose, keep, small } from "./dom.js";
import { entriesWith, entryList, isConfirmed, timeRatio } from "./entries.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases, setups } = suite;

const runs = await suite.load("runs");
const NOTHING = { values: {}, plateaus: {}, failed: {}, skipped: {} };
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
  const findings = await suite.load(`upgrades-${setups.indexOf(setup)}`);
  if (wanted !== state()) return;
  byId("command").textContent = `torchrl-asv compare ${[old, next].map(revision).join(" ")} --one-of-each`;
  if (old === next) return present(versions.length > 1 ? "Pick two different versions." : "Only one version has been measured here, so there is nothing to compare yet.", [], []);

  const [low, high] = [old.rank, next.rank].sort((a, b) => a - b);
  const isBetween = (s) => s.commit === (old.date > next.date ? old : next).commit || (s.branch && s.branch === old.branch && s.branch === next.branch && low < s.rank && s.rank <= high);
  const between = entriesWith((s) => isConfirmed(s) && isBetween(s));
  const confirmed = Map.groupBy(between.flatMap((entry) => entry.rows), (change) => change.case);
  const pairedOf = (n) => findings.paired[`${n} ${old.commit} ${next.commit}`];
  const numbers = [...cases.keys()].filter((n) => !cases[n].series && !cases[n].raw && (before.values[n] || after.values[n] || pairedOf(n)));
  const rows = numbers.map((n) => ({ ...comparison(n, before, after, pairedOf(n), findings.direct[`${n} ${old.commit} ${next.commit}`], findings.stored[n]), confirmed: confirmed.get(n) ?? [] }));
  const count = (way) => rows.filter((row) => row.way === way).length;
  const tally = `${count("slower")} slower, ${count("faster")} faster, ${count("")} with no clear change`;
  const rest = count("absent") ? `, ${count("absent")} with a number on one side only` : "";
  const apart = count("apart") ? `, ${count("apart")} not comparable` : "";
  const lacking = [old, next].filter((run) => !runOf(run)).map((run) => ` ${run.label} has no number on this machine.`).join("");
  const summary = `${old.label} to ${next.label}: ${tally}${apart}${rest}. tensordict: ${old.tensordict} to ${next.tensordict}.${lacking} ${suite.shippedNote(setup)}`.trim();
  const weight = (row) => (["absent", "apart"].includes(row.way) ? -1 : Math.abs(Math.log(row.finding?.ratio) || 0) + (row.way ? 1e3 : 0));
  present(summary, rows.sort((a, b) => weight(b) - weight(a)), between);
}

// A tag is text from outside, and this goes into a command.
const revision = (run) => (/^\w[\w.-]*$/.test(run.label) ? run.label : run.commit);

// `asv publish` has judged every two plateaus of a case, so this only looks a finding up.
function comparison(number, before, after, paired, direct, stored) {
  const ratioOf = (n) => (before.values[n] && after.values[n] ? suite.costRatio(cases[n], before.values[n][0], after.values[n][0]) : null);
  const [old, next] = [before.values[number], after.values[number]];
  const judged = old && next && (direct ?? lookUp(stored, before.plateaus[number], after.plateaus[number]));
  const { verdict } = paired ?? judged ?? {};
  const way = ["slower", "faster"].includes(verdict) ? verdict : "";
  // Where two plateaus don't differ, their ratio is not that of the two versions.
  const finding = paired ?? (way ? judged : null);
  const row = { c: cases[number], old, next, paired, finding, way, ratio: judged && ratioOf(number), calls: ratioOf(suite.seriesOf(number, "calls")) };
  if (paired) return { ...row, verdict: paired.verdict };
  if (!old || !next) return { ...row, way: "absent", verdict: absence(number, old ? after : before, old ? "new" : "old") };
  if (!judged) return { ...row, way: "apart", verdict: "not comparable: the times were taken in different ways" };
  const word = row.c.unit === "seconds" ? way : { slower: "larger", faster: "smaller" }[way];
  return { ...row, verdict: way ? `likely ${word}` : "no clear change" };
}

// A version has a plateau on each line that it lies on. The first line that has both counts.
function lookUp(stored, old, next) {
  const line = Object.keys(old).find((key) => key in next);
  const [base, head] = [old, next].map((own) => own[line] ?? Object.values(own)[0]);
  return stored[base][head];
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
      { title: "Verdict", cell: (r) => [suite.verdictCell(r.verdict, r.way, r.paired), small(r.paired ? `paired: ${timeRatio(r.paired)} on ${suite.machineName(r.paired.machine)}` : r.finding && timeRatio(r.finding)), small(onTheWay(r))] },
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
      ...Object.fromEntries(["ratio", "low", "high"].map((key) => [key, (r) => r.finding?.[key]])),
      "paired ratio": (r) => r.paired?.ratio,
      "paired low": (r) => r.paired?.low,
      "paired high": (r) => r.paired?.high,
      "confirmed changes": (r) => onTheWay(r) || "",
    },
  }));
}

await draw();
