// Draws one frame: groups, edges, nodes, then labels.

import { inks } from "../colours.js";
import { paintLabels } from "./labels.js";

const TURN = 2 * Math.PI;
export const PULSE_MS = 2400;
// Past this many, edges become hairlines and nodes lose their trim, which costs far less.
const DENSE = 500;
const EDGES_WHILE_MOVING = 300;

/** `look` says what stands out: see `look` in stage.js. */
export function paint(context, scene, camera, look, time) {
  const frame = { context, scene, camera, look, time, ink: inks(look.theme) };
  context.globalAlpha = 1;
  context.fillStyle = frame.ink.paper;
  context.fillRect(0, 0, camera.width + 1, camera.height + 1);
  if (!scene.layout) return;
  const counts = new Map();
  const onRing = scene.layout.kind === "radial";
  const largest = scene.layout.largest(camera.scale);
  const zoom = Math.min(camera.scale ** 0.7, 1.4);
  for (const node of scene.nodes) {
    node.at = camera.toScreen(node);
    node.size = Math.max(1.6, Math.min(node.r * zoom, largest));
    node.shown = !look.hiddenTypes.has(node.type);
    node.dim = look.bright !== null && !look.bright.has(node.name) && node !== look.hovered;
    if (node.shown) counts.set(node.group, (counts.get(node.group) ?? 0) + 1);
  }
  frame.groups = scene.layout.groups.filter((group) => counts.has(group));
  frame.counts = counts;
  // While a large graph moves, a sample stands for its edges and labels.
  frame.sketch = look.hurried && Math.max(scene.nodes.length, scene.edges.length) > DENSE;
  frame.nodes = scene.nodes.filter((node) => node.shown && camera.sees(node, -160));
  frame.centre = camera.toScreen({ x: 0, y: 0 });
  (onRing ? paintArcs : paintBubbles)(frame);
  frame.lit = paintEdges(frame);
  paintNodes(frame);
  paintFlags(frame);
  paintLabels(frame);
}

function disc(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, TURN);
}

function paintBubbles({ context, camera, groups, ink }) {
  context.lineWidth = 1;
  for (const group of groups) {
    context.fillStyle = context.strokeStyle = group.hue === null ? ink.soft : ink.fill(group.hue);
    disc(context, camera.toScreen(group), group.r * camera.scale);
    context.globalAlpha = 0.08;
    context.fill();
    context.globalAlpha = 0.32;
    context.stroke();
  }
}

const arcRadius = ({ scene, camera }) => scene.layout.radius * camera.scale - 17;

function paintArcs(frame) {
  const { context, centre, groups, ink } = frame;
  context.lineWidth = 3;
  context.globalAlpha = 0.6;
  for (const group of groups) {
    context.strokeStyle = group.hue === null ? ink.soft : ink.fill(group.hue);
    context.beginPath();
    context.arc(centre.x, centre.y, Math.max(arcRadius(frame), 1), group.start, group.end);
    context.stroke();
  }
}

/** The control point of an edge's curve. Parallel edges bend by different amounts. */
function bend({ scene, centre }, { from, to, lane }) {
  const [a, b] = [from.at, to.at];
  const [x, y, dx, dy] = [(a.x + b.x) / 2, (a.y + b.y) / 2, b.x - a.x, b.y - a.y];
  if (scene.layout.kind === "grouped") return { x: x + dy * 0.13 * lane, y: y - dx * 0.13 * lane };
  const spread = Math.hypot(dx, dy) / (Math.hypot(a.x - centre.x, a.y - centre.y) || 1);
  const pull = Math.min(0.9, 0.2 + 0.5 * spread + 0.08 * lane);
  return { x: x + (centre.x - x) * pull, y: y + (centre.y - y) * pull };
}

function trace(context, { from, to, via }) {
  context.beginPath();
  if (from === to) {
    context.arc(from.at.x + from.size, from.at.y - from.size, from.size * 0.8 + 2, 0, TURN);
  } else {
    context.moveTo(from.at.x, from.at.y);
    context.quadraticCurveTo(via.x, via.y, to.at.x, to.at.y);
  }
  context.stroke();
}

function offScreen({ width, height }, { from: { at: a }, to: { at: b }, via }) {
  return (
    Math.max(a.x, b.x, via.x) < 0 ||
    Math.min(a.x, b.x, via.x) > width ||
    Math.max(a.y, b.y, via.y) < 0 ||
    Math.min(a.y, b.y, via.y) > height
  );
}

/** Returns the edges of the selected and hovered nodes, which are drawn boldly. */
function paintEdges(frame) {
  const { context, scene, camera, look, ink } = frame;
  const [lit, rest] = [[], []];
  const dense = scene.edges.length > DENSE;
  const stride = frame.sketch ? Math.ceil(scene.edges.length / EDGES_WHILE_MOVING) : 1;
  const leads = (node) => node === look.selected || node === look.hovered;
  scene.edges.forEach((edge, index) => {
    const bold = leads(edge.from) || leads(edge.to);
    if (!edge.from.shown || !edge.to.shown || (index % stride && !bold)) return;
    edge.via = bend(frame, edge);
    if (!offScreen(camera, edge)) (bold ? lit : rest).push(edge);
  });
  context.lineWidth = dense ? 1 / devicePixelRatio : 1;
  context.globalAlpha =
    Math.min(0.42, 7 / Math.sqrt(rest.length * Math.sqrt(stride) + 1)) * (look.bright ? 0.55 : 1);
  for (const [hue, edges] of Map.groupBy(rest, (edge) => edge.from.hue)) {
    context.strokeStyle = ink.fill(hue);
    for (const edge of edges) {
      if (edge.link) context.setLineDash([3, 4]);
      trace(context, edge);
      if (edge.link) context.setLineDash([]);
    }
  }
  context.lineWidth = lit.length > 16 ? 1 : 1.7;
  context.globalAlpha = lit.length > 60 ? 0.6 : 0.95;
  for (const edge of lit) {
    edge.far = leads(edge.from) ? edge.to : edge.from;
    context.strokeStyle = context.fillStyle = ink.fill(edge.far.hue);
    context.setLineDash(edge.link ? [3, 4] : []);
    trace(context, edge);
    if (edge.from !== edge.to) arrowhead(context, edge);
  }
  context.setLineDash([]);
  return lit;
}

function arrowhead(context, { to, via }) {
  const angle = Math.atan2(via.y - to.at.y, via.x - to.at.x);
  const corner = (distance, turn) =>
    context.lineTo(
      to.at.x + Math.cos(angle) * (to.size + 3) + Math.cos(angle + turn) * distance,
      to.at.y + Math.sin(angle) * (to.size + 3) + Math.sin(angle + turn) * distance,
    );
  context.beginPath();
  corner(0, 0);
  corner(9, 0.42);
  corner(9, -0.42);
  context.fill();
}

function paintNodes({ context, nodes, look, ink, time }) {
  const roomy = nodes.length < DENSE;
  for (const [hue, alike] of Map.groupBy(nodes, (node) => node.hue)) {
    const colour = (context.fillStyle = context.strokeStyle = ink.fill(hue));
    const ring = (node, gap, alpha, width) => {
      Object.assign(context, { globalAlpha: alpha, lineWidth: width });
      disc(context, node.at, node.size + gap);
      context.stroke();
    };
    for (const node of alike) {
      if (roomy) {
        // Edges must not show through a dimmed node.
        Object.assign(context, { globalAlpha: 1, fillStyle: ink.paper });
        disc(context, node.at, node.size + 1);
        context.fill();
        context.fillStyle = colour;
      }
      context.globalAlpha = node.dim ? 0.52 : 1;
      disc(context, node.at, node.size);
      context.fill();
      if (node === look.selected) {
        ring(node, 10, 0.16, 12);
        ring(node, 4, 1, 2);
      } else if (node === look.hovered || look.matches.has(node.name)) {
        ring(node, 3.5, 0.85, 1.5);
      } else if (node.undrawn > 0 && roomy) {
        context.setLineDash([2, 3]);
        ring(node, 3, node.dim ? 0.3 : 0.8, 1);
        context.setLineDash([]);
      } else if (roomy && !node.dim && node.size > 4) {
        ring(node, 2.5, 0.16, 4);
      }
      const age = (time - node.pulse) / PULSE_MS;
      if (age >= 0 && age < 1) ring(node, 4 + 26 * ((age * 2) % 1), 1 - ((age * 2) % 1), 2);
    }
  }
}

/** A small warning triangle beside each node with a serious finding. */
function paintFlags({ context, nodes, look, ink }) {
  Object.assign(context, { globalAlpha: 1, strokeStyle: ink.paper, lineWidth: 1 });
  for (const { name, at, size } of nodes) {
    if (!look.flagged.has(name)) continue;
    const [x, y, half] = [at.x + size * 0.8 + 2, at.y - size * 0.8, Math.min(2 + size * 0.6, 6)];
    context.fillStyle = ink.fill(look.flagged.get(name).damage ? 22 : 78);
    context.beginPath();
    context.moveTo(x, y - half);
    context.lineTo(x + half, y + half * 0.7);
    context.lineTo(x - half, y + half * 0.7);
    context.closePath();
    context.fill();
    context.stroke();
  }
}
