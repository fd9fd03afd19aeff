// Long names, cut down to what tells them apart.

const LABEL_CHARS = 24;

/** The end of a long dotted name or path, which says the most. */
export function shortName(name) {
  const isPath = name.length > LABEL_CHARS && !/\s/.test(name);
  return (isPath && name.match(/[./]([^./]{5,}(?:\.\w{1,4})?)$/)?.[1]) || name;
}

/** The part just before `shortName`, which tells most names with the same ending apart. */
export function parentOf(name) {
  const rest = name.slice(0, name.length - shortName(name).length);
  return rest.split(/[./]/).at(-2) ?? "";
}

export function clipped(text, most = LABEL_CHARS) {
  const letters = [...text.slice(0, 2 * most + 2)];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
