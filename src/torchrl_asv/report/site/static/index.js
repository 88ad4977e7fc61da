import { lineChart } from "./chart.js";
import { byId } from "./dom.js";
import * as suite from "./suite.js";

const { cases, setups } = suite;
const { axis, unit, lines } = await suite.load("front");

function line({ case: number, setup, hue, ratios, is_beside: isBeside, is_unpaired: isUnpaired }) {
  const point = (figures, i) => figures && { value: figures[0], low: figures[1], high: figures[2], isUnpaired, href: suite.timelineUrl(cases[number], setups[setup], axis[i].commit) };
  const label = suite.family(cases[number]);
  return { label: isBeside ? `${label} on ${suite.setupName(setups[setup])}` : label, hue, isBeside, points: ratios.map(point) };
}

if (lines.length) {
  const names = (isBeside) => [...new Set(lines.filter((l) => l.is_beside === isBeside).map((l) => suite.setupName(setups[l.setup])))].join(", ");
  byId("chart").append(lineChart({ title: "Each family", labels: axis.map((v) => v.label), lines: lines.map(line), unit: `× the time of ${unit}`, isRatio: true }));
  byId("about-chart").textContent = `One case of each family. Lower is faster. Lines: ${names(false)}.${names(true) && ` Loose marks: ${names(true)}.`}`;
} else {
  byId("chart")?.remove();
}
