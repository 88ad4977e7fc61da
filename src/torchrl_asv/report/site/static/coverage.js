// The timeline's last part: what a machine has measured, and why a case has no number at one version.

import { byId, choose, el, searchBox, small } from "./dom.js";
import { relevance } from "./search.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases } = suite;
const STATES = ["failed", "measured", "skipped", "superseded", "not run"];

const state = choose(byId("state"), [["tried", "all that were tried"], ...STATES.map((s) => [s, s])], "tried", drawCases);
const find = searchBox(byId("find"), drawCases);
let shown;

// `run` is the chosen version, if there is one, and `data` its contents.
export function drawCoverage(setup, run, data) {
  const commits = Object.entries(setup.commits).filter(([, count]) => count).map(([name, count]) => `${count.toLocaleString("en")} of ${suite.plural(suite.branches[name], "commit")} of ${name}`);
  const missing = !setup.is_counts && setup.missing_releases.length ? ` Releases with no number: ${setup.missing_releases.join(", ")}.` : "";
  byId("about-machine").textContent = `${setup.name} has numbers for ${commits.join(" and ") || "no commit of a branch"}.${missing}`;
  shown = run && { run, data, rows: rowsOf(run, data) };
  drawCases();
}

function rowsOf(run, data) {
  const notRun = `no run of ${run.label} on this machine has selected it, in its present form`;
  const rows = cases.map((c, n) => {
    const source = data.shared[suite.fullName(c)];
    return data.values[n] ? { c, state: "measured", reason: source && `on ${source.slice(0, 8)}, which has the same build` } : { c, state: "not run", reason: notRun };
  });
  for (const kind of ["failed", "skipped"]) {
    for (const [reason, numbers] of Object.entries(data[kind])) numbers.forEach((n) => Object.assign(rows[n], { state: kind, reason }));
  }
  for (const { case: n, figures, tensordict } of data.superseded) {
    const value = figures[0] === null ? "no number" : suite.amountCell(cases[n], figures)[0];
    rows.push({ c: cases[n], state: "superseded", reason: `${value}, measured with tensordict ${tensordict}, which was out of order along the branch` });
  }
  return rows.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
}

function drawCases() {
  if (!shown) return byId("cases").replaceChildren();
  const { run, data, rows } = shown;
  const { setup } = run;
  const tally = [...Map.groupBy(rows, (row) => row.state)].map(([name, own]) => `${own.length.toLocaleString("en")} ${name}`).join(", ");
  const where = [setup.cpu, setup.num_cpu && `${setup.num_cpu} cores`, setup.ram, data.kernel && `kernel ${data.kernel}`, `stack ${setup.stack} with torch ${setup.torch}`, run.tensordict && `tensordict ${run.tensordict}`];
  // Whoever looks for a case wants it whatever its state.
  const isWanted = (row) => (find.value.trim() ? relevance(find.value, row.c) : state.value === "tried" ? row.state !== "not run" : row.state === state.value);
  byId("cases").replaceChildren(el("p", { id: "about-run" }, `${run.label} on ${setup.name}: ${tally}.`, small(where.filter(Boolean).join(", "))), table({
    name: "cases",
    firstRows: 5,
    rows: rows.filter(isWanted),
    whenEmpty: "No case matches.",
    columns: [
      { title: "Benchmark", cell: (r) => (r.state !== "not run" ? suite.caseCell(r.c, setup, run.commit) : [suite.family(r.c), small(suite.variant(r.c))]) },
      { title: "State", cell: (r) => [el("span", { className: r.state }, r.state), small(r.reason)] },
    ],
    fields: { benchmark: (r) => suite.fullName(r.c), version: () => run.label, machine: () => setup.machine, state: (r) => r.state, reason: (r) => r.reason },
  }));
}
