// The nodes and edges on the canvas. A node keeps its place for as long as it exists.

import { typeHue } from "../colours.js";
import { grouped } from "./grouped.js";
import { radial } from "./radial.js";

const LAYOUTS = { grouped, radial };

export class Scene {
  /** Heaviest first, which is the order in which labels get room. */
  nodes = [];
  edges = [];
  byName = new Map();
  layout = null;
  /** The boxes of the labels in the last frame, each with the node that it leads to. */
  labels = [];

  /** Take in a new graph, and return the nodes that have no place yet. */
  take(graph) {
    const gone = new Map(this.nodes.map((node) => [node.id, node]));
    this.nodes = graph.entities.map((entity) => {
      const node = gone.get(entity.id) ?? { pulse: -Infinity };
      gone.delete(entity.id);
      if (node.type !== entity.type) node.group = null;
      const { end, qualifier } = graph.labels.get(entity.name);
      const weight = entity.relations + Math.min(entity.facts, 30) / 3;
      return Object.assign(node, entity, {
        weight,
        r: Math.min(3.5 + 3 * Math.sqrt(weight), 17),
        hue: typeHue(entity.type),
        label: qualifier ? `${qualifier} › ${end}` : end,
        edges: [],
      });
    });
    for (const node of gone.values()) node.group = null;
    this.nodes.sort((a, b) => b.weight - a.weight);
    this.byName = new Map(this.nodes.map((node) => [node.name, node]));
    this.edges = [];
    const parallel = new Map();
    for (const [edges, link] of [
      [graph.relations, false],
      [graph.links, true],
    ]) {
      for (const { subject, type, object } of edges) {
        const [from, to] = [this.byName.get(subject), this.byName.get(object)];
        const pair = `${from.id} ${to.id}`;
        parallel.set(pair, (parallel.get(pair) ?? 0) + 1);
        const edge = { from, to, type, link, lane: parallel.get(pair) };
        this.edges.push(edge);
        for (const end of new Set([from, to])) end.edges.push(edge);
      }
    }
    return this.nodes.filter((node) => !node.group);
  }

  arrange(kind, aspect, hiddenTypes) {
    this.layout = this.nodes.length ? LAYOUTS[kind](this.nodes, this.edges, aspect) : null;
    // The types that are shown share the whole ring.
    const shown = this.nodes.filter((node) => !hiddenTypes.has(node.type));
    if (kind === "radial" && shown.length) this.layout = radial(shown);
    this.#settle();
  }

  add(nodes) {
    nodes.forEach(this.layout.add);
    this.#settle();
  }

  #settle() {
    for (const node of this.nodes) if (node.x === undefined) Object.assign(node, node.home);
  }

  /** Move each node a share of the way home, and say whether any is still under way. */
  glide(share) {
    let moving = false;
    for (const node of this.nodes) {
      const [dx, dy] = [node.home.x - node.x, node.home.y - node.y];
      const far = Math.abs(dx) + Math.abs(dy) > 0.5;
      node.x = far ? node.x + dx * share : node.home.x;
      node.y = far ? node.y + dy * share : node.home.y;
      moving ||= far;
    }
    return moving;
  }

  /** The box around these nodes' homes, with their bubbles if `whole`. */
  bounds(nodes, whole) {
    const discs = nodes.map((node) => ({ ...node.home, r: whole ? 0 : 70 }));
    if (whole && this.layout.kind === "grouped") discs.push(...new Set(nodes.map((n) => n.group)));
    if (whole && this.layout.kind === "radial") discs.push({ x: 0, y: 0, r: this.layout.radius });
    const least = (side) => discs.reduce((low, disc) => Math.min(low, side(disc)), Infinity);
    return {
      left: least((d) => d.x - d.r),
      top: least((d) => d.y - d.r),
      right: -least((d) => -d.x - d.r),
      bottom: -least((d) => -d.y - d.r),
    };
  }
}
