// Builds elements. A string always becomes a text node, so stored text is never markup.

import { icon } from "./icons.js";

export const byId = (id) => document.getElementById(id);

/** `h("p.note", { onclick }, "text", child)`. The properties are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replace an element's children, skipping those that are false, null or empty. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, style = "") =>
  h(`button${style && "."}${style}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

/** Make `parent` a row of buttons of which one is pressed. Returns what presses one. */
export function segments(parent, options, chosen, choose) {
  const press = (value) => {
    for (const item of parent.children) item.ariaPressed = item.value === value;
  };
  const option = ([value, label]) =>
    h("button", { type: "button", value, onclick: () => (press(value), choose(value)) }, label);
  fill(parent, Object.entries(options).map(option));
  press(chosen);
  return press;
}

const shown = new WeakMap();

/**
 * Make `parent`'s children match `items`, rebuilding only those whose data differs. What is left
 * alone keeps its focus and scroll position. A child of class `editing` is never touched.
 */
export function sync(parent, items, keyOf, build) {
  const old = shown.get(parent) ?? new Map();
  const rows = new Map();
  const editing = (row) => row?.element.classList.contains("editing");
  const hadFocus = parent.contains(document.activeElement);
  let refocus = null;
  for (const item of items) {
    const [key, data] = [keyOf(item), JSON.stringify(item)];
    const row = old.get(key);
    const kept = row && (row.data === data || editing(row));
    rows.set(key, kept ? row : { data, element: build(item) });
    if (!kept && row?.element.contains(document.activeElement)) {
      refocus = [key, controls(row.element).indexOf(document.activeElement)];
    }
  }
  for (const [key, row] of old) {
    if (!rows.has(key) && editing(row)) rows.set(key, row);
    else if (rows.get(key) !== row) row.element.remove();
  }
  let next = parent.firstChild;
  for (const { element } of rows.values()) {
    // Moving an element would take the caret out of it.
    while (next && next !== element && next.classList.contains("editing")) next = next.nextSibling;
    if (element === next) next = next.nextSibling;
    else if (!editing({ element })) parent.insertBefore(element, next);
  }
  shown.set(parent, rows);
  if (refocus) controls(rows.get(refocus[0]).element)[refocus[1]]?.focus({ preventScroll: true });
  if (hadFocus && document.activeElement === document.body) {
    parent.closest("[role=tabpanel], .view")?.focus({ preventScroll: true });
  }
}

/** Rebuild `parent`'s content only if `data` differs from last time. */
export function show(parent, data, build) {
  sync(
    parent,
    [data],
    () => "",
    () => h("", build(data)),
  );
}

const controls = (element) => [...element.querySelectorAll("button, input, summary")];

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

/** The program's own message, with its `commands` set as code. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

function ago(time) {
  const minutes = (Date.now() - new Date(time)) / 60_000;
  // Another machine's clock may be a little ahead.
  if (minutes < -1) return moment(time);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const when = (time) => h("time", { dateTime: time, title: moment(time) }, ago(time));

/** When something happened. A day without a time is stored as its midnight in UTC. */
export function occurred(time) {
  if (!/T00:00:00(Z|\+00:00)$/.test(time)) return when(time);
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });
}

setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = ago(time.dateTime);
}, 30_000);
