// asv's graphs were once at index.html, and links to them still name it.
function forward() {
  if (location.href.includes("#")) location.replace(`graphs.html${location.hash}`);
}
addEventListener("hashchange", forward);
forward();
