// One ring, with an arc for each type. Labels point outwards and edges cross the middle.

import { groupByType, groupFor, groupOfType } from "./groups.js";

const [SPACING, SMALLEST, INNER_STEP] = [19, 290, 46];

export function radial(nodes) {
  const groups = groupByType(nodes);
  const gap = Math.max(1, Math.round(nodes.length / 160));
  const places = nodes.length + gap * groups.length;
  const radius = Math.max(SMALLEST, (places * SPACING) / (2 * Math.PI));
  const step = (2 * Math.PI) / places;
  const at = (angle, r) => ({ x: r * Math.cos(angle), y: r * Math.sin(angle) });

  let angle = -Math.PI / 2 + (step * (gap + 1)) / 2;
  for (const group of groups) {
    Object.assign(group, { start: angle - step / 2, added: 0 });
    for (const node of group.nodes) {
      Object.assign(node, { group, angle, home: at(angle, radius) });
      angle += step;
    }
    group.end = angle - step / 2;
    angle += gap * step;
  }

  // Newcomers of a type that has no arc wait in the middle.
  const middle = { ...groupOfType(""), added: 0 };

  /** Put a newcomer just inside its type's arc, so that no other node moves. */
  function add(node) {
    const group = groupFor(groups, node) ?? middle;
    const index = group.added++;
    let home = at(index * 2.4, 60 * Math.sqrt(index));
    if (group !== middle) {
      const perRow = Math.max(1, Math.floor(((group.end - group.start) * radius) / 110));
      const along = ((index % perRow) + 0.5) / perRow;
      const depth = INNER_STEP * (1.5 + Math.floor(index / perRow));
      home = at(group.start + along * (group.end - group.start), radius - depth);
    }
    Object.assign(node, { group, angle: null, home });
  }

  /** The largest radius, in pixels, at which neighbours on the ring do not touch. */
  const largest = (scale) => Math.min(0.46 * step * radius * scale, 9);

  return { kind: "radial", groups, radius, add, largest };
}
