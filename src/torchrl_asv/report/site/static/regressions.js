// Runs in asv's own page. Its regression list shows a commit of torchrl even where tensordict moved.

const list = document.getElementById("regressions-display");
new MutationObserver(() => {
  const notes = window.$.asv.main_json.commit_notes ?? {};
  for (const commit of list.querySelectorAll("td > a:not(.noted), td > span:not(.noted)")) {
    commit.classList.add("noted");
    const hash = commit.textContent.split("..").pop();
    if (Object.hasOwn(notes, hash)) commit.after(` (${notes[hash]})`);
  }
}).observe(list, { childList: true, subtree: true });
