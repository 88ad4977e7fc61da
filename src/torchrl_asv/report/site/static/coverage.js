import { byId, choose, el, searchBox, small } from "./dom.js";
import * as suite from "./suite.js";
import { ownFields, table } from "./table.js";

const { cases, setups } = suite;
const STATES = ["failed", "measured", "skipped", "superseded", "not run"];

const runs = suite.newestFirst(await suite.load("runs"));
const key = (run) => `${run.commit.slice(0, 12)} ${suite.setupOptions[run.setup][0]}`;
const name = (run) => (setups.length > 1 ? `${run.label} on ${suite.setupName(setups[run.setup])}` : run.label);
const runControl = choose(byId("run"), runs.map((run) => [key(run), name(run)]), key(runs.find((run) => !setups[run.setup].shipped) ?? runs[0]), drawCases);
const state = choose(byId("state"), [["tried", "all that were tried"], ...STATES.map((s) => [s, s])], "tried", drawCases);
const isSought = searchBox(byId("find"), drawCases);
const matches = searchBox(byId("search"), drawRuns);

async function drawCases() {
  const run = runs[runControl.selectedIndex];
  const [data, setup] = [await suite.load(`runs/${run.file}`), setups[run.setup]];
  if (run !== runs[runControl.selectedIndex]) return;
  const notRun = `no run of ${run.label} on this machine has selected it, in its present form`;
  const rows = cases.map((c, n) => {
    const source = data.shared[suite.fullName(c)];
    return { c, figures: data.values[n], state: data.values[n] ? "measured" : "not run", reason: data.values[n] ? source && `measured on ${source.slice(0, 8)}, which has the same build` : notRun };
  });
  for (const kind of ["failed", "skipped"]) {
    for (const [reason, numbers] of Object.entries(data[kind])) numbers.forEach((n) => Object.assign(rows[n], { state: kind, reason }));
  }
  for (const old of data.superseded) {
    rows.push({ c: cases[old.case], figures: old.figures, state: "superseded", reason: `measured with tensordict ${old.tensordict}, which was out of order along the branch` });
  }
  const tally = STATES.filter((s) => s !== "superseded" || data.superseded.length).map((s) => `${rows.filter((row) => row.state === s).length} ${s}`).join(", ");
  byId("about-run").textContent = `${tally}. ${suite.shippedNote(setup)} ${setup.cpu}, ${setup.num_cpu} cores, ${setup.ram}, kernel ${data.kernel ?? "unknown"}. Stack ${setup.stack} with torch ${setup.torch}. tensordict ${run.tensordict ?? "unknown"}.`;
  const reasons = ["failed", "skipped"].flatMap((kind) => Object.entries(data[kind]).map(([reason, numbers]) => `${numbers.length} ${kind}: ${reason}`));
  byId("reasons").replaceChildren(...reasons.map((text) => el("li", {}, text)));
  // Whoever looks for a case wants it whatever its state.
  const isWanted = (row) => (byId("find").value.trim() ? isSought(suite.fullName(row.c)) : state.value === "tried" ? row.state !== "not run" : row.state === state.value);
  byId("cases").replaceChildren(table({
    name: "cases",
    firstRows: 10,
    rows: rows.filter(isWanted).sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state)),
    whenEmpty: "No case matches.",
    columns: [
      { title: "Benchmark", cell: (r) => (r.state !== "not run" ? suite.caseCell(r.c, setup, run.commit) : [suite.family(r.c), small(suite.variant(r.c))]) },
      { title: "State", cell: (r) => [el("span", { className: r.state }, r.state), small(r.reason)] },
      { title: "Result", isNumber: true, cell: (r) => r.figures && suite.amountCell(r.c, r.figures) },
    ],
    fields: {
      benchmark: (r) => suite.fullName(r.c),
      version: () => run.label,
      machine: () => setup.machine,
      state: (r) => r.state,
      reason: (r) => r.reason,
      unit: (r) => suite.unit(r.c),
      ...suite.amountFields("value", (r) => r.c, (r) => r.figures),
    },
  }));
}

function drawRuns() {
  const select = (run) => (event) => {
    event.preventDefault();
    runControl.value = key(run);
    runControl.onchange();
    runControl.focus();
  };
  const count = (title, field) => ({ title, isNumber: true, cell: (run) => el("span", { className: run[field] ? field : "" }, `${run[field]}`) });
  byId("runs").replaceChildren(table({
    name: "versions",
    rows: runs.filter((run) => matches(run.label, run.commit, run.subject, setups[run.setup].machine)),
    whenEmpty: "None matches.",
    columns: [
      { title: "Version", cell: (run) => [el("a", { href: `?${new URLSearchParams({ run: key(run) })}`, onclick: select(run) }, run.label), small(`${suite.day(run.date)} · ${run.subject}`)] },
      { title: "tensordict", cell: (run) => run.tensordict },
      { title: "Machine", cell: (run) => [suite.machineName(setups[run.setup].machine), small(`stack ${setups[run.setup].stack}`)] },
      count("Measured", "measured"),
      count("Skipped", "skipped"),
      count("Failed", "failed"),
    ],
    fields: {
      ...ownFields("label", "commit", "subject", "branch", "tensordict", "measured", "skipped", "failed"),
      date: (run) => suite.day(run.date),
      machine: (run) => setups[run.setup].machine,
      stack: (run) => setups[run.setup].stack,
    },
  }));
}

drawRuns();
await drawCases();
