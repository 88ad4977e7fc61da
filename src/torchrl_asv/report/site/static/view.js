// What every page shares: the chosen machine, and a view that never shows numbers under another name.

import { byId, choose, link, recall, unknown } from "./dom.js";
import { load, setups, usual } from "./suite.js";

addEventListener("popstate", () => location.reload());

// Returns a function that draws the page from data that it loads first. `draw` gets what `gather` gave.
export function viewOf(gather, draw) {
  const view = byId("view");
  let latest = 0;
  return async () => {
    const own = ++latest;
    view.ariaBusy = true;
    try {
      const data = await gather();
      if (own !== latest) return;
      byId("failure").hidden = true;
      view.hidden = false;
      draw(data);
    } catch (error) {
      if (own !== latest) return;
      view.hidden = true;
      showFailure(error.message);
    }
    view.ariaBusy = false;
  };
}

// The navigation takes a machine that the reader has chosen along to the next page.
function carryMachine() {
  const query = recall("setup") ? new URLSearchParams({ setup: recall("setup") }) : "";
  document.querySelectorAll("header a").forEach((a) => (a.search = query));
}

// Returns a function that gives the chosen setup.
export function chooseSetup(onChange) {
  const control = choose(byId("setup"), setups.map((s) => [s.key, s.name]), setups[usual].key, () => {
    carryMachine();
    onChange();
  });
  return () => setups[control.selectedIndex];
}

export const source = (setup) =>
  setup.shipped ? `These results are shipped with torchrl-asv, and were not measured by this site.${setup.cpu ? ` ${setup.cpu}, ${setup.num_cpu} cores.` : ""}` : `Measured by this site on ${setup.name}.`;

// A sentence that leads to the slowdowns of the other machines, which a page leaves out.
export function elsewhere(setup) {
  const others = setups.filter((other) => other !== setup && other.standing);
  const links = others.map((other) => link(`changes.html?${new URLSearchParams({ setup: other.key, show: "standing" })}`, `${other.standing} in ${other.name}`));
  return others.length ? ["Other slowdowns that stand: ", ...links.flatMap((a, i) => [a, i < links.length - 1 ? "; " : "."])] : [];
}

carryMachine();

// A setup's runs, branch by branch and oldest first.
export const runsOf = async (setup) => (await load(setup, "versions")).map((run, index) => ({ ...run, setup, index }));

export function isNamed(run, text) {
  const name = text.trim().toLowerCase();
  const isPull = /^#\d+$/.test(name) && run.pull_request?.endsWith(`/${name.slice(1)}`);
  return isPull || [name, `v${name}`].includes(run.label.toLowerCase()) || (name.length >= 4 && run.commit.startsWith(name));
}

// Returns the run that the address names by a tag, the start of a hash, or a pull request as #N.
// If it names none of these, or several, the page says so.
export function recallRun(key, runs) {
  const text = recall(key);
  const found = text ? runs.filter((run) => isNamed(run, text)) : [];
  const isClear = new Set(found.map((run) => run.commit)).size === 1;
  unknown(key, text && !isClear && `"${text}" ${found.length ? "is the start of several commits" : "is no version that was run on this machine"}`);
  return isClear ? found[0] : undefined;
}
