// Remembers the scroll, zoom and keyboard focus of each entry in the browser's history.

import { stored } from "./api.js";
import { byId } from "./dom.js";
import { lookFrom, viewpoint } from "./graph/stage.js";
import { state } from "./state.js";

const SCROLLING = "main, #list, [role=tabpanel]";
const FOCUSABLE = "a, button, input, select, summary, textarea, [tabindex]";
const PATIENCE_MS = 10_000;

let entry = null;
// The place that is being returned to, while its content loads.
let awaited = null;

const storedPlace = (place) => stored(`place ${entry}`, place, "sessionStorage");

/** The focused control, as the selector of what holds it and its position there. */
function focused() {
  const element = document.activeElement;
  if (!element.closest("main")) return null;
  const card = element.closest("[data-id]");
  const outer = `#${CSS.escape((card ?? element).closest("[id]").id)}`;
  const holder = card ? `${outer} [data-id="${CSS.escape(card.dataset.id)}"]` : outer;
  return [holder, controlsOf(holder).indexOf(element)];
}

function controlsOf(selector) {
  const holder = document.querySelector(selector);
  return holder ? [holder, ...holder.querySelectorAll(FOCUSABLE)] : [];
}

function remember() {
  if (entry === null || awaited) return;
  const scrolls = [...document.querySelectorAll(SCROLLING)]
    .filter((element) => element.checkVisibility())
    .map((element) => [element.id, element.scrollTop]);
  storedPlace(JSON.stringify({ scrolls, focus: focused(), camera: viewpoint() }));
}

/** Go as near to a place as the page allows yet, and say whether that is all the way. */
function approach({ scrolls, focus }) {
  const control = focus && controlsOf(focus[0])[focus[1]];
  control?.focus({ preventScroll: true });
  for (const [id, top] of scrolls) byId(id).scrollTop = top;
  return (
    state.stats &&
    !byId(`${state.view}-view`).querySelector("[aria-busy=true]") &&
    (!focus || control === document.activeElement) &&
    scrolls.every(([id, top]) => Math.abs(byId(id).scrollTop - top) < 1)
  );
}

/** Name the history's current entry, if it is new. */
export function enter() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  [entry, awaited] = [history.state, null];
}

/** Call `show` to bring the page to the history's current entry, then return to its place. */
export function returnTo(show) {
  remember();
  enter();
  show();
  const place = JSON.parse(storedPlace());
  if (!place) return;
  awaited = place;
  lookFrom(place.camera);
  const deadline = performance.now() + PATIENCE_MS;
  const step = () => {
    if (awaited !== place) return;
    if (approach(place) || performance.now() > deadline) awaited = null;
    else requestAnimationFrame(step);
  };
  step();
}

export function followPlace() {
  history.scrollRestoration = "manual";
  // These come before whatever the user's action changes.
  for (const type of ["pointerdown", "keydown", "wheel"]) {
    const act = () => ((awaited = null), type !== "wheel" && remember());
    addEventListener(type, act, { capture: true, passive: true });
  }
  addEventListener("pagehide", remember);
}
