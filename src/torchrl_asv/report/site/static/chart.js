// Line charts with intervals. A point that was not measured is a gap.

import { el } from "./dom.js";
import { digits, interval } from "./suite.js";

const COLOURS = 8;
const LOG_SPAN = 8;
const LABEL_PIXELS = 22;
const RATIO_TICKS = [0.1, 0.2, 0.3, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3, 5, 10, 20];
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const intervalBars = {
  id: "intervalBars",
  beforeDatasetDraw({ ctx, scales: { y }, data }, { index, meta }) {
    ctx.save();
    ctx.strokeStyle = meta.dataset.options.borderColor;
    ctx.globalAlpha = 0.55;
    ctx.beginPath();
    data.datasets[index].points.forEach((point, i) => {
      if (!point || point.low === null || point.high === null) return;
      const { x } = meta.data[i];
      const [top, bottom] = [point.high, point.low].map((value) => y.getPixelForValue(value));
      for (const [x1, y1, x2, y2] of [[x, top, x, bottom], [x - 3, top, x + 3, top], [x - 3, bottom, x + 3, bottom]]) {
        ctx.moveTo(x1, y1);
        ctx.lineTo(x2, y2);
      }
    });
    ctx.stroke();
    ctx.restore();
  },
};

// `lines` are {label, isDashed, hue, points}, and a point is null or {value, low, high, href, isUnpaired}.
// An unpaired time is a cross, and no line joins times of two kinds.
export function lineChart({ title, labels, lines, xTitle, unit, mayBeLog, isRatio }) {
  const points = lines.flatMap((line) => line.points.filter(Boolean));
  const values = points.map((point) => point.value);
  const isLog = isRatio || mayBeLog && Math.max(...values) > LOG_SPAN * Math.min(...values);
  const canvas = el("canvas", { role: "img", tabIndex: 0, ariaLabel: `${title}: ${unit} by ${xTitle ?? "version"}. The arrows choose a point, and Enter opens it.` });
  const frame = el("div", { className: lines.length > 1 ? "chart tall" : "chart" }, canvas);
  const pointOf = ({ datasetIndex, index, dataIndex }) => lines[datasetIndex].points[index ?? dataIndex];
  const ink = (name) => () => colour(name);
  const axis = (text) => ({
    title: { display: Boolean(text), text, color: ink("muted") },
    grid: { color: ink("rule") },
    ticks: { color: ink("muted") },
  });
  const y = { ...axis(isLog ? `${unit} (log scale)` : unit), type: isLog ? "logarithmic" : "linear", beginAtZero: !isLog };
  y.ticks.callback = (value) => (!isLog || /^[125]\.00/.test(value.toExponential(2)) ? digits(value) : null);
  y.suggestedMax = Math.max(...points.map(({ value, high }) => high ?? value));
  if (isLog) y.suggestedMin = Math.min(...points.map(({ value, low }) => low || value)) / 1.1;
  if (isRatio) {
    Object.assign(y, { min: Math.min(...values) / 1.1, max: Math.max(...values) * 1.1 });
    y.afterBuildTicks = (scale) => (scale.ticks = RATIO_TICKS.filter((value) => scale.min <= value && value <= scale.max).map((value) => ({ value })));
    y.ticks.callback = digits;
  }
  const x = { ...axis(xTitle), offset: true, grid: { display: false } };
  // Chart.js would thin the labels out from the first, and drop the newest version's.
  x.ticks.autoSkip = false;
  x.ticks.callback = function (index) {
    const every = Math.ceil((labels.length * LABEL_PIXELS) / Math.max(1, this.chart.width - 80));
    return (labels.length - 1 - index) % every ? null : labels[index];
  };
  const config = {
    type: "line",
    data: {
      labels,
      datasets: lines.map(({ label, points, isDashed, hue }) => ({
        label,
        points,
        data: points.map((point) => point?.value ?? null),
        borderColor: ink(`line-${(hue ?? 0) % COLOURS}`),
        backgroundColor: isDashed ? "transparent" : ink(`line-${(hue ?? 0) % COLOURS}`),
        borderDash: isDashed ? [5, 4] : [],
        borderWidth: 2,
        pointHitRadius: 10,
        pointStyle: points.map((point) => (point?.isUnpaired ? "crossRot" : "circle")),
        pointRadius: points.map((point) => (point?.isUnpaired ? 5 : isRatio ? 2 : 3)),
        segment: { borderColor: ({ p0DataIndex: a, p1DataIndex: b }) => (points[a]?.kind === points[b]?.kind ? undefined : "transparent") },
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      spanGaps: false,
      interaction: { mode: "nearest" },
      scales: { x, y },
      plugins: {
        legend: { display: lines.length > 1, position: "bottom", labels: { color: ink("text"), boxHeight: 0, boxWidth: 22 } },
        tooltip: {
          displayColors: false,
          callbacks: {
            label(item) {
              const point = pointOf(item);
              const range = interval(point) && `99% interval: ${interval(point)}`;
              return [lines.length > 1 && item.dataset.label, `${digits(point.value)} ${unit}`, range, point.isUnpaired && "It was timed alone"].filter(Boolean);
            },
          },
        },
      },
      onHover: (_, [item]) => (canvas.style.cursor = item ? "pointer" : ""),
      onClick: (_, [item]) => item && location.assign(pointOf(item).href),
    },
    plugins: isRatio ? [] : [intervalBars],
  };
  const stops = lines.flatMap((line, datasetIndex) => line.points.flatMap((point, index) => (point ? { datasetIndex, index } : [])));
  let at = -1;
  canvas.onkeydown = (event) => {
    if (event.key === "Enter" && at >= 0) location.assign(pointOf(stops[at]).href);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    at = Math.max(0, Math.min(stops.length - 1, at + step));
    Chart.getChart(canvas).tooltip.setActiveElements([stops[at]], {});
    Chart.getChart(canvas).update();
  };
  // Once the caller has put the frame in the page, so that it has a size.
  queueMicrotask(() => canvas.isConnected && new Chart(canvas, config));
  return frame;
}

export function replaceCharts(container, ...content) {
  container.querySelectorAll("canvas").forEach((canvas) => Chart.getChart(canvas)?.destroy());
  container.replaceChildren(...content);
}

matchMedia("(prefers-color-scheme: dark)").onchange = () => Object.values(Chart.instances).forEach((c) => c.update());
