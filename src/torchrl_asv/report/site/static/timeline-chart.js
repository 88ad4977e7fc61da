// The lines of one or two machines along a branch, with its releases, their changes and the moves of tensordict.

import { colour, intervalBars } from "./chart.js";
import { el } from "./dom.js";
import { digits, interval, pullText } from "./suite.js";

const LABEL_PIXELS = 64;
const DRAG_PIXELS = 8;
const FEW_POINTS = 200;
const AXIS_PIXELS = 64;

function stroke(ctx, x, from, to, style) {
  ctx.strokeStyle = colour(style);
  ctx.beginPath();
  ctx.moveTo(x, from);
  ctx.lineTo(x, to);
  ctx.stroke();
}

const guides = ({ runs, chosen }, [{ points }]) => ({
  id: "guides",
  beforeDatasetsDraw({ ctx, scales: { x }, chartArea: { top, bottom } }) {
    const each = (own, ...line) => own.forEach((run) => stroke(ctx, x.getPixelForValue(run.x), ...line));
    const known = points.map((p) => p.run).filter((run) => run.tensordict);
    ctx.save();
    each(runs.filter((run) => run.release), top, bottom, "rule");
    each(known.filter((run, i) => i && run.tensordict !== known[i - 1].tensordict), bottom - 6, bottom, "line-3");
    ctx.lineWidth = 2;
    each(runs.filter((run) => run === chosen), top, bottom, "line-1");
    ctx.restore();
  },
});

// A change is marked at its own line's point, so that no line seems to have another's.
const marks = {
  id: "marks",
  afterDatasetDraw({ ctx, data }, { index, meta }) {
    const { marks: own, isFew } = data.datasets[index];
    ctx.save();
    Object.assign(ctx, { font: `${isFew ? 13 : 8}px sans-serif`, textAlign: "center" });
    for (const { at, verdict } of own) {
      ctx.fillStyle = colour(verdict);
      ctx.fillText(verdict === "slower" ? "▲" : "▼", meta.data[at].x, meta.data[at].y - (isFew ? 8 : 4));
    }
    ctx.restore();
  },
};

// Releases first and the newest first, as many as there is room for.
function ticks(scale, { runs }) {
  const room = ((scale.max - scale.min) * LABEL_PIXELS) / Math.max(1, scale.chart.width - AXIS_PIXELS);
  const chosen = [];
  for (const run of [...runs.filter((r) => r.release).reverse(), ...runs.toReversed()]) {
    if (chosen.every(({ x }) => Math.abs(x - run.x) >= room)) chosen.push(run);
  }
  return chosen.map(({ x }) => ({ value: x })).sort((a, b) => a.value - b.value);
}

function dataset({ label, hue, points, changes }) {
  const ink = () => colour(`line-${hue}`);
  const isFew = points.length < FEW_POINTS;
  const indices = new Map(points.map((p, at) => [p.run.commit, p.absence ? undefined : at]));
  return {
    label,
    isFew,
    points: points.map((p) => (p.absence ? null : p)),
    marks: changes.map(({ commit, verdict }) => ({ commit, verdict, at: indices.get(commit) })).filter(({ at }) => at !== undefined),
    data: points.map((p) => ({ x: p.run.x, y: p.value ?? null })),
    borderColor: ink,
    backgroundColor: ink,
    borderWidth: isFew ? 2 : 1.5,
    pointStyle: points.map((p) => (p.isUnpaired ? "crossRot" : "circle")),
    pointRadius: points.map((p) => (isFew ? 3 : 0.5) + (p.isUnpaired ? 2 : 0)),
    segment: new Set(points.map((p) => p.kind)).size > 1 && { borderColor: ({ p0DataIndex: a, p1DataIndex: b }) => (points[a].kind === points[b].kind ? undefined : "transparent") },
  };
}

// A line is {label, hue, points, changes}. A point is {run} with {absence} or {value, low, high, kind, isUnpaired}.
export function timelineChart({ lines, unit, isMain, hasLegend }, view, { onChoose, onZoom }) {
  const canvas = el("canvas", { role: "img", ariaLabel: `${unit}, commit by commit` });
  const labels = new Map(view.runs.map((run) => [run.x, run.label.replace("nightly-", "")]));
  const ink = (name) => () => colour(name);
  const [min, max] = [view.runs[0].x, view.runs.at(-1).x];
  const margin = (max - min) / 100 || 1;
  const highest = lines.flatMap((line) => line.points).reduce((most, p) => Math.max(most, p.high ?? 0), 0);
  const pointOf = ({ datasetIndex, dataIndex, index }) => lines[datasetIndex].points[dataIndex ?? index];
  const config = {
    type: "line",
    data: { datasets: lines.map(dataset) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 12, right: 24 } },
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: { type: "linear", min: min - margin, max: max + margin, grid: { display: false }, afterBuildTicks: (scale) => (scale.ticks = ticks(scale, view)), ticks: { color: ink("muted"), autoSkip: false, maxRotation: 0, callback: (x) => labels.get(x) } },
        y: { beginAtZero: true, suggestedMax: highest, grace: "5%", afterFit: (scale) => (scale.width = AXIS_PIXELS), grid: { color: ink("rule") }, title: { display: true, text: unit, color: ink("muted") }, ticks: { color: ink("muted"), callback: digits } },
      },
      plugins: {
        legend: { display: hasLegend, position: "bottom", onClick: null, labels: { color: ink("text"), boxHeight: 0, boxWidth: 22 } },
        tooltip: {
          displayColors: false,
          filter: (_, index) => index === 0,
          callbacks: {
            title: ([item]) => item && `${pointOf(item).run.label} ${pullText(pointOf(item).run.pull_request)}`,
            label: (item, p = pointOf(item)) => [p.run.subject.slice(0, 70), `${digits(p.value)} ${unit}`, interval(p) && `99% interval: ${interval(p)}`].filter(Boolean),
          },
        },
      },
    },
    plugins: [guides(view, lines), intervalBars, marks],
  };
  const band = el("div", { className: "band", hidden: true });
  const xAt = (pixel) => Chart.getChart(canvas).scales.x.getValueForPixel(pixel);
  let start = null;
  canvas.onpointerdown = ({ offsetX, pointerId }) => {
    start = offsetX;
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = ({ offsetX }) => {
    band.hidden = start === null;
    Object.assign(band.style, { left: `${Math.min(start, offsetX)}px`, width: `${Math.abs(offsetX - start)}px` });
  };
  canvas.onpointercancel = () => ([start, band.hidden] = [null, true]);
  canvas.onpointerup = (event) => {
    const [from, to] = [start, event.offsetX];
    canvas.onpointercancel();
    if (from === null) return;
    if (Math.abs(to - from) >= DRAG_PIXELS) return onZoom(xAt(Math.min(from, to)), xAt(Math.max(from, to)));
    const [item] = Chart.getChart(canvas).getElementsAtEventForMode(event, "nearest", { intersect: false, includeInvisible: true }, false);
    if (item) onChoose(pointOf(item).run);
  };
  queueMicrotask(() => canvas.isConnected && new Chart(canvas, config));
  return el("div", { className: isMain ? "chart tall" : "chart" }, canvas, band);
}
