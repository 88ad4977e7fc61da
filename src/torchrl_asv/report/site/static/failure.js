// Says so on the page when a script or its data fails. It is no module, so that it runs from a file too.
function showFailure(cause) {
  const line = document.getElementById("failure");
  if (!line) return addEventListener("DOMContentLoaded", () => showFailure(cause));
  line.textContent = location.protocol === "file:"
    ? "A browser won't load the charts and tables from a file. Run `asv preview`, and open the address that it prints."
    : `This page is incomplete: ${cause}. Reload it. If that does not help, run \`asv publish\` again.`;
  line.hidden = false;
}
addEventListener("error", ({ error, target }) => showFailure(error?.message ?? `${target.src ?? "a file"} did not load`), true);
addEventListener("unhandledrejection", ({ reason }) => showFailure(reason.message));
