// How a finding between two versions is written, on the front page and the upgrade page alike.

import { el, small } from "./dom.js";
import * as suite from "./suite.js";

export const wayOf = (finding) => (["slower", "faster"].includes(finding?.verdict) ? finding.verdict : "");
// Where two stretches of history don't differ, their ratio is not that of two versions on them.
export const figuresOf = (finding) => (wayOf(finding) || finding?.pairs ? finding : null);

export function verdictText(c, finding) {
  if (!finding) return "not comparable: the times were taken in different ways";
  const way = wayOf(finding);
  const word = c.unit === "seconds" ? way : { slower: "larger", faster: "smaller" }[way];
  if (finding.pairs) return way ? word : `the same within ${Math.round(100 * finding.threshold)}%`;
  return way ? `likely ${word}` : "no clear change";
}

export const verdictCell = (c, finding) => [
  el("span", { className: `${wayOf(finding)} ${finding?.pairs ? "sure" : ""}` }, verdictText(c, finding)),
  small(figuresOf(finding) && suite.ratioText(finding)),
];

// What an answer rests on, so that no all-clear seems to speak for more.
export function scope(compared, others) {
  const topics = new Intl.ListFormat("en").format(new Set(compared.map(suite.topic)));
  const rest = others ? ` ${suite.plural(others, "more case")} could not be compared.` : "";
  return `${compared.length ? `This covers ${suite.plural(compared.length, "case")} of ${topics}, and says nothing of the rest of TorchRL.` : "No case has a number on both."}${rest}`;
}
