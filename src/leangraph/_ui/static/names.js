// Long names, cut down to what tells them apart.

const LABEL_CHARS = 24;
const [HEAD_CHARS, QUALIFIER_CHARS] = [7, 14];
// A dot before a digit is part of a number, and one before a few last letters ends a file's name.
const SEPARATOR = /::|[/\\:#]|\.(?!\d|\w{1,4}$)/;
const LAST_WORD = /\p{Lu}?[\p{Ll}\p{N}]{0,8}$/u;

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

/** Where the word begins in which these texts first differ. */
function divergence(texts) {
  const sorted = texts.toSorted();
  const [first, last] = [[...sorted[0]], [...sorted.at(-1)]];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return first.slice(0, length).join("").replace(LAST_WORD, "").length;
}

// The first letters of a word that was cut off are too little to tell two labels apart.
const legible = (label) => label.replace(/\p{Lu}?\p{Ll}{0,3}…$/u, "…");

/** Each text cut to `most` letters: at its end, or in its middle if its end tells it from another. */
function clippedApart(texts, most) {
  const cut = new Map(texts.map((text) => [text, clipped(text, most)]));
  // Texts that are still alike after a round share a longer start, so the next looks further on.
  for (let round = 0; round < 8; round++) {
    const groups = Map.groupBy(cut.keys(), (text) => legible(cut.get(text))).values();
    const alike = [...groups].filter((group) => group.length > 1);
    if (!alike.length) break;
    for (const group of alike) {
      const start = divergence(group);
      for (const text of group) {
        const rest = clipped(text.slice(start), Math.max(most - HEAD_CHARS, 12));
        const head = clipped(text.slice(0, start), Math.max(HEAD_CHARS, most - rest.length));
        cut.set(text, head + rest);
      }
    }
  }
  return cut;
}

/** For names with one ending: pairs of a name and its earlier parts at which the others differ. */
function qualified(names, depth = 2) {
  if (names.length === 1) return [[names[0], []]];
  if (names.every((name) => partsOf(name).length < depth)) return names.map((name) => [name, []]);
  const groups = Map.groupBy(names, (name) => partsOf(name).at(-depth) ?? "");
  const cut = clippedApart([...groups.keys()], QUALIFIER_CHARS);
  return [...groups].flatMap(([part, group]) => {
    const own = part && groups.size > 1 ? [cut.get(part)] : [];
    return qualified(group, depth + 1).map(([name, parts]) => [name, [...parts, ...own]]);
  });
}

/** For each name, its `end` cut to fit a label, and the `qualifier` that it needs to be told apart. */
export function toldApart(names) {
  const byEnd = Map.groupBy(names, shortName);
  const ends = clippedApart([...byEnd.keys()], LABEL_CHARS);
  const labels = new Map();
  for (const [end, group] of byEnd) {
    for (const [name, parts] of qualified(group)) {
      labels.set(name, { end: ends.get(end), qualifier: parts.join(" › ") });
    }
  }
  return labels;
}
