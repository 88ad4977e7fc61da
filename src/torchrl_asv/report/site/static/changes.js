import { byId, choose, link, searchBox, small } from "./dom.js";
import { direction, statusText, caseName, confirmedTable, timeRatio } from "./confirmed.js";
import * as suite from "./suite.js";
import { table } from "./table.js";

const { cases, setups } = suite;
const FILTERS = {
  all: ["every change", () => true],
  slower: ["slowdowns", (row) => row.ratio > 1],
  standing: ["slowdowns that are not mended", (row) => row.ratio > 1 && row.fate.state !== "gone"],
  faster: ["speed-ups", (row) => row.ratio < 1],
};

const [changes, suspects] = await Promise.all([suite.load("steps"), suite.load("suspects")]);
const show = choose(byId("show"), Object.entries(FILTERS).map(([key, [text]]) => [key, text]), "all", draw);
const matches = searchBox(byId("search"), draw);

function draw() {
  const isWanted = (row) => FILTERS[show.value][1](row) && matches(caseName(row), row.label, row.subject, row.project ?? "", row.move ?? "");
  const nothing = (rows, text) => (rows.length ? "None matches the filter." : text);
  byId("confirmed").replaceChildren(confirmedTable(changes.filter(isWanted), nothing(changes, "No change has been confirmed.")));
  byId("suspected").replaceChildren(suspectTable(suspects.filter(isWanted), nothing(suspects, "No other stored numbers differ between neighbours.")));
}

function suspectTable(rows, whenEmpty) {
  const measure = (s) => cases[s.case].series ?? (cases[s.case].unit === "seconds" ? (s.reference ? "time" : "unpaired time") : cases[s.case].unit);
  const torchrl = (s) => link(s.url, s.commits === 1 ? s.label : `${s.before_label}..${s.label}`);
  const move = (s) => (s.is_same_torchrl ? [s.move, small(`${suite.day(s.date)} · shows at ${s.label}, with no change in torchrl`)] : [torchrl(s), ` or ${s.move}`, small(`${suite.day(s.date)} · both projects moved`)]);
  const span = (s) => (s.commits !== 1 ? [torchrl(s), small(`${suite.day(s.date)}${s.commits ? ` · one of ${s.commits} commits` : ""}`)] : [torchrl(s), small(`${suite.day(s.date)} · ${s.subject}`)]);
  const paired = ({ paired }) => paired && [paired.verdict === "unknown" ? "not confirmed" : paired.verdict, small(timeRatio(paired))];
  return table({
    name: "suspected-steps",
    rows,
    whenEmpty,
    columns: [
      { title: "Version", cell: (s) => (s.move ? move(s) : span(s)) },
      { title: "Benchmark", cell: (s) => suite.caseCell(cases[s.case], setups[s.setup], s.commit) },
      { title: "Seen as", isNumber: true, cell: (s) => suite.verdictCell(`${suite.times(s.ratio)} the ${measure(s)}`, direction(s.ratio), false) },
      { title: "Paired run", cell: paired },
      { title: "Since", cell: (s) => statusText(s, true) },
    ],
    fields: {
      benchmark: caseName,
      before: (s) => s.before,
      commit: (s) => s.commit,
      label: (s) => s.label,
      subject: (s) => s.subject,
      url: (s) => s.url,
      measure,
      ratio: (s) => s.ratio,
      "paired ratio": (s) => s.paired?.ratio,
      since: (s) => statusText(s, true),
      machine: (s) => setups[s.setup].machine,
      move: (s) => s.move,
    },
  });
}

draw();
