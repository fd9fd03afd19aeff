// Text on the canvas. It keeps one size at any zoom, and a label with no room is left out.

import { clipped } from "../names.js";

const FAMILY = 'Inter, system-ui, -apple-system, "Segoe UI", sans-serif';
const FONTS = {
  node: `500 11.5px ${FAMILY}`,
  strong: `600 12.5px ${FAMILY}`,
  edge: `500 10px ${FAMILY}`,
  title: `600 11px ${FAMILY}`,
};
const MOST_LABELS = 140;
const LABELS_WHILE_MOVING = 40;
// Below this scale, labels are wider than the cells of the layout.
const FAR = 0.55;
const MOST_EDGE_LABELS = 24;

const widths = new Map();

function width(context, font, text) {
  const key = font + text;
  if (!widths.has(key)) {
    context.font = FONTS[font];
    widths.set(key, context.measureText(text).width);
  }
  return widths.get(key);
}

/** The boxes that are taken. `claim` takes one if it is free. */
class Room {
  #boxes = [];

  claim(x, y, w, h, force = false) {
    const clash = (b) => Math.abs(b.x - x) * 2 < b.w + w && Math.abs(b.y - y) * 2 < b.h + h;
    if (!force && this.#boxes.some(clash)) return false;
    this.#boxes.push({ x, y, w, h });
    return true;
  }
}

export function paintLabels(frame) {
  const { context, camera, look, nodes, scene } = frame;
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  const room = new Room();
  scene.labels = [];
  const leading = new Set([look.selected, look.hovered].filter((node) => node?.shown));
  const near = new Set(frame.lit.map((edge) => edge.far));
  for (const node of nodes) if (look.bright && !node.dim) near.add(node);
  const taken = [];
  const label = (node) =>
    node.angle === null
      ? beside(frame, room, node, leading.has(node))
      : outwards(frame, taken, node, leading.has(node));

  let budget = frame.sketch ? LABELS_WHILE_MOVING : MOST_LABELS;
  const labelAll = (some) => {
    for (const node of some) if (budget > 0 && label(node)) budget -= 1;
  };
  for (const group of frame.groups) {
    (scene.layout.kind === "grouped" ? bubbleTitle : arcTitle)(frame, room, group);
  }
  // From close by, no label covers a node that matters as much. From afar, none would have room.
  const spare = (some) => {
    for (const { at, size } of some) room.claim(at.x, at.y, 2 * size, 2 * size, true);
  };
  const close = camera.scale >= FAR;
  spare([...leading, ...(close ? near : [])]);
  labelAll(leading);
  labelAll([...near].filter((node) => !leading.has(node)));
  if (close) spare(nodes);
  if (frame.lit.length <= MOST_EDGE_LABELS)
    for (const edge of frame.lit) alongEdge(frame, room, edge);
  const rest = nodes.filter(
    (node) => !leading.has(node) && !near.has(node) && camera.sees(node, -60),
  );
  const hubsOnly = camera.scale < FAR && scene.layout.kind === "grouped";
  labelAll(hubsOnly ? rest.slice(0, 12 + 160 * camera.scale ** 2) : rest);
}

function write({ context, ink }, node, strong, x, y) {
  context.font = FONTS[strong ? "strong" : "node"];
  context.globalAlpha = node.dim ? 0.82 : 1;
  context.fillStyle = node.dim ? ink.soft : ink.text;
  context.fillText(node.label, x, y);
}

function beside(frame, room, node, strong) {
  const { context, camera, look } = frame;
  if (!camera.sees(node, -60)) return false;
  const w = width(context, strong ? "strong" : "node", node.label);
  // While its node is in sight, a label moves aside rather than lose an end to the canvas's edge.
  const inside = Math.max(w / 2 + 4, Math.min(node.at.x, camera.width - w / 2 - 4));
  const [x, y] = [camera.sees(node) ? inside : node.at.x, node.at.y];
  const drop = node.size + (node === look.selected ? 16 : 11);
  const far = camera.scale < FAR;
  const fits = (row) => room.claim(x, row, w + (far ? 12 : 6), far ? 19 : 14);
  const rows = [y + drop, y - drop + 1];
  // Pointing at a label must not move it from under the pointer.
  const isHeld = node === look.hovered && node.labelRow !== undefined;
  const row = isHeld ? rows[node.labelRow] : (rows.find(fits) ?? (strong ? rows[0] : undefined));
  if (strong) room.claim(x, row, w + 6, 16, true);
  if (row === undefined) return false;
  node.labelRow = rows.indexOf(row);
  frame.scene.labels.push({ node, x, y: row, w, h: 16, angle: 0 });
  // A plate in the paper's colour keeps the edges and nodes behind from spoiling the letters.
  if (far || (look.bright && !node.dim)) {
    Object.assign(context, { globalAlpha: far ? 0.86 : 0.4, fillStyle: frame.ink.paper });
    context.beginPath();
    context.roundRect(x - w / 2 - 4, row - 8, w + 8, 16, 5);
    context.fill();
  }
  write(frame, node, strong, x, row);
  return true;
}

function outwards(frame, taken, node, strong) {
  const { context, camera, scene } = frame;
  const least = 12.5 / (scene.layout.radius * camera.scale);
  const close = (angle) =>
    Math.abs(Math.PI - Math.abs(Math.PI - Math.abs(angle - node.angle))) < least;
  if (!strong && taken.some(close)) return false;
  const w = width(context, strong ? "strong" : "node", node.label);
  const gap = node.size + (strong ? 10 : 7);
  const out = (length) => ({
    x: node.at.x + length * Math.cos(node.angle),
    y: node.at.y + length * Math.sin(node.angle),
  });
  // The edge of the canvas could cut off the very part that tells a name from the next.
  const end = out(gap + w);
  if (!strong && (end.x < 0 || end.x > camera.width || end.y < 0 || end.y > camera.height))
    return false;
  taken.push(node.angle);
  scene.labels.push({ node, ...out(gap + w / 2), w: w + 6, h: 13, angle: node.angle });
  const side = Math.cos(node.angle) < 0 ? -1 : 1;
  context.save();
  context.translate(node.at.x, node.at.y);
  context.rotate(node.angle + (side < 0 ? Math.PI : 0));
  context.textAlign = side < 0 ? "right" : "left";
  write(frame, node, strong, side * gap, 0);
  context.restore();
  return true;
}

function pill({ context, ink }, text, font, { x, y }, w, h, hue) {
  context.beginPath();
  context.roundRect(x - w / 2, y - h / 2, w, h, h / 2);
  Object.assign(context, { globalAlpha: 1, fillStyle: ink.paper, lineWidth: 1 });
  context.fill();
  context.fillStyle = context.strokeStyle = hue === null ? ink.soft : ink.fill(hue);
  context.globalAlpha = font === "title" ? 0.15 : 0.06;
  context.fill();
  context.globalAlpha = 0.42;
  context.stroke();
  Object.assign(context, { globalAlpha: 1, font: FONTS[font] });
  context.fillStyle = hue === null ? ink.soft : ink.ink(hue);
  context.fillText(text, x, y + 0.5);
}

/** Draw a group's title at the first of the places, for its width, that has room. */
function title(frame, room, group, places) {
  const text = `${clipped(group.title || "no type")}  ${frame.counts.get(group)}`;
  const w = width(frame.context, "title", text) + 18;
  const at = places(w).find(({ x, y }) => room.claim(x, y, w + 2, 22));
  if (at) pill(frame, text, "title", at, w, 20, group.hue);
}

function bubbleTitle(frame, room, group) {
  const { x, y } = frame.camera.toScreen(group);
  const r = group.r * frame.camera.scale;
  const around = (w) =>
    [-r, r].flatMap((dy) => [0, -w / 3, w / 3].map((dx) => ({ x: x + dx, y: y + dy })));
  title(frame, room, group, around);
}

function arcTitle(frame, room, group) {
  const { centre, scene, camera } = frame;
  const angle = (group.start + group.end) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  title(frame, room, group, (w) => {
    const r = scene.layout.radius * camera.scale - 38 - (Math.abs(cos) * (w - 20)) / 2;
    return r > 0 ? [{ x: centre.x + r * cos, y: centre.y + r * sin }] : [];
  });
}

function alongEdge(frame, room, { from, to, via, type, far }) {
  if (from === to) return;
  const text = clipped(type);
  const w = width(frame.context, "edge", text) + 12;
  for (const t of [0.5, 0.62, 0.38, 0.72, 0.28]) {
    const along = (axis) =>
      (1 - t) ** 2 * from.at[axis] + 2 * t * (1 - t) * via[axis] + t ** 2 * to.at[axis];
    const at = { x: along("x"), y: along("y") };
    if (!room.claim(at.x, at.y, w + 4, 19)) continue;
    frame.scene.labels.push({ node: far, ...at, w, h: 17, angle: 0 });
    return pill(frame, text, "edge", at, w, 17, far.hue);
  }
}
