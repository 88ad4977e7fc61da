// Finds cases by the names that the pages show, and by those that TorchRL's users know.

import * as suite from "./suite.js";

const wordsOf = (text) => text.toLowerCase().split(/[^\p{L}\p{N}_.#/-]+/u).filter(Boolean);
const names = (c) => [suite.fullName(c), suite.title(c), suite.knownAs[suite.family(c)]].join(" ");

// 0 unless the texts hold every word that was typed. Higher the more of those are whole words of a name.
export function relevance(typed, c, ...texts) {
  const wanted = wordsOf(typed);
  const text = [c && names(c), ...texts].join(" ").toLowerCase();
  if (!wanted.every((word) => text.includes(word))) return 0;
  const whole = c && wanted.length ? new Set(wordsOf(names(c))) : new Set();
  return 1 + wanted.filter((word) => whole.has(word)).length;
}
