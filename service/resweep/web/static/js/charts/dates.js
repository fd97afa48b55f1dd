// Ticks for an axis of dates. Its values are days since 1970 on the data's own clock, which is
// treated as UTC so that the browser's zone plays no part.

const DAY_MS = 86_400_000;
const MONTH_MS = 30.44 * DAY_MS;
const SECONDS = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200];
const STEPS_MS = [
  ...SECONDS.map((each) => each * 1000),
  ...[1, 2, 7, 14].map((each) => each * DAY_MS),
];
const STEPS_IN_MONTHS = [
  1,
  2,
  3,
  6,
  ...[1, 2, 5, 10, 20, 50, 100, 500, 5000].map((each) => 12 * each),
];
const FIRST_MONDAY_MS = 4 * DAY_MS;

/** At most about `most` round times between two values, each as {at, label}. */
export function dateTicks(min, max, most) {
  const [from, to] = [min * DAY_MS, max * DAY_MS];
  const least = (to - from) / most;
  const step = STEPS_MS.find((each) => each >= least);
  const times = step ? evenTimes(from, to, step) : monthStarts(from, to, least);
  const texts = times.map((time) => new Date(time).toISOString());
  const shown = (text, index) => {
    const day = text.slice(0, 10);
    if (!step)
      return texts.every((each) => each.includes("-01-01")) ? day.slice(0, 4) : day.slice(0, 7);
    if (step >= DAY_MS) return day;
    const clock = text.slice(11, step < 60_000 ? 19 : 16);
    return texts[index - 1]?.startsWith(day) ? clock : `${clock}\n${day}`;
  };
  return times.map((time, index) => ({ at: time / DAY_MS, label: shown(texts[index], index) }));
}

function* multiples(from, to, step) {
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) yield at;
}

function evenTimes(from, to, step) {
  const offsets = multiples(from - FIRST_MONDAY_MS, to - FIRST_MONDAY_MS, step);
  return [...offsets].map((each) => each + FIRST_MONDAY_MS);
}

function monthStarts(from, to, least) {
  const step = STEPS_IN_MONTHS.find((each) => each * MONTH_MS >= least);
  const month = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
  const starts = [...multiples(month(from), month(to), step)].map((each) =>
    new Date(0).setUTCFullYear(0, each),
  );
  return starts.filter((time) => time >= from);
}
