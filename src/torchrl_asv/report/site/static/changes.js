import { byId, choose, link, recall, searchBox } from "./dom.js";
import { entriesWith, entryList } from "./entries.js";
import * as suite from "./suite.js";

const FILTERS = {
  all: ["every change", () => true],
  slower: ["slowdowns", (row) => row.verdict === "slower"],
  standing: ["slowdowns that still stand", (row) => row.stands],
  faster: ["speed-ups", (row) => row.verdict === "faster"],
};

const show = choose(byId("show"), Object.entries(FILTERS).map(([key, [text]]) => [key, text]), "all", draw);
const evidence = choose(byId("evidence"), [["", "any"], ["confirmed", "confirmed"], ["suspected", "suspected"]], "", draw);
const branch = choose(byId("branch"), [["", "all"], ...suite.branches.map((name) => [name, name])], "", draw);
const matches = searchBox(byId("search"), draw);
// asv's graphs link here with the start of a hash.
const commit = recall("commit") ?? "";

function draw() {
  const isWanted = (row, entry) =>
    row.commit.startsWith(commit) && FILTERS[show.value][1](row) && [row.branch, ""].includes(branch.value)
    && [row.evidence, ""].includes(evidence.value)
    && matches(row.benchmark, row.label, row.subject, entry.title, row.project, row.move ?? "");
  const known = entriesWith((row) => row.commit.startsWith(commit)).length;
  const nothing = known ? "None matches the filter." : `No change has been found${commit && " at this version"}.`;
  byId("entries").replaceChildren(entryList(entriesWith(isWanted), nothing));
}

draw();
if (commit) {
  const run = (await suite.load("runs")).find((r) => r.commit.startsWith(commit));
  const code = run?.url ? [link(run.url, "the code that it changed"), " · "] : [];
  byId("commit").append(`Only ${run?.label ?? commit}: `, ...code, link("changes.html", "all versions"));
}
