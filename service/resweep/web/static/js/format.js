// Numbers, values and times as they are shown.

const NONE = "–";

export function number(value, digits = 4) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  if (size >= 1e7 || (size < 1e-3 && size > 0)) {
    return Number(value.toPrecision(digits - 1))
      .toExponential()
      .replace("e+", "e");
  }
  return size >= 1e3 ? count(Math.round(value)) : String(Number(value.toPrecision(digits)));
}

export const count = (value) => value.toLocaleString("en");

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share) => (share == null ? NONE : `${Math.floor(100 * share)}%`);

export function value(given) {
  if (given === undefined) return NONE;
  if (typeof given === "number") return number(given);
  return typeof given === "string" ? given : JSON.stringify(given);
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 90) return `${seconds < 10 ? seconds.toFixed(1) : whole} s`;
  const minutes = Math.round(whole / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 3);
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export const moment = (iso) =>
  new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
