// Runs in asv's own page, and adds what that leaves out.

import { el, small } from "./dom.js";
import { unpack } from "./unpack.js";

const $ = window.$;

$.ajaxTransport("json", ({ url }) => url.startsWith("graphs/") && {
  send: (_, done) => unpack(url.replace(/\.json(?=\?|$)/, ".json.gz")).then((json) => done(200, "success", { json }), () => done(404, "error")),
  abort() {},
});

// Calls `fix` once for each element that asv adds.
function onEach(place, selector, fix) {
  const holder = document.getElementById(place);
  const run = () => holder.querySelectorAll(`:is(${selector}):not(.seen)`).forEach((node) => {
    node.classList.add("seen");
    fix(node, $.asv?.main_json);
  });
  new MutationObserver(run).observe(holder, { childList: true, subtree: true });
  run();
}

// The regression list shows one machine, as every page does.
const asked = new URL(location).searchParams.get("setup");
const chosen = ({ setups }) => setups.find((setup) => setup.key === asked) ?? setups[0];
if (asked) document.querySelectorAll("header a").forEach((a) => (a.search = location.search));

onEach("regressions-display", ".feed-div", (feed, index) => {
  const onchange = ({ target }) => (location.search = new URLSearchParams({ setup: target.value }));
  const select = el("select", { id: "setup", autocomplete: "off", onchange }, index.setups.map(({ key, name }) => new Option(name, key, false, key === chosen(index).key)));
  const isLacking = asked && asked !== chosen(index).key;
  feed.before(el("label", { className: "machine" }, "Machine ", select, isLacking && ` ("${asked}" has no graphs here.)`));
  // Grouped, it would show ratios and "best" values of its own.
  feed.nextSibling.remove();
});
if (/[?&]grouped=/.test(location.hash)) location.replace(location.hash.replace(/([?&])grouped=[^&]*&?/, "$1"));

onEach("regressions-display", "thead tr", ({ cells }) => {
  cells[5].firstChild.data = "After";
  cells[6].before(el("th", {}, "Project"), el("th", {}, "Since"));
});

// asv's row knows only two values and a commit of torchrl. This adds the rest of the finding.
onEach("regressions-display", "tbody tr", (row, index) => {
  const [link, factor] = [row.querySelector("a"), parseFloat(row.cells[3].textContent)];
  const { params } = $.asv.parse_hash_string(link.hash);
  const isOf = (own) => ["machine", "stack"].every((key) => !params[key] || params[key][0] === own[key]);
  row.hidden = !isOf(chosen(index));
  const notes = index.notes[`${link.textContent} ${params.commits[0].split("-").pop().slice(0, 8)}`] ?? [];
  const [note] = notes.filter(isOf).sort((a, b) => Math.abs(a.ratio - factor) - Math.abs(b.ratio - factor));
  row.cells[6].before(el("td", {}, note?.project, small(note?.move)), el("td", {}, note?.since, small(note?.remark)));
});

// asv's buttons are links with no address, which a keyboard can't reach.
onEach("main", "a:not([href]), th[data-sort]", (button) => {
  button.tabIndex = 0;
  button.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    button.click();
  });
});

onEach("summarygrid-display", ".benchmark-container", (link, { thumbnails }) => {
  link.append(Object.assign(document.createElement("small"), { textContent: thumbnails[link.getAttribute("href").slice(1)] }));
});

// The releases' names cover each other, so that v0.13.1 reads as v0.1. The newest ones stay.
new MutationObserver(() => {
  let edge = Infinity;
  for (const label of [...document.querySelectorAll("#main-graph > div[style*='-2ex']")].sort((a, b) => parseFloat(b.style.left) - parseFloat(a.style.left))) {
    const { left, right } = label.getBoundingClientRect();
    label.style.visibility = right > edge ? "hidden" : "";
    if (right <= edge) edge = left;
  }
}).observe(document.getElementById("main-graph"), { childList: true });

// asv labels an axis "microseconds" whatever they are per, and writes 1,200 as 1.20e+3.
$.plot.plugins.unshift({
  init: (plot) => plot.hooks.processOptions.push((_, { xaxes: [x], yaxes: [y], legend }) => {
    const { benchmarks } = $.asv.main_json;
    const benchmark = benchmarks[$.asv.parse_hash_string(location.hash).location[0]];
    if (plot.getPlaceholder().attr("id") !== "main-graph" || !benchmark) return;
    if (y.axisLabel && benchmark.per && benchmark.series !== "overhead") y.axisLabel += ` per ${benchmark.per}`;
    if (benchmark.series === "overhead" && y.axisLabel) y.axisLabel = "× the raw simulator's time";
    if (x.axisLabel === "commits") x.axisLabel = "commits, oldest first";
    const stock = y.tickFormatter;
    if (stock && !y.transform) y.tickFormatter = (value, axis) => Number(stock(value, axis)).toLocaleString("en");
    legend.labelFormatter = (label, { data }) => (data.some(([, value]) => Number.isFinite(value)) ? label : null);
    // Its plugin would draw the label off centre, and on a small graph off the canvas.
    const label = Object.assign(document.createElement("div"), { className: "axis-label", textContent: y.axisLabel });
    y.axisLabel = " ";
    plot.hooks.draw.unshift((__, context) => {
      context.fillStyle = "#333";
      plot.getPlaceholder().append(label);
    });
  }),
});
