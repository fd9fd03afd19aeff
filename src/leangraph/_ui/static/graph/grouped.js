// A bubble for each type. Nodes sit on a grid whose cells are as wide as a label.

import { groupByType, groupFor, groupOfType } from "./groups.js";

const [COLUMN, ROW, MARGIN, GAP] = [116, 56, 50, 26];
const UNTANGLED_UP_TO = 90;
const LABEL_PIXELS = 19;

/** The `count` cells nearest to a point between cells, which keeps small groups round. */
function cells(count) {
  const reach = Math.ceil(Math.sqrt(count)) + 2;
  const all = [];
  for (let row = -reach; row <= reach; row++) {
    for (let column = -reach; column <= reach; column++) {
      all.push({ x: (column + (row & 1) / 2) * COLUMN, y: row * ROW });
    }
  }
  const distance = ({ x, y }) => Math.hypot(x - 0.1, y - ROW * 0.4);
  return all.sort((a, b) => distance(a) - distance(b)).slice(0, count);
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function shape(group, count) {
  const used = cells(count);
  group.middle = { x: mean(used.map((cell) => cell.x)), y: mean(used.map((cell) => cell.y)) };
  group.cells = [];
  group.r = MARGIN;
  return used;
}

function seat(group, node, cell, index) {
  // A label hangs below its node, so the nodes sit a little high.
  const [x, y] = [cell.x - group.middle.x, cell.y - group.middle.y - 4];
  group.r = Math.max(group.r, Math.hypot(x, y) + MARGIN);
  group.cells[index] = node;
  Object.assign(node, { group, angle: null, home: { x, y } });
}

/** The free spot, touching another bubble, that is nearest to the middle and to its partners. */
function spot(group, placed, ties, aspect) {
  let best = { x: 0, y: 0, cost: placed.size ? Infinity : 0 };
  for (const [beside, at] of placed) {
    for (let step = 0; step < 36; step++) {
      const [angle, reach] = [(step * Math.PI) / 18, beside.r + group.r + GAP];
      const [x, y] = [at.x + reach * Math.cos(angle), at.y + reach * Math.sin(angle)];
      let [cost, pull, weight] = [Math.hypot(x / aspect, y), 0, 0];
      for (const [other, there] of placed) {
        const distance = Math.sqrt((x - there.x) ** 2 + (y - there.y) ** 2);
        if (distance < other.r + group.r + GAP - 1) cost = Infinity;
        const tie = ties.get(group)?.get(other) ?? 0;
        [pull, weight] = [pull + tie * distance, weight + tie];
      }
      cost += weight && (0.25 * pull) / weight;
      if (cost < best.cost) best = { x, y, cost };
    }
  }
  return best;
}

/** Try several orders, and keep the packing that fills the screen best with the shortest edges. */
function pack(groups, edges, aspect) {
  const ties = new Map(groups.map((group) => [group, new Map()]));
  for (const { from, to } of edges) {
    for (const [a, b] of [
      [from.group, to.group],
      [to.group, from.group],
    ]) {
      ties.get(a).set(b, (ties.get(a).get(b) ?? 0) + 1);
    }
  }
  // Seeded, so that a graph always opens the same way.
  let seed = 1;
  const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
  let best = { cost: Infinity };
  for (let round = 0; round < (groups.length > 12 ? 16 : 120); round++) {
    const order = groups.map((group) => [group.r * (1 + 1.2 * random()), group]);
    const placed = new Map();
    for (const [, group] of order.sort((a, b) => b[0] - a[0])) {
      placed.set(group, spot(group, placed, ties, aspect));
    }
    const span = (axis) =>
      Math.max(...groups.map((g) => placed.get(g)[axis] + g.r)) -
      Math.min(...groups.map((g) => placed.get(g)[axis] - g.r));
    let length = 0;
    for (const [a, partners] of ties) {
      for (const [b, tie] of partners) {
        const [here, there] = [placed.get(a), placed.get(b)];
        length += tie * Math.hypot(here.x - there.x, here.y - there.y);
      }
    }
    const cost = Math.max(span("x") / aspect, span("y")) + (0.4 * length) / (edges.length || 1);
    if (cost < best.cost) best = { cost, placed };
  }
  for (const [group, { x, y }] of best.placed) Object.assign(group, { x, y });
}

/** Swap nodes within a bubble while that shortens their edges. */
function untangle(group) {
  const strain = (node, at) =>
    node.edges.reduce((sum, { from, to }) => {
      const { home } = from === node ? to : from;
      return sum + Math.sqrt((home.x - at.x) ** 2 + (home.y - at.y) ** 2);
    }, 0);
  const { cells: seated } = group;
  for (let i = 0; i < seated.length; i++) {
    for (let j = i + 1; j < seated.length; j++) {
      const [a, b] = [seated[i], seated[j]];
      const before = strain(a, a.home) + strain(b, b.home);
      [a.home, b.home] = [b.home, a.home];
      if (strain(a, a.home) + strain(b, b.home) < before) [seated[i], seated[j]] = [b, a];
      else [a.home, b.home] = [b.home, a.home];
    }
  }
}

function anchor(node) {
  node.home = { x: node.home.x + node.group.x, y: node.home.y + node.group.y };
}

export function grouped(nodes, edges, aspect) {
  const groups = groupByType(nodes);
  for (const group of groups) {
    shape(group, group.nodes.length).forEach((cell, i) => seat(group, group.nodes[i], cell, i));
  }
  pack(groups, edges, aspect);
  nodes.forEach(anchor);
  const small = groups.filter((group) => group.nodes.length <= UNTANGLED_UP_TO);
  for (let round = 0; round < 3; round++) small.forEach(untangle);

  /** Seat a newcomer without moving any other node. */
  function add(node) {
    let group = groupFor(groups, node);
    if (!group) {
      group = groupOfType(node.type);
      shape(group, 1);
      const { x, y } = spot(group, new Map(groups.map((g) => [g, g])), new Map(), aspect);
      groups.push(Object.assign(group, { x, y }));
    }
    const free = group.cells.findIndex((seated) => seated.group !== group);
    const index = free < 0 ? group.cells.length : free;
    seat(group, node, cells(index + 1)[index], index);
    anchor(node);
  }

  /** The largest radius, in pixels, that leaves a label room between two rows. */
  const largest = (scale) => Math.max((ROW * scale - LABEL_PIXELS) / 2, 5.8);

  return { kind: "grouped", groups, add, largest };
}
