// The numbers of a timeline: one case on one or two machines, along one axis.

import * as suite from "./suite.js";

const { cases } = suite;
// Between commits of one day, so that each can be chosen.
const LEAST_DAYS = 0.02;

// Returns a case's series on each of some {setup, runs} that has tried it, all in one unit.
export async function loadSeries(number, machines) {
  const own = machines.filter(({ setup }) => setup.tried.includes(number));
  const loaded = await Promise.all(own.map(({ setup }) => suite.load(setup, `timelines/${number}`)));
  const smallest = loaded.flat().reduce((least, figures) => (Array.isArray(figures) ? Math.min(least, figures[0]) : least), Infinity);
  const [scale, unit] = own.length ? suite.costUnit(cases[number], smallest) : [];
  const point = (run, figures) => {
    if (typeof figures === "string") return { run, absence: figures };
    const [value, low, high] = figures.slice(0, 3).map((figure) => (figure === null ? null : +(figure / scale).toPrecision(7)));
    return { run, value, low, high, ...suite.kindOf(cases[number], figures) };
  };
  return own.map(({ setup, runs }, i) => {
    const tried = runs.filter((run) => loaded[i][run.index]);
    return { number, setup, unit, points: new Map(tried.map((run) => [run.commit, point(run, loaded[i][run.index])])) };
  });
}

// Returns one run for each commit, in order, and gives every run its `x`: its place on the branch,
// or its day if the runs share no branch.
export function axisOf(runs) {
  const isOneBranch = runs.every((run) => run.branch && run.branch === runs[0].branch);
  const sorted = runs.toSorted((a, b) => (isOneBranch ? a.rank - b.rank || a.date - b.date : a.date - b.date || a.rank - b.rank));
  const line = [];
  for (const same of Map.groupBy(sorted, (run) => run.commit).values()) {
    const x = Math.max(isOneBranch ? same[0].rank : same[0].date / 86400, (line.at(-1)?.x ?? -Infinity) + LEAST_DAYS);
    same.forEach((run) => (run.x = x));
    line.push(same[0]);
  }
  return line;
}
