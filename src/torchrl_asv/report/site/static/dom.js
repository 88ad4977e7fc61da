// Builds the page from data. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

export const small = (text) => text && el("small", {}, text);
export const empty = (...text) => el("p", { className: "empty" }, ...text);

export function link(href, text) {
  const isWeb = href && URL.canParse(href, location) && /^https?:$/.test(new URL(href, location).protocol);
  return isWeb ? el("a", { href }, text) : text;
}

// Every control's value is kept in the address, so that a copied link and Back give the same view.
// Typing, and a value that only follows from another, replace the last address.
export function keep(values, replaces = false) {
  const address = new URL(location);
  for (const [key, value] of Object.entries(values)) {
    if (value === null) address.searchParams.delete(key);
    else address.searchParams.set(key, value);
  }
  history[replaces ? "replaceState" : "pushState"](null, "", address);
}

export const recall = (key) => new URL(location).searchParams.get(key);

addEventListener("popstate", () => location.reload());

// `options` are [value, text] pairs.
export function choose(select, options, fallback, onChange) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  // Or a browser would put its own memory of the control over the address's.
  select.autocomplete = "off";
  const wanted = [recall(select.id), `${fallback}`].find((v) => options.some(([value]) => `${value}` === v));
  if (wanted !== undefined) select.value = wanted;
  select.onchange = () => {
    keep({ [select.id]: select.value });
    onChange();
  };
  return select;
}

// Returns a test of whether some texts hold every word that has been typed.
export function searchBox(input, onChange) {
  input.value = recall(input.id) ?? "";
  input.oninput = () => {
    keep({ [input.id]: input.value }, true);
    onChange();
  };
  return (...texts) => {
    const text = texts.join(" ").toLowerCase();
    return input.value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  };
}
