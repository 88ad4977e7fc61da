// Draws a flame graph into each figure of the page: of one version, or of the change between two.

(() => {
  const GREY = [222, 225, 229], RED = [255, 110, 95], BLUE = [95, 165, 255];
  const FOUND = "rgb(230, 130, 255)";

  const isAlone = Boolean(document.querySelector("figure[data-alone]"));

  // Gives each node its time with that of what it calls, and returns all nodes.
  function addUp(node) {
    const below = node.children.flatMap(addUp);
    node.total = node.own.map((own, side) => node.children.reduce((sum, child) => sum + child.total[side], own));
    return [node, ...below];
  }

  function times([base, head]) {
    const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
    const [scale, unit] = units.find(([size]) => Math.max(base, head) >= size) ?? units.at(-1);
    const digits = Math.max(base, head) / scale >= 10 ? 0 : 1;
    return `${(isAlone ? [head] : [base, head]).map((time) => (time / scale).toFixed(digits)).join(" to ")} ${unit}`;
  }

  const change = (node) => (node.name === "(waiting)" ? 0 : node.own[1] - (isAlone ? 0 : node.own[0]));

  function show(figure) {
    const lanes = JSON.parse(figure.querySelector("script").textContent);
    const [search, lane, side, reset, output, graph] = ["input", "[name=lane]", "[name=side]", "button", "output", ".graph"].map((selector) => figure.querySelector(selector) ?? { value: 1 });
    // One scale for all lanes, or the noise of a lane that has not changed would glow.
    const largest = Object.values(lanes).flatMap(addUp).reduce((most, node) => Math.max(most, Math.abs(change(node))), 1e-30);
    const matches = (node) => search.value.trim() && `${node.name} ${node.place ?? ""}`.toLowerCase().includes(search.value.trim().toLowerCase());
    const describe = (node) => `${node.name}${node.place ? `, ${node.place}` : ""}: ${times(node.total)} per ${figure.dataset.per}, of which its own ${times(node.own)}`;
    const sized = (node) => ({ name: node.name, node, value: node.total[side.value], children: node.children.filter((child) => child.total[side.value] > 0).map(sized) });
    const found = (node) => (matches(node) ? [node] : node.children.flatMap(found));
    let chart;

    function colour({ data: { node } }) {
      if (matches(node)) return FOUND;
      const [far, share] = [change(node) > 0 ? RED : BLUE, Math.abs(change(node)) / largest];
      return `rgb(${GREY.map((grey, i) => Math.round(grey + share * (far[i] - grey))).join(", ")})`;
    }

    function summarize() {
      const nodes = found(lanes[lane.value]);
      const total = [0, 1].map((i) => nodes.reduce((sum, node) => sum + node.total[i], 0));
      const result = nodes.length ? `Under the matches: ${times(total)} per ${figure.dataset.per}` : "No function matches.";
      output.textContent = search.value.trim() ? result : `Point at a bar for its times${isAlone ? "" : ", base to head"}.`;
    }

    function draw() {
      graph.replaceChildren();
      chart = flamegraph().width(graph.clientWidth).inverted(true).selfValue(false).sort(true).transitionDuration(0)
        .setColorMapper(colour)
        .setLabelHandler(({ data }) => describe(data.node))
        .setDetailsHandler((text) => (text ? (output.textContent = text) : summarize()))
        .setSearchHandler(summarize)
        .setSearchMatch(({ data }) => matches(data.node));
      d3.select(graph).datum(sized(lanes[lane.value])).call(chart);
      summarize();
    }

    lane.append(...Object.keys(lanes).map((name) => new Option(name, name, false, name === figure.dataset.lane)));
    lane.onchange = side.onchange = draw;
    search.oninput = () => chart.search(search.value);
    reset.onclick = () => chart.resetZoom();
    let width;
    new ResizeObserver(() => {
      if (width !== (width = graph.clientWidth)) requestAnimationFrame(draw);
    }).observe(graph);
  }

  document.querySelectorAll("figure").forEach(show);
})();
