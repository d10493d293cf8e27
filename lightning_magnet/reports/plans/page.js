"use strict";

const element = (id) => document.getElementById(id);
const figures = JSON.parse(element("figures").textContent);
const playback = JSON.parse(element("playback").textContent);
const SECONDS_TO_PLAY = 25;

// A robot's steps are in order of time. Each holds until the next, and has where it begins and ends.
function stepAt(steps, time) {
  return steps.findLast((step) => step.start <= time) ?? steps[0];
}

function positionIn(step, time) {
  if (step.origin === null || step.target === null) return step.target ?? step.origin ?? [null, null];
  const share = step.end > step.start ? Math.min(1, Math.max(0, (time - step.start) / (step.end - step.start))) : 1;
  return step.origin.map((from, axis) => from + share * (step.target[axis] - from));
}

// A charge or a load moves evenly between the corners of its line.
function amountAt([times, amounts], time) {
  const at = Math.max(0, times.findLastIndex((corner) => corner <= time));
  if (at === times.length - 1 || time <= times[at]) return amounts[at];
  return amounts[at] + ((time - times[at]) / (times[at + 1] - times[at])) * (amounts[at + 1] - amounts[at]);
}

function readings(robot, time) {
  const short = (amount) => Number(Math.abs(amount) >= 100 ? amount.toFixed(0) : Number(amount.toFixed(9)).toPrecision(3));
  const parts = Object.entries(robot.gauges).map(([name, line]) => `${name} ${short(amountAt(line, time))}`);
  return parts.length > 0 ? ` (${parts.join(", ")})` : "";
}

// On the clock, a time is put as Plotly's date axes take it: "2027-03-01 08:30:00".
function onAxis(time) {
  if (playback.clock === null) return time;
  const moment = new Date(playback.clock.origin + time * playback.clock.unit);
  return moment.toISOString().slice(0, 23).replace("T", " ");
}

function label(time) {
  if (playback.clock !== null) return onAxis(time).slice(playback.clock.dated ? 0 : 11, 19);
  const decimals = Math.min(12, Math.max(0, 3 - Math.floor(Math.log10(playback.end - playback.start || 1))));
  return `${Number(time.toFixed(decimals))} ${playback.unit}`;
}

function currentTime() {
  const slider = element("slider");
  const share = slider.value / slider.max;
  return share === 1 ? playback.end : playback.start + share * (playback.end - playback.start);
}

// The cursor lies over the chart, since redrawing thousands of bars for each move would be slow.
function placeCursor() {
  const chart = element("gantt");
  const panels = [...chart.querySelectorAll(".nsewdrag")].map((panel) => panel.getBoundingClientRect());
  const [area] = panels;
  const frame = chart.getBoundingClientRect();
  const asNumber = (value) => (playback.clock === null ? value : Date.parse(`${isoOf(value)}Z`));
  const [low, high] = chart.layout.xaxis.range.map(asNumber);
  const share = (asNumber(onAxis(currentTime())) - low) / (high - low);
  Object.assign(element("cursor").style, {
    display: share >= 0 && share <= 1 ? "block" : "none",
    left: `${area.left - frame.left + share * area.width - 1}px`,
    top: `${area.top - frame.top}px`,
    height: `${panels.at(-1).bottom - area.top}px`,
  });
}

function isoOf(date) {
  const [day, time = "00:00"] = date.split(" ");
  return `${day}T${time.includes(":") ? time : `${time}:00`}`;
}

function circles(tasks) {
  const ring = Array.from({ length: 41 }, (_, at) => (2 * Math.PI * at) / 40);
  const along = (axis, wave) => tasks.flatMap((task) => [...ring.map((angle) => task.at[axis] + task.radius * wave(angle)), null]);
  return [along(0, Math.cos), along(1, Math.sin)];
}

// Robots that stand together share one label, since theirs would be printed over each other.
// A label is never empty, as Plotly would not draw it again.
function robotLabels(points, names) {
  const [low, high] = element("map").layout.xaxis.range;
  const isNear = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]) < 0.05 * Math.abs(high - low);
  const groups = points.map(() => []);
  points.forEach((point, robot) => {
    if (point[0] === null) return;
    const first = points.findIndex((other, at) => groups[at].length > 0 && isNear(point, other));
    groups[first < 0 ? robot : first].push(names[robot]);
  });
  return groups.map((group) => (group.length > 3 ? [...group.slice(0, 2), `and ${group.length - 2} more`] : group).join("<br>") || " ");
}

function drawMap(time, steps) {
  const coordinates = (points) => [points.map((point) => point[0]), points.map((point) => point[1])];
  const running = playback.tasks.filter((task) => task.start <= time && time < task.finish);
  const done = playback.tasks.filter((task) => task.finish <= time);
  const positions = steps.map((step) => positionIn(step, time));
  const layers = {
    radius: circles(running.filter((task) => task.radius > 0)),
    done: coordinates(done.map((task) => task.at)),
    robots: coordinates(positions),
  };
  const traces = Object.keys(layers).map((name) => figures.map.data.findIndex((trace) => trace.meta === name));
  const values = Object.values(layers);
  const names = figures.map.data[traces[2]].hovertext.map((name, at) => (steps[at].doing === "is lost" ? `${name} (lost)` : name));
  const text = [[], [], robotLabels(positions, names)];
  Plotly.restyle("map", { x: values.map(([x]) => x), y: values.map(([, y]) => y), text }, traces);
}

function show() {
  const time = currentTime();
  const steps = playback.robots.map((robot) => stepAt(robot.steps, time));
  element("time").textContent = label(time);
  element("slider").setAttribute("aria-valuetext", label(time));
  steps.forEach((step, at) => {
    element("doing").children[at].lastChild.textContent = ` ${step.doing}${readings(playback.robots[at], time)}`;
  });
  placeCursor();
  if ("map" in figures) drawMap(time, steps);
}

function togglePlay() {
  const button = element("play");
  const slider = element("slider");
  if (button.textContent === "Pause") {
    button.textContent = "Play";
    return;
  }
  button.textContent = "Pause";
  let value = slider.value === slider.max ? 0 : Number(slider.value);
  let last = performance.now();
  slider.value = value;
  requestAnimationFrame(function advance(now) {
    if (button.textContent !== "Pause") return;
    if (Math.abs(slider.value - value) > 1) value = Number(slider.value); // it was dragged meanwhile
    value += (Math.max(0, now - last) / 1000 / SECONDS_TO_PLAY) * slider.max;
    last = now;
    slider.value = value;
    show();
    if (value >= slider.max) button.textContent = "Play";
    else requestAnimationFrame(advance);
  });
}

function startPlayback() {
  for (const robot of playback.robots) {
    const item = element("doing").appendChild(document.createElement("li"));
    const name = document.createElement("b");
    name.textContent = robot.name;
    name.style.color = robot.colour;
    item.append(name, "");
  }
  element("gantt").appendChild(document.createElement("div")).id = "cursor";
  element("gantt").on("plotly_afterplot", placeCursor);
  element("slider").addEventListener("input", show);
  element("play").addEventListener("click", togglePlay);
  show();
}

const drawn = Object.entries(figures).map(([name, figure]) =>
  Plotly.newPlot(name, figure.data, figure.layout, { responsive: true, displaylogo: false, showSendToCloud: false }),
);
Promise.all(drawn).then(() => playback && startPlayback());
