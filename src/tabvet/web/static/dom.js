// Making elements. Text only ever becomes text nodes, so no cell can be taken for markup.

/** `h("button.primary", {onclick, "aria-label": "Undo"}, ...children)`. Absent parts are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  for (const [name, given] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element[name] = given;
    else if (given == null) continue;
    else if (typeof given === "boolean" && !name.startsWith("aria-"))
      element.toggleAttribute(name, given);
    else element.setAttribute(name, given);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const ICONS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  down: "M12 5v14M6.5 13.5L12 19l5.5-5.5",
  download: "M12 4v11M7.5 11l4.5 4.5L16.5 11M5 20h14",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  pin: "M12 21s-6.5-6-6.5-11a6.5 6.5 0 0 1 13 0c0 5-6.5 11-6.5 11zM12 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  rescan: "M19.5 12a7.5 7.5 0 1 1-2.4-5.5L19.5 9M19.5 4v5h-5",
  filter: "M4 6h16M7 12h10M10 18h4",
  search: "M11 5a6 6 0 1 0 0 12 6 6 0 0 0 0-12zM15.5 15.5L20 20",
  shield: "M12 3l7.5 3v5.5c0 4.5-3 8-7.5 9.5-4.5-1.5-7.5-5-7.5-9.5V6z",
  table: "M4 5h16v14H4zM4 10h16M10 5v14",
  trend: "M4 17l5-6 4 3 7-8",
  undo: "M9 5L4.5 9.5 9 14M5 9.5h9a5 5 0 0 1 0 10h-3",
  up: "M12 19V5M6.5 10.5L12 5l5.5 5.5",
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
  warning: "M12 4l9 16H3zM12 10v4.5M12 17.2v.1",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export const iconButton = (name, label, onclick, attributes) =>
  h("button.quiet", { onclick, title: label, "aria-label": label, ...attributes }, icon(name));

export const grouped = (number) => number.toLocaleString("en");
export const counted = (count, noun, plural = `${noun}s`) =>
  `${grouped(count)} ${count === 1 ? noun : plural}`;
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A cell's text, with outer or doubled spaces, and characters that draw nothing, made visible. */
export function value(text, absent = "missing") {
  if (!text) return h("span.absent", null, text === "" ? "empty" : absent);
  const parts = text.split(/(^\s+|\s+$|\s{2,}|[\p{Cc}\p{Cf}\u00a0])/u);
  const sign = (character) => (character === "\n" ? "↵" : /\s/.test(character) ? "·" : "¤");
  return h(
    "bdi",
    null,
    parts.map((part, at) => (at % 2 ? h("span.unseen", null, [...part].map(sign).join("")) : part)),
  );
}

/** A value, and what a fix or a version makes of it. */
export function change(before, after) {
  const [old, fresh] = [value(before), value(after || null)];
  if (before && after)
    [
      [old, before, after],
      [fresh, after, before],
    ].forEach((side) => stress(...side));
  return h(
    "span.change",
    null,
    h("del", null, old),
    h("span.becomes", null, h("span.muted", null, "→"), h("ins", null, fresh)),
  );
}

/** In a long value, a wrong letter is hard to spot, so what differs from `other` is set in bold. */
function stress(element, text, other) {
  if (element.childNodes.length !== 1 || text.length < 6) return;
  const [own, theirs] = [[...text], [...other]];
  const head = own.findIndex((letter, at) => letter !== theirs[at]);
  const tail = own.findLastIndex(
    (letter, at) => letter !== theirs[at + theirs.length - own.length],
  );
  const differs = (at) =>
    own.length === theirs.length ? own[at] !== theirs[at] : head >= 0 && at >= head && at <= tail;
  if (own.filter((_, at) => differs(at)).length > own.length / 2) return;
  fill(
    element,
    own.map((letter, at) => (differs(at) ? h("b", null, letter) : letter)),
  ).normalize();
}

/** What stands in for content that is not there. */
export const notice = (symbol, title, text, ...more) =>
  h(
    ".notice",
    null,
    h(".emblem", null, icon(symbol)),
    h("h2", null, title),
    text && h("p.muted", null, text),
    more,
  );

/** A labelled bar. Its `update` takes the server's progress. */
export function waiting(label) {
  const [bar, detail] = [
    h("progress", { "aria-label": label }),
    h("p.muted.small", null, "\u00a0"),
  ];
  const element = h(".notice.waiting", null, h("h2", null, label), bar, detail);
  element.update = ({ stage, done, total }) => {
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
    if (stage === "scanning") fill(detail, `Looking at column ${done + 1} of ${total}`);
    else if (stage) fill(detail, "Reading the rows");
  };
  return element;
}
