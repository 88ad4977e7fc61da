// Runs in asv's own page, and adds what that leaves out.

const $ = window.$;

// Calls `mend` once for each element that asv adds.
function onEach(place, selector, mend) {
  const holder = document.getElementById(place);
  const run = () => holder.querySelectorAll(`:is(${selector}):not(.mended)`).forEach((node) => {
    node.classList.add("mended");
    mend(node, $.asv.main_json);
  });
  new MutationObserver(run).observe(holder, { childList: true, subtree: true });
  run();
}

// The regression list shows a commit of torchrl even where tensordict moved.
onEach("regressions-display", "td:not(:first-child) > :is(a, span)", (commit, { commit_notes: notes = {} }) => {
  const hash = commit.textContent.split("..").pop();
  if (Object.hasOwn(notes, hash)) commit.after(` (${notes[hash]})`);
});

// Nor does it name a row's machine, unless its link does because there are several.
onEach("regressions-display", "td:first-child a", (link, { machines }) => {
  const [machine] = $.asv.parse_hash_string(link.hash).params.machine ?? Object.keys(machines);
  if (machine.startsWith("shipped-")) link.after(" (shipped)");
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
