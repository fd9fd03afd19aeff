// Line icons on a grid of 16 units.

const PATHS = {
  archive: "M2 3h12v3H2zM3 6v7h10V6M6.5 9h3",
  close: "M4 4l8 8M12 4l-8 8",
  edit: "M2.5 13.5l.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6zM9.3 4.2l2.5 2.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  link: "M6 10l4-4M7 4.5l1-1a3.1 3.1 0 014.5 4.5l-1 1M9 11.5l-1 1A3.1 3.1 0 013.5 8l1-1",
  merge: "M3.5 2.5C3.5 7 8 6 8 10v4M12.5 2.5C12.5 7 8 6 8 10M5.5 11.5L8 14l2.5-2.5",
  minus: "M3 8h10",
  moon: "M13.5 9.5a5.7 5.7 0 11-7-7 4.6 4.6 0 007 7z",
  pin: "M5.5 2h5M6.3 2v4.2L4 9.5h8L9.7 6.2V2M8 9.5V14",
  plus: "M3 8h10M8 3v10",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3L14 14",
  sun: "M8 5.2a2.8 2.8 0 100 5.6 2.8 2.8 0 000-5.6zM8 1.3v1.2M8 13.5v1.2M1.3 8h1.2M13.5 8h1.2M3.2 3.2l.9.9M11.9 11.9l.9.9M3.2 12.8l.9-.9M11.9 4.1l.9-.9",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  undo: "M5.5 3l-3 3 3 3M2.5 6h7a3.7 3.7 0 010 7.4H6",
};

const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.ariaHidden = true;
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
