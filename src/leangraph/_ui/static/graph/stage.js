// Ties the scene, the camera and the canvas to the page's state.

import { byId, fill, iconButton, segments } from "../dom.js";
import { expand } from "../live.js";
import { state, update, watch } from "../state.js";
import { Camera } from "./camera.js";
import { listen } from "./input.js";
import { PULSE_MS, paint } from "./paint.js";
import { Scene } from "./scene.js";

export const scene = new Scene();
export const camera = new Camera();

const canvas = byId("canvas");
const context = canvas.getContext("2d", { alpha: false });
const calm = matchMedia("(prefers-reduced-motion: reduce)");
// Seating more newcomers than this, or than a quarter of the graph, would make bubbles overlap.
const MOST_SEATED = 40;

let requested = false;
let lastFrame = null;
let pulsingUntil = 0;
let moving = false;
let settling;
// Whether the state has a graph that the scene could not take in, for want of a size.
let isBehind = false;
// The viewpoint to take once there is a scene.
let firstViewpoint = null;

function look() {
  const selected = scene.byName.get(state.selected) ?? null;
  const matches = new Set(state.found?.hits.map((hit) => hit.entity.name));
  let bright = state.found && matches;
  if (selected)
    bright = new Set([
      selected.name,
      ...(state.graph.neighbours.get(selected.name) ?? []),
      ...matches,
    ]);
  const hovered = scene.byName.get(state.hovered) ?? null;
  const { theme, hiddenTypes, flagged } = state;
  return { theme, hiddenTypes, flagged, selected, hovered, matches, bright };
}

function draw(time) {
  requested = false;
  const share = calm.matches ? 1 : 1 - Math.exp(-(lastFrame ? time - lastFrame : 16) / 90);
  if ([scene.glide(share), camera.glide(share)].includes(true)) moved();
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  paint(context, scene, camera, { ...look(), hurried: moving }, time);
  if (time < pulsingUntil) redraw();
  lastFrame = requested ? time : null;
}

/** Draw a frame of a movement, and a full one once it has stopped. */
function moved() {
  moving = true;
  clearTimeout(settling);
  settling = setTimeout(() => ((moving = false), redraw()), 160);
  redraw();
}

function redraw() {
  if (!requested) requestAnimationFrame(draw);
  requested = true;
}

function margins() {
  const labels = scene.layout.kind === "radial";
  const longest = scene.nodes.reduce((most, node) => Math.max(most, node.label.length), 0);
  const room = labels ? Math.min(longest * 6.2, camera.width / 5, camera.height / 5) : 0;
  const top = byId("notices").offsetHeight + 56;
  return {
    side: 22 + room,
    top: top + room * 0.85,
    bottom: byId("legend").offsetHeight + 2 + room,
  };
}

function fit() {
  const nodes = scene.nodes.filter((node) => !state.hiddenTypes.has(node.type));
  if (nodes.length) camera.frame(scene.bounds(nodes, true), margins());
  camera.fitted = true;
  redraw();
}

function arrange() {
  const first = !scene.layout;
  scene.arrange(state.layout, camera.width / Math.max(camera.height - 130, 100), state.hiddenTypes);
  fit();
  if (first) lookFrom(firstViewpoint);
}

/** Where the user has moved the camera, or null if it shows the whole graph. */
export function viewpoint() {
  if (!scene.layout) return firstViewpoint;
  const { x, y, scale } = camera.goal ?? camera;
  return camera.fitted ? null : { x, y, scale };
}

export function lookFrom(point) {
  firstViewpoint = scene.layout ? null : point;
  if (!scene.layout) return;
  fit();
  if (point) Object.assign(camera, { goal: point, fitted: false });
  camera.glide(1);
}

/** Zoom in on an entity and its neighbours, bringing in any that are not drawn. */
function focusOn(node) {
  if (node.undrawn > 0) return expand(node.name);
  camera.frame(
    scene.bounds([node, ...node.edges.flatMap((e) => [e.from, e.to])], false),
    margins(),
  );
  camera.fitted = false;
  redraw();
}

function takeGraph() {
  isBehind = !canvas.clientWidth || !camera.width;
  if (isBehind) return;
  const newcomers = scene.take(state.graph);
  const most = Math.max(MOST_SEATED, scene.nodes.length / 4);
  const crowd = newcomers.length > most || newcomers.length === scene.nodes.length;
  if (!scene.layout || crowd || (state.graph.expanded !== null && newcomers.length))
    return arrange();
  scene.add(newcomers);
  if (camera.fitted && newcomers.some((node) => !camera.sees(node.home, 20))) fit();
}

function reveal() {
  const node = scene.byName.get(state.selected);
  if (!node || camera.goal || camera.sees(node.home, 24)) return;
  camera.goal = { ...node.home, scale: camera.scale };
  camera.fitted = false;
}

function pulse() {
  if (calm.matches || !state.touched.length) return;
  const now = performance.now();
  for (const name of state.touched.flatMap((change) => change.entities)) {
    if (scene.byName.has(name)) scene.byName.get(name).pulse = now;
  }
  pulsingUntil = now + PULSE_MS + 50;
}

function resize() {
  // Behind another view the canvas has no size.
  if (!canvas.clientWidth) return;
  [camera.width, camera.height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = Math.round(camera.width * devicePixelRatio);
  canvas.height = Math.round(camera.height * devicePixelRatio);
  if (isBehind) takeGraph();
  if (camera.fitted && scene.layout) {
    fit();
    camera.glide(1);
  }
  // Resizing clears the canvas, which would flash until the next frame.
  draw(performance.now());
}

export function mountStage() {
  const zoom = (factor) => () => (camera.zoom(factor), redraw());
  fill(
    byId("zoom"),
    iconButton("minus", "Zoom out", zoom(1 / 1.4)),
    iconButton("plus", "Zoom in", zoom(1.4)),
    iconButton("fit", "Fit the graph", fit),
  );
  for (const control of byId("zoom").children) control.classList.add("repeats");
  const layouts = { grouped: "By type", radial: "Radial" };
  // Choosing the current layout again tidies it.
  const choose = (layout) => (layout === state.layout ? arrange() : update({ layout }));
  const press = segments(byId("layouts"), layouts, state.layout, choose);
  watch(["layout"], () => (press(state.layout), scene.layout && arrange()));
  watch(["hiddenTypes"], () => scene.layout?.kind === "radial" && arrange());
  listen(canvas, { scene, camera, moved, fit, focusOn });
  new ResizeObserver(resize).observe(canvas);
  watch(["graph"], takeGraph);
  watch(["selected"], reveal);
  watch(["touched"], pulse);
  watch(["graph", "selected", "hovered", "hiddenTypes", "found", "flagged", "theme"], redraw);
}
