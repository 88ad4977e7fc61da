// One series along a branch, with its releases, its changes and the moves of tensordict.

import { colour, intervalBars } from "./chart.js";
import { el } from "./dom.js";
import { digits, interval } from "./suite.js";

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

// `view` is {runs, releases, moves, changes, min, max, chosen}, with ranks on the x-axis.
const marks = (view) => ({
  id: "marks",
  beforeDatasetsDraw({ ctx, scales: { x }, chartArea: { top, bottom } }) {
    const each = (items, draw) => items.filter(({ rank }) => x.min <= rank && rank <= x.max).forEach((item) => draw(x.getPixelForValue(item.rank), item));
    ctx.save();
    each(view.releases, (at) => stroke(ctx, at, top, bottom, "rule"));
    ctx.lineWidth = 2;
    each(view.moves, (at) => stroke(ctx, at, bottom - 8, bottom, "line-3"));
    each(view.chosen ? [view.chosen] : [], (at) => stroke(ctx, at, top, bottom, "line-1"));
    Object.assign(ctx, { font: "14px sans-serif", textAlign: "center" });
    each(view.changes, (at, { ratio }) => {
      ctx.fillStyle = colour(ratio > 1 ? "slower" : "faster");
      ctx.fillText(ratio > 1 ? "▲" : "▼", at, top - 2);
    });
    ctx.restore();
  },
});

// Releases first and the newest first, as many as there is room for.
function ticks(scale, { runs }) {
  const room = ((scale.max - scale.min) * LABEL_PIXELS) / Math.max(1, scale.chart.width - AXIS_PIXELS);
  const shown = runs.filter(({ rank }) => scale.min <= rank && rank <= scale.max).reverse();
  const chosen = [];
  for (const run of [...shown.filter((r) => r.release), ...shown]) {
    if (chosen.every(({ rank }) => Math.abs(rank - run.rank) >= room)) chosen.push(run);
  }
  return chosen.map(({ rank }) => ({ value: rank })).sort((a, b) => a.value - b.value);
}

// A point is {run} and, if it has a number, {value, low, high, kind, isUnpaired}.
export function timelineChart({ points, unit, hue, isMain }, view, { onChoose, onZoom }) {
  const canvas = el("canvas", { role: "img", ariaLabel: `${unit}, commit by commit` });
  const labels = new Map(view.runs.map((run) => [run.rank, run.label.replace("nightly-", "")]));
  const ink = (name) => () => colour(name);
  const isFew = points.length < FEW_POINTS;
  const config = {
    type: "line",
    data: {
      datasets: [{
        points: points.map((p) => (p.value === undefined ? null : p)),
        data: points.map((p) => ({ x: p.run.rank, y: p.value ?? null })),
        borderColor: ink(`line-${hue}`),
        backgroundColor: ink(`line-${hue}`),
        borderWidth: isFew ? 2 : 1,
        pointStyle: points.map((p) => (p.isUnpaired ? "crossRot" : "circle")),
        pointRadius: points.map((p) => (isFew ? 3 : 1) + (p.isUnpaired ? 2 : 0)),
        segment: new Set(points.map((p) => p.kind)).size > 1 && { borderColor: ({ p0DataIndex: a, p1DataIndex: b }) => (points[a].kind === points[b].kind ? undefined : "transparent") },
      }],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 16, right: 24 } },
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: { type: "linear", min: view.min - 0.4, max: view.max + 0.4, grid: { display: false }, afterBuildTicks: (scale) => (scale.ticks = ticks(scale, view)), ticks: { color: ink("muted"), autoSkip: false, maxRotation: 0, callback: (rank) => labels.get(rank) } },
        y: { beginAtZero: true, grace: "10%", afterFit: (scale) => (scale.width = AXIS_PIXELS), grid: { color: ink("rule") }, title: { display: true, text: unit, color: ink("muted") }, ticks: { color: ink("muted"), callback: digits } },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          callbacks: {
            title: ([{ dataIndex }]) => points[dataIndex].run.label,
            label: ({ dataIndex }, p = points[dataIndex]) => [p.run.subject.slice(0, 70), `${digits(p.value)} ${unit}`, interval(p) && `99% interval: ${interval(p)}`].filter(Boolean),
          },
        },
      },
    },
    plugins: [marks(view), intervalBars],
  };
  const band = el("div", { className: "band", hidden: true });
  const rankAt = (pixel) => Chart.getChart(canvas).scales.x.getValueForPixel(pixel);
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
  canvas.onpointerup = ({ offsetX }) => {
    const from = start;
    canvas.onpointercancel();
    if (from === null) return;
    if (Math.abs(offsetX - from) < DRAG_PIXELS) onChoose(rankAt(offsetX));
    else onZoom(rankAt(Math.min(from, offsetX)), rankAt(Math.max(from, offsetX)));
  };
  queueMicrotask(() => canvas.isConnected && new Chart(canvas, config));
  return el("div", { className: isMain ? "chart tall" : "chart short" }, canvas, band);
}
