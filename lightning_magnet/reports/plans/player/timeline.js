// Times: how they are stepped, shown and typed. On the clock they are seconds from 1970, and otherwise plain numbers.

const DAY = 86400;
const CLOCK_STEPS = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600, DAY];
const MOMENT = /^(?:(\d{4}-\d\d-\d\d)|day\s*(-?\d+))?[\s,T]*(\d\d?)[:.h](\d\d)(?::(\d\d))?\s*(?:([+-]\d+)\s*d)?$/i;

function numberTimeline({ start, end, unit, decimals }) {
  const power = Math.floor(Math.log10((end - start || 1) / 200));
  const step = Number(`1e${power}`);
  const tidy = (time) => Number(time.toFixed(Math.min(20, Math.max(0, -power))));
  const text = (time) => `${Number(time.toFixed(Math.min(20, Math.max(decimals, -power))))}${unit ? ` ${unit}` : ""}`;
  const first = tidy(Math.floor(start / step + 1e-9) * step);
  return {
    start: first,
    end: tidy(Math.max(first + step, Math.ceil(end / step - 1e-9) * step)),
    step,
    tidy,
    text,
    title: unit ? `time (${unit})` : "time",
    length: text,
    roundStep: (count) => Math.max(step, d3.tickStep(start, end, count) || 0),
    ticks: (from, to, count) =>
      d3.ticks(from, to, Math.abs(to) > 1e6 ? count / 1.6 : count).map((time) => ({ time, lines: [String(time)] })),
    parse(typed) {
      const number = typed.replace(unit ?? "", "").trim();
      return number === "" ? NaN : Number(number.replace(",", "."));
    },
  };
}

function clockTimeline({ start, end, dated }) {
  const step = end - start >= 2 * 3600 ? 60 : 1;
  const first = Math.floor(start / step) * step;
  const last = Math.max(first + step, Math.ceil(end / step) * step);
  const dayOf = (time) => Math.floor(time / DAY);
  const namesDays = dated || dayOf(first) !== dayOf(last);
  const format = (pattern, time) => d3.utcFormat(pattern)(new Date(1000 * time));
  const dayName = (time) => (dated ? format("%Y-%m-%d", time) : `Day ${dayOf(time) + 1}`);
  const timeOfDay = (time) => format(Math.floor(time) % 60 ? "%H:%M:%S" : "%H:%M", time);
  const text = (time) => (namesDays ? `${dayName(time)} ${timeOfDay(time)}` : timeOfDay(time));

  function length(span) {
    const whole = Math.round(span);
    const parts = { d: whole / DAY, h: (whole % DAY) / 3600, min: (whole % 3600) / 60, s: whole % 60 };
    const shown = Object.entries(parts).filter(([, count]) => count >= 1);
    return (
      shown
        .map(([name, count]) => `${Math.floor(count)} ${name}`)
        .slice(0, 2)
        .join(" ") || "0 s"
    );
  }

  function ticks(from, to, count) {
    const gap = CLOCK_STEPS.find((each) => (to - from) / each <= count) ?? DAY * Math.ceil((to - from) / DAY / count);
    const times = d3.range(Math.ceil(from / gap) * gap, to + gap / 1000, gap);
    const opensDay = (at) => at === 0 || dayOf(times[at]) !== dayOf(times[at - 1]);
    const day = (time) => (dated ? format("%a %-d %b", time) : dayName(time));
    return times.map((time, at) => ({
      time,
      lines: [...(namesDays && opensDay(at) ? [day(time)] : []), timeOfDay(time)],
    }));
  }

  // A time with no day is on the day that is shown, or else on the nearest one on which the plan has that time.
  function parse(typed, now) {
    const [found, date, day, hours, minutes, seconds = 0, later] = MOMENT.exec(typed.trim()) ?? [];
    if (!found || hours > 24 || minutes > 59 || seconds > 59 || (date && !dated)) return NaN;
    const time = 3600 * hours + 60 * minutes + Number(seconds);
    if (date) return Date.parse(date) / 1000 + time;
    if (day || later) return ((dated ? dayOf(first) : 0) + (day ? day - 1 : Number(later))) * DAY + time;
    const choices = [0, 1, -1].map((days) => (dayOf(now) + days) * DAY + time);
    return choices.find((choice) => choice >= first && choice <= last) ?? choices[0];
  }

  const roundStep = (count) => CLOCK_STEPS.find((each) => each >= step && (last - first) / each <= count) ?? DAY;
  return {
    start: first,
    end: last,
    step,
    tidy: Math.round,
    text,
    title: "",
    length,
    roundStep,
    ticks,
    parse,
    namesDays,
  };
}

// The last of these things, which are in order of time, to have begun by then.
function indexAt(things, time, timeOf) {
  return Math.max(0, d3.bisector(timeOf).right(things, time) - 1);
}

// Each corner is a time with some numbers, which move evenly to those of the next.
function valuesAt(corners, time) {
  const at = indexAt(corners, time, (corner) => corner[0]);
  const [[since, ...from], [until, ...to]] = [corners[at], corners[at + 1] ?? corners[at]];
  const share = until > since ? Math.max(0, (time - since) / (until - since)) : 0;
  return from.map((number, axis) => number + share * (to[axis] - number));
}

function stateOf(task, time) {
  if (time < task.known) return "unknown";
  if (time >= task.dropped) return "dropped";
  if (time >= task.finish) return "done";
  return time >= task.start ? "running" : "open";
}
