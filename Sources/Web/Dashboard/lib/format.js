import { h } from "./dom.js";

const SPELLINGS = new Map(
  ["CA", "EC", "ID", "LED", "OK", "pH", "RGB", "TLS", "TV", "URI", "URL"].map((word) => [word.toLowerCase(), word]),
);

/** Making a formatter costs far more than using it, and `toLocaleString` makes one at each call. */
function localiser(Format) {
  const made = new Map();
  return (value, options) => {
    const key = JSON.stringify(options);
    if (!made.has(key)) made.set(key, new Format(undefined, options));
    return made.get(key).format(value);
  };
}

export const localNumber = localiser(Intl.NumberFormat), localDate = localiser(Intl.DateTimeFormat);

/** `water_ok` as "Water OK". */
export function title(name) {
  return name.split("_").map((word, index) => SPELLINGS.get(word) ?? (index ? word : sentence(word))).join(" ");
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A line of a trace, in which the daemon puts expressions between backticks. */
export const traceText = (text) =>
  sentence(text).split(/`([^`]+)`/).map((piece, at) => at % 2 ? h("code", piece) : piece);

export function formatValue(value) {
  if (value == null || value === "") return "–";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "number") {
    return localNumber(value, { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 1 });
  }
  return typeof value === "object" ? JSON.stringify(value) : value;
}

/** The time of day, with the date unless it is today. */
export function formatTime(instant, seconds = false) {
  const date = new Date(instant);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return localDate(date, {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    second: seconds ? "2-digit" : undefined,
  });
}

function distance(instant) {
  const seconds = (Date.now() - new Date(instant)) / 1000;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => Math.abs(seconds) >= size) ?? [1, "s"];
  const amount = `${Math.floor(Math.abs(seconds) / size)} ${unit}`;
  if (seconds < -2) return `in ${amount}`;
  return seconds < 10 ? "just now" : `${amount} ago`;
}

/** "5 min ago" or "in 2 h", which keeps itself current. */
export function relative(instant) {
  const exactly = localDate(new Date(instant), { dateStyle: "medium", timeStyle: "medium" });
  return h("time.relative", { datetime: instant, title: exactly }, distance(instant));
}

setInterval(() => {
  for (const time of document.querySelectorAll("time.relative")) time.textContent = distance(time.dateTime);
}, 5000);

export const isNumeric = (field) => field.type === "number" || field.type === "integer";
