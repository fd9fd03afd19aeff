// Sorts nodes into the groups that both layouts draw.

import { typeHue } from "../colours.js";

const EVERY_TYPE_UP_TO = 14;
const MOST_GROUPS = 20;

export const groupOfType = (type) => ({ type, title: type, hue: typeHue(type), nodes: [] });

/** A group for each type, largest first. Among many types, the rare ones share the last. */
export function groupByType(nodes) {
  const byType = new Map();
  for (const node of nodes) {
    if (!byType.has(node.type)) byType.set(node.type, groupOfType(node.type));
    byType.get(node.type).nodes.push(node);
  }
  const groups = [...byType.values()].sort((a, b) => b.nodes.length - a.nodes.length);
  for (const group of groups) group.nodes.sort((a, b) => b.weight - a.weight);
  if (groups.length <= EVERY_TYPE_UP_TO) return groups;
  const common = groups.filter((group) => group.nodes.length > 2).slice(0, MOST_GROUPS);
  const rare = groups.slice(common.length).flatMap((group) => group.nodes);
  if (!rare.length) return common;
  return [...common, { type: null, title: "other types", hue: null, nodes: rare }];
}

export const groupFor = (groups, node) =>
  groups.find((group) => group.type === node.type) ?? groups.find((group) => group.type === null);
