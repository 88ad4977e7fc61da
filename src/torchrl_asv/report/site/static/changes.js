import { byId, choose, link, recall, searchBox } from "./dom.js";
import { entriesWith, entryList } from "./entries.js";
import { relevance } from "./search.js";
import * as suite from "./suite.js";
import { chooseSetup, elsewhere, isNamed, runsOf, source, viewOf } from "./view.js";

const FILTERS = {
  all: ["every change", () => true],
  slower: ["slowdowns", (row) => row.verdict === "slower"],
  standing: ["slowdowns that still stand", (row) => row.stands],
  accepted: ["accepted slowdowns", (row) => row.is_accepted],
  faster: ["speed-ups", (row) => row.verdict === "faster"],
};
const size = (row) => Math.abs(Math.log(row.ratio));
const bySize = (entries) => entries.map((entry) => ({ ...entry, rows: entry.rows.toSorted((a, b) => size(b) - size(a)) })).sort((a, b) => size(b.rows[0]) - size(a.rows[0]));
const ORDERS = {
  standing: ["worst that stands", (entries) => entries],
  size: ["size", bySize],
  date: ["date", (entries) => entries.toSorted((a, b) => b.date - a.date)],
};
const options = (choices) => Object.entries(choices).map(([key, [text]]) => [key, text]);

// asv's graphs link here with the start of a hash.
const commit = recall("commit");
const redraw = viewOf(() => Promise.all([suite.load(setup(), "changes"), commit ? runsOf(setup()) : []]), draw);
const setup = chooseSetup(redraw);
const show = choose(byId("show"), options(FILTERS), "all", redraw);
const sort = choose(byId("sort"), options(ORDERS), "standing", redraw);
const evidence = choose(byId("evidence"), [["", "any"], ["confirmed", "confirmed"], ["suspected", "suspected"]], "", redraw);
const branch = choose(byId("branch"), [["", "all"], ...Object.keys(suite.branches).map((name) => [name, name])], "", redraw);
const search = searchBox(byId("search"), redraw);

function draw([entries, runs]) {
  const here = entriesWith(entries, (row, entry) => !commit || isNamed({ ...row, pull_request: entry.pull_request }, commit));
  const isWanted = (row, entry) =>
    FILTERS[show.value][1](row) && [row.branch, ""].includes(branch.value) && [row.evidence, ""].includes(evidence.value)
    && relevance(search.value, suite.cases[row.case], row.benchmark, row.label, row.commit, row.subject, entry.title, suite.pullText(entry.pull_request), row.project, row.move, row.measure, row.since);
  const run = runs.find((own) => isNamed(own, commit));
  const measured = `${suite.plural(setup().tried.length, "series", "series")} that this machine has tried`;
  const none = commit && !run ? `"${commit}" is no version that was run on this machine.` : `No change has been found${commit ? " at this version" : ""}, in the ${measured}.`;
  const code = run?.url ? [link(run.url, "the code that it changed"), " · "] : [];
  byId("commit").replaceChildren(...(commit ? [`Only ${run?.label ?? commit}: `, ...code, link(suite.address("changes", setup()), "all versions")] : []));
  byId("elsewhere").replaceChildren(`${source(setup())} `, ...elsewhere(setup()));
  byId("entries").replaceChildren(entryList(ORDERS[sort.value][1](entriesWith(here, isWanted)), here.length ? "None matches the filter." : none));
}

await redraw();
