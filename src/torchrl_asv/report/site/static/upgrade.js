import { byId, choose, keep, small } from "./dom.js";
import { entriesWith, entryList } from "./entries.js";
import * as suite from "./suite.js";
import { table } from "./table.js";
import { figuresOf, scope, verdictCell, verdictText, wayOf } from "./verdicts.js";
import { chooseSetup, recallRun, runsOf, source, viewOf } from "./view.js";

const { cases } = suite;
const redraw = viewOf(gather, draw);
const setup = chooseSetup(redraw);

async function gather() {
  const own = setup();
  const [runs, findings, entries] = await Promise.all([runsOf(own), suite.load(own, "upgrades"), suite.load(own, "changes")]);
  const versions = suite.newestFirst(runs).sort((a, b) => b.release - a.release);
  const [newer, older = newer] = suite.newestFirst(versions.filter((run) => run.measured).slice(0, 2));
  const ends = [recallRun("from", runs) ?? older ?? runs[0], recallRun("to", runs) ?? newer ?? runs[0]].filter(Boolean);
  return { versions, findings, entries, ends, contents: await Promise.all(ends.map(suite.contentsOf)) };
}

function draw({ versions, findings, entries, ends: [old, next], contents: [before, after] }) {
  const options = versions.map((run) => [run.commit, `${run.label} (${suite.day(run.date)})`]);
  for (const [id, run] of Object.entries({ from: old, to: next })) {
    choose(byId(id), options, run?.commit, () => {
      keep({ from: byId("from").value, to: byId("to").value }, true);
      redraw();
    }, false);
  }
  byId("source").textContent = source(setup());
  byId("command").textContent = `torchrl-asv compare ${old ? [old, next].map(revision).join(" ") : "OLDER NEWER"} --one-of-each`;
  if (old === next) return present(versions.length > 1 ? "Pick two different versions." : "Fewer than two versions have been measured here, so there is nothing to compare yet.", [], []);

  const [low, high] = [old.rank, next.rank].sort((a, b) => a - b);
  const isBetween = ({ commit, branch, ranks: [start, end] }) => commit === (old.date > next.date ? old : next).commit || (branch && branch === old.branch && branch === next.branch && low < end && start < high);
  const between = entriesWith(entries, isBetween);
  const direct = (n) => findings[n]?.direct[`${old.commit} ${next.commit}`];
  const numbers = [...cases.keys()].filter((n) => !cases[n].series && !cases[n].raw && (before.values[n] || after.values[n] || direct(n)));
  const rows = numbers.map((n) => comparison(n, before, after, direct(n), findings[n].plateaus));
  const compared = rows.filter((row) => row.finding);
  const count = (way) => compared.filter((row) => wayOf(row.finding) === way).length;
  const others = between.flatMap((entry) => entry.rows).filter((row) => cases[row.case]?.series).length;
  const tally = compared.length ? `${count("slower")} slower, ${count("faster")} faster, ${count("")} with no clear change.` : "nothing can be compared.";
  const rest = others ? ` Other measures have ${suite.plural(others, "change")} between them, listed below.` : "";
  byId("source").prepend(`tensordict: ${old.tensordict ?? "unknown"} to ${next.tensordict ?? "unknown"}. `);
  const weight = ({ finding }) => (finding ? { slower: 2e3, faster: 1e3, "": 0 }[wayOf(finding)] + Math.abs(Math.log(figuresOf(finding)?.ratio ?? 1)) : -1);
  present(`${old.label} to ${next.label}: ${tally}${rest} ${scope(compared.map((row) => row.c), rows.length - compared.length)}`, rows.sort((a, b) => weight(b) - weight(a)), between, old, next);
}

// A tag is text from outside, and this goes into a command.
const revision = (run) => (/^\w[\w.-]*$/.test(run.label) ? run.label : run.commit);

// `asv publish` has judged every two plateaus of a case, so this only looks a finding up.
function comparison(number, before, after, direct, plateaus) {
  const c = cases[number];
  const [old, next] = [before.values[number], after.values[number]];
  const finding = direct ?? (old && next ? lookUp(plateaus, before.plateaus[number], after.plateaus[number]) : null);
  const figures = figuresOf(finding);
  // A ratio stands beside the two values that it is the ratio of.
  const values = figures ? [figures.base_value, figures.head_value].map((value, i) => value && [value, null, null, ...([old, next][i] || [0, 0, 0, true, true]).slice(3)]) : [old, next];
  const counted = suite.seriesOf(number, "calls");
  const [oldCalls, nextCalls] = [before.values[counted], after.values[counted]];
  const calls = oldCalls && nextCalls && oldCalls[4] === nextCalls[4] ? suite.costRatio(cases[counted], oldCalls[0], nextCalls[0]) : null;
  const lacking = !finding && !(old && next) && absence(number, old ? after : before, old ? "new" : "old");
  return { c, finding, figures, old: values[0] || null, next: values[1] || null, calls, lacking };
}

// A version has a plateau on each line that it lies on. The first line that has both counts.
function lookUp(plateaus, old, next) {
  const line = Object.keys(old).find((key) => key in next);
  const [base, head] = [old, next].map((own) => own[line] ?? Object.values(own)[0]);
  return plateaus[base][head];
}

function absence(number, run, side) {
  const reasonIn = (kind) => Object.keys(run[kind]).find((reason) => run[kind][reason].includes(number));
  const kind = ["failed", "skipped"].find(reasonIn);
  return kind ? `${kind} on the ${side} version: ${reasonIn(kind)}` : `not run on the ${side} version`;
}

function present(summary, rows, between, old, next) {
  byId("summary").textContent = summary;
  byId("steps").replaceChildren(entryList(between, "None is known on a branch that leads from one to the other."));
  const amount = (title, key) => ({ title, isNumber: true, cell: (r) => r[key] && suite.amountCell(r.c, r[key]) });
  byId("comparison").replaceChildren(table({
    name: "upgrade",
    rows,
    whenEmpty: "There is nothing to list.",
    columns: [
      { title: "Benchmark", cell: (r) => suite.caseCell(r.c, setup(), next.commit) },
      { title: "Verdict", cell: (r) => (r.lacking ? small(r.lacking) : verdictCell(r.c, r.finding)) },
      amount("From", "old"),
      amount("To", "next"),
      { title: "Calls", isNumber: true, cell: (r) => r.calls && suite.times(r.calls) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      machine: () => setup().machine,
      "from version": () => old.label,
      "to version": () => next.label,
      verdict: (r) => r.lacking || verdictText(r.c, r.finding),
      ...Object.fromEntries(["ratio", "low", "high"].map((key) => [key, (r) => r.figures?.[key]])),
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("from", (r) => r.c, (r) => r.old),
      ...suite.amountFields("to", (r) => r.c, (r) => r.next),
      "calls ratio": (r) => r.calls,
    },
  }));
}

await redraw();
