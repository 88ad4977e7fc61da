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

const complaints = new Map();

// Says on the page that a control's value is not known, or with no `text` stops saying so.
export function unknown(key, text) {
  if (text) complaints.set(key, text);
  else complaints.delete(key);
  byId("unknown").textContent = [...complaints.values(), "The page shows something else in its place."].join(". ");
  byId("unknown").hidden = !complaints.size;
}

// `options` are [value, text] pairs. Unless it `recalls`, the caller has read the address itself.
export function choose(select, options, fallback, onChange, recalls = true) {
  // Rebuilding the same options would close a list that the reader has just opened.
  const isSame = options.length === select.length && options.every(([value], i) => select.options[i].value === value);
  if (!isSame) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  // Or a browser would put its own memory of the control over the address's.
  select.autocomplete = "off";
  const asked = recalls ? recall(select.id) : null;
  const wanted = [asked, fallback, options[0]?.[0]].find((v) => options.some(([value]) => value === v));
  if (wanted !== undefined) select.value = wanted;
  if (recalls) unknown(select.id, asked && asked !== wanted && `"${asked}" is no choice for ${select.labels[0].firstChild.data.trim()}`);
  select.onchange = () => {
    keep({ [select.id]: select.value });
    unknown(select.id, null);
    onChange();
  };
  return select;
}

export function searchBox(input, onChange) {
  input.value = recall(input.id) ?? "";
  input.oninput = () => {
    keep({ [input.id]: input.value }, true);
    onChange();
  };
  return input;
}
