// A hue for each entity type and each agent. Once given, a hue stays until the page is closed.

const HUES = [262, 168, 305, 218, 135, 345, 50, 105, 195, 285, 15, 240];
const BY_MEANING = new Map([
  ["pending", 78],
  ["incident", 22],
]);

function palette(hues, fixed = []) {
  const given = new Map(fixed);
  let used = 0;
  return (name) => {
    if (!given.has(name)) {
      // Each further round of the palette is turned a little, so that no two are the same.
      given.set(name, hues[used % hues.length] + 7 * Math.floor(used / hues.length));
      used += 1;
    }
    return given.get(name);
  };
}

export const typeHue = palette(HUES, BY_MEANING);
export const agentHue = palette([168, 50, 305, 218, 345, 135, 105], [["ui", 262]]);

// A canvas cannot read CSS variables, so its inks mirror those of base.css.
const INKS = {
  dark: { paper: "#0c0e14", text: "#e9ebf2", soft: "#a3aabd", tone: "0.75 0.14", ink: "0.83 0.1" },
  light: {
    paper: "#f7f8fb",
    text: "#171a23",
    soft: "#4d5569",
    tone: "0.64 0.16",
    ink: "0.46 0.14",
  },
};

export function inks(theme) {
  const { tone, ink, ...plain } = INKS[theme];
  return {
    ...plain,
    fill: (hue, alpha = 1) => `oklch(${tone} ${hue} / ${alpha})`,
    ink: (hue) => `oklch(${ink} ${hue})`,
  };
}
