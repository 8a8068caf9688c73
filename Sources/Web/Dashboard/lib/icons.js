import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const SHAPES = {
  home: "M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4v-6H9v6H5a1 1 0 0 1-1-1z",
  music: `M9 17V6l11-2v11${ring(6.5, 17.5, 2.5)}${ring(17.5, 15.5, 2.5)}`,
  charts: "M4 4v16h16M8 15l4-5 3 3 5-6",
  chat: "M6 5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H9l-5 4V7a2 2 0 0 1 2-2z",
  rules: "M13 3L5 13.5h6L10.5 21 19 10h-6z",
  notifications: "M5 17h14l-1.5-2.5V10a5.5 5.5 0 0 0-11 0v4.5zM10 20.5h4",
  account: `${ring(12, 8.5, 3.5)}M5 20a7 6 0 0 1 14 0`,
  board: "M7 7h10v10H7zM10 4v3M14 4v3M10 17v3M14 17v3M4 10h3M4 14h3M17 10h3M17 14h3",
  sensor: "M4.5 18a9 9 0 1 1 15 0M12 14l4-5",
  power: "M12 4v8M7.5 6.5a7.5 7.5 0 1 0 9 0",
  device: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  link: "M9.5 14.5l5-5M11 7l1.5-1.5a4.2 4.2 0 0 1 6 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 0 1-6-6L7 11",
  play: "M8 5.5v13l10.5-6.5z",
  pause: "M7.5 6h2.5v12H7.5zM14 6h2.5v12H14z",
  next: "M6 6.5v11l8.5-5.5zM18 6v12",
  previous: "M18 6.5v11L9.5 12zM6 6v12",
  add: "M12 5v14M5 12h14",
  back: "M14.5 6l-6 6 6 6",
  send: "M12 19V5M6 11l6-6 6 6",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5l3.5 3.5-11 11zM14 7l3 3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  waiting: `${ring(12, 12, 8)}M12 8v4.5l3 1.5`,
};

export const icon = (name) =>
  svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: SHAPES[name] }),
  );
