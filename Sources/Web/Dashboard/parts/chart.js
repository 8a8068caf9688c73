// A line of means over a band from minimum to maximum.
import { fill, h, svg } from "../lib/dom.js";
import { formatValue, localDate, localNumber } from "../lib/format.js";

const HEIGHT = 300, LEFT = 46, RIGHT = 10, TOP = 12, BOTTOM = 26;
const MINUTE = 60_000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const STEPS = { minute: MINUTE, hour: HOUR, day: DAY };

/** Splits the points wherever one is missing that the device's usual pace would have brought. */
function stretches(points, step) {
  const spacings = points.slice(1).map((point, index) => point.time - points[index].time).sort((a, b) => a - b);
  const usual = spacings.length >= 4 ? spacings[Math.floor(spacings.length / 2)] : step;
  const result = [];
  points.forEach((point, index) => {
    if (index === 0 || point.time - points[index - 1].time > usual * 1.5 + (usual > step ? step : 0)) result.push([]);
    result.at(-1).push(point);
  });
  return result;
}

function valueTicks(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step) - (low === high ? 1 : 0);
  const count = Math.min(12, Math.max(Math.ceil(high / step) - first, 2) + 1);
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/** Round local times, as `[time, text]`. */
function timeTicks(since, until, most) {
  const [unit, count] =
    [[MINUTE, 10], [MINUTE, 20], [HOUR, 3], [HOUR, 6], [DAY, 4], [DAY, 8], [30 * DAY, 1], [30 * DAY, 3]]
      .find(([unit, count]) => (until - since) / (unit * count) <= most) ?? [30 * DAY, 6];
  const style = unit < DAY
    ? { hour: "numeric", minute: "2-digit" }
    : { month: "short", day: unit === DAY ? "numeric" : undefined };
  const start = new Date(since), ticks = [];
  for (let index = 0;; index += count) {
    const parts = [start.getFullYear(), start.getMonth(), unit > DAY ? 1 : start.getDate(), 0, 0];
    parts[unit > DAY ? 1 : unit === DAY ? 2 : unit === HOUR ? 3 : 4] += index;
    const tick = new Date(...parts);
    if (tick > until) return ticks;
    if (tick >= since) ticks.push([+tick, localDate(tick, style)]);
  }
}

/** Draws a reply of the history route, `width` pixels wide. The pointer or the arrow keys read single points. */
export function chart(history, label, width) {
  const points = history.points.map((point) => ({ ...point, time: Date.parse(point.at) }));
  const [since, until] = [Math.min(Date.parse(history.since), points[0].time), Date.parse(history.until)];
  const ticks = valueTicks(Math.min(...points.map((one) => one.min)), Math.max(...points.map((one) => one.max)));
  const x = (time) => (LEFT + (time - since) / (until - since) * (width - LEFT - RIGHT)).toFixed(1);
  const y = (value) => (TOP + (ticks.at(-1) - value) / (ticks.at(-1) - ticks[0]) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  const trace = (stretch, key) => stretch.map((point) => `${x(point.time)},${y(point[key])}`).join(" ");
  const marker = svg("circle", { class: "marker", r: 5, visibility: "hidden" });
  const caption = h(
    "figcaption.muted",
    { "aria-live": "polite" },
    `The mean of each ${history.step}, in a band from its lowest to its highest reading.`,
  );
  let chosen = points.length;
  const choose = (index) => {
    const point = points[chosen = Math.max(0, Math.min(points.length - 1, index))];
    for (const [name, value] of [["cx", x(point.time)], ["cy", y(point.mean)], ["visibility", "visible"]]) {
      marker.setAttribute(name, value);
    }
    const when = localDate(point.time, {
      dateStyle: "medium",
      timeStyle: history.step === "day" ? undefined : "short",
    });
    const mean = h("strong", `${formatValue(point.mean)} ${history.unit ?? ""}`);
    fill(caption, `${when}: `, mean, ` (${formatValue(point.min)} to ${formatValue(point.max)})`);
  };
  const onpointermove = ({ clientX }) => {
    const distances = points.map((point) => Math.abs(x(point.time) - clientX + picture.getBoundingClientRect().left));
    choose(distances.indexOf(Math.min(...distances)));
  };
  const onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") choose(chosen + (key === "ArrowLeft" ? -1 : 1));
  };
  const picture = svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": label, tabindex: 0, onpointermove, onkeydown },
    ticks.map((tick) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
      svg(
        "text",
        { x: LEFT - 8, y: y(tick), dy: 4, "text-anchor": "end" },
        localNumber(tick, { notation: "compact", maximumSignificantDigits: 4 }),
      ),
    ]),
    timeTicks(since, until, width / 70).map(([time, text]) =>
      svg("text", { x: x(time), y: HEIGHT - 6, "text-anchor": "middle" }, text)
    ),
    stretches(points, STEPS[history.step]).map((stretch) =>
      stretch.length === 1 ? svg("circle", { class: "mean", r: 3, cx: x(stretch[0].time), cy: y(stretch[0].mean) }) : [
        svg("polygon", { class: "band", points: `${trace(stretch, "max")} ${trace(stretch.toReversed(), "min")}` }),
        svg("polyline", { class: "mean", points: trace(stretch, "mean") }),
      ]
    ),
    marker,
  );
  return h("figure.chart", picture, caption);
}
