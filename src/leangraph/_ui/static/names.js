// Long names, cut down to what tells them apart.

const LABEL_CHARS = 24;
const DIFFERENCE_CHARS = 14;
// A dot before a digit is part of a number, and one before a few last letters ends a file's name.
const SEPARATOR = /::|[/\\:#]|\.(?!\d|\w{1,4}$)/;
const WORD = /\p{Lu}?[\p{Ll}\p{N}]{0,8}$/u;

const partsOf = (name) =>
  name.length > LABEL_CHARS && !/\s/.test(name) ? name.split(SEPARATOR).filter(Boolean) : [];

/** The end of a long qualified name or path, which says the most. */
export const shortName = (name) => partsOf(name).at(-1) ?? name;

/** The part just before `shortName`. */
export const parentOf = (name) => partsOf(name).at(-2) ?? "";

export function clipped(text, most = LABEL_CHARS) {
  const letters = [...text.slice(0, 2 * most + 2)];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** Where the word begins in which these names first differ. */
function divergence(names) {
  const sorted = names.toSorted();
  const [first, last] = [[...sorted[0]], [...sorted.at(-1)]];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return first.slice(0, length).join("").replace(WORD, "").length;
}

function labelFrom(name, start) {
  const [rest, end] = [name.slice(start), shortName(name)];
  const lead = start ? "…" : "";
  if (rest.length <= Math.max(end.length, LABEL_CHARS)) {
    // The difference is near the end, so what comes before it fits too.
    const before = [...name.slice(name.length - Math.max(end.length, rest.length), start)];
    const room = LABEL_CHARS - rest.length - 1;
    return room > 3 && before.length
      ? `${before.slice(0, room).join("")}…${rest}`
      : lead + clipped(rest);
  }
  const difference = clipped(rest, DIFFERENCE_CHARS).replace(/…$/, "");
  return `${lead}${difference}…${clipped(end, LABEL_CHARS - DIFFERENCE_CHARS + 2)}`;
}

/** For each name whose usual label another would share, a label that shows where they differ. */
export function toldApart(names) {
  const labels = new Map();
  const labelOf = (name) => labels.get(name) ?? clipped(shortName(name));
  // Names that are still alike after a round share a longer start, so the next looks further on.
  for (let round = 0; round < 8; round++) {
    const alike = [...Map.groupBy(names, labelOf).values()].filter((group) => group.length > 1);
    if (!alike.length) break;
    for (const group of alike) {
      const start = divergence(group);
      for (const name of group) {
        labels.set(name, name.length > LABEL_CHARS ? labelFrom(name, start) : name);
      }
    }
  }
  return labels;
}
