// Mouse, touch and keys on the canvas.

import { get } from "../api.js";
import { byId, counted, fill, h } from "../dom.js";
import { dot } from "../panels/parts.js";
import { select, state, update } from "../state.js";

const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });

export function listen(canvas, { scene, camera, moved, fit, focusOn }) {
  const pointers = new Map();
  let press = null;

  function discAt(point, reach) {
    let [best, least] = [null, reach];
    for (const node of scene.nodes) {
      const gap = node.shown ? distance(node.at, point) - node.size : Infinity;
      if (gap < least) [best, least] = [node, gap];
    }
    return best;
  }

  const labelAt = (point) =>
    scene.labels.findLast(({ x, y, w, h, angle }) => {
      const [dx, dy, cos, sin] = [point.x - x, point.y - y, Math.cos(angle), Math.sin(angle)];
      return Math.abs(dx * cos + dy * sin) <= w / 2 && Math.abs(dy * cos - dx * sin) <= h / 2;
    });

  // Labels are drawn over discs, but the middle of a disc always means its own node.
  const nodeAt = (point) => discAt(point, -1) ?? labelAt(point)?.node ?? discAt(point, 7);

  function hover(node) {
    canvas.style.cursor = node ? "pointer" : "";
    if ((node?.name ?? null) === state.hovered) return;
    update({ hovered: node?.name ?? null });
    tooltip(node, camera);
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const point = pointOf(event);
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    const [node, held] = [nodeAt(point), discAt(point, 7)];
    press = pointers.size > 1 ? { moved: true } : { point, node, held, moved: false };
  };

  canvas.onpointermove = (event) => {
    const [point, last] = [pointOf(event), pointers.get(event.pointerId)];
    if (!last) return hover(nodeAt(point));
    press.moved ||= distance(point, press.point) > 4;
    if (!press.moved) return;
    tooltip(null);
    pointers.set(event.pointerId, point);
    const other = [...pointers.values()].find((held) => held !== point);
    if (other) {
      camera.zoom(distance(point, other) / (distance(last, other) || 1), other);
    } else if (press.held) {
      const home = camera.toScene(point);
      Object.assign(press.held, home, { home, angle: null });
    } else {
      camera.pan(point.x - last.x, point.y - last.y);
    }
    moved();
  };

  canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && !press.moved) select(press.node?.name ?? null);
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);

  canvas.ondblclick = (event) => {
    const node = nodeAt(pointOf(event));
    if (node) focusOn(node);
    else fit();
    hover(null);
  };

  const wheel = (event) => {
    event.preventDefault();
    // A pinch on a touchpad arrives as small steps with the control key held.
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    camera.zoom(Math.exp(-Math.max(-300, Math.min(pixels, 300)) / 500), pointOf(event));
    hover(null);
    moved();
  };
  canvas.addEventListener("wheel", wheel, { passive: false });

  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PAN_KEYS) camera.pan(...PAN_KEYS[event.key].map((step) => step * 70));
    else if (event.key in ZOOM_KEYS) camera.zoom(ZOOM_KEYS[event.key]);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
    moved();
  };
}

let lookUp;

function tooltip(node, camera) {
  const element = byId("tooltip");
  clearTimeout(lookUp);
  element.hidden = !node;
  // Emptied, so that a fact erased later does not linger in the page.
  if (!node) return element.replaceChildren();
  const latest = h("p.clamped");
  fill(
    element,
    h("strong", dot(node.type), node.name),
    h(
      "p.faint",
      [node.type, counted(node.facts, "fact"), counted(node.relations, "relation")].join(" · "),
    ),
    latest,
    state.flagged.has(node.name) && h("p.flag", state.flagged.get(node.name).message),
    node.undrawn > 0 && h("p.faint", "Double-click to bring in its neighbours"),
  );
  const [right, low] = [node.at.x > camera.width - 320, node.at.y > camera.height - 180];
  const gap = node.size + 12;
  element.style.left = `${node.at.x + (right ? -gap : gap)}px`;
  element.style.top = `${node.at.y + (low ? -gap : gap + 10)}px`;
  element.style.translate = `${right ? -100 : 0}% ${low ? -100 : 0}%`;
  lookUp = setTimeout(async () => {
    const view = await get("entity", { name: node.name, limit: 1 }).catch(() => null);
    latest.textContent = view?.facts[0]?.text ?? "";
  }, 120);
}
