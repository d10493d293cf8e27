// What the chart and the map share: colours, marks, legends, zooming and the tooltip.

// Okabe and Ito's colours come first. None is red, which warns, or yellow, which charges.
const COLOURS = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#8c6d31",
  "#7b3294",
  "#999933",
  "#1f2f7a",
  "#7fe0c3",
  "#1b5e20",
  "#c9b3f5",
  "#e0249a",
  "#5b3a29",
  "#8fd14f",
  "#ffc4a3",
  "#5c5cff",
  "#4f6b72",
  "#00c2d1",
  "#6d1b4b",
];
const GOLDEN_ANGLE = 137.508;
const LINE = 13; // pixels of a line of a label

function colourOf(robot) {
  return COLOURS[robot] ?? d3.hcl(robot * GOLDEN_ANGLE, 45, [40, 75, 57][robot % 3]).formatHex();
}

// A page that is hidden has no width, from which no scale could be made.
const widthOf = (plot) => Math.max(120, plot.node().clientWidth);
const inkOn = (colour) => (d3.lab(colour).l > 55 ? "#111" : "white");
const box = (left, top, width, height) => `M${left},${top}h${width}v${height}h${-width}z`;
const cross = (x, y, size = 4) =>
  `M${x - size},${y - size}l${2 * size},${2 * size}m0,${-2 * size}l${-2 * size},${2 * size}`;
const dot = (x, y, radius) =>
  `M${x - radius},${y}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;
const diamond = (x, y, size) => `M${x},${y - size}l${size},${size}l${-size},${size}l${-size},${-size}z`;
const triangle = (x, y, size) => `M${x},${y - size}l${size},${1.7 * size}h${-2 * size}z`;
const listed = (names) => new Intl.ListFormat("en-GB").format(names);
const counted = d3.format(",");

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font = "11px") {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// Each mark is the attributes of a path. Thousands of bars make a few paths, which keeps a large plan quick.
function drawMarks(layer, marks) {
  layer
    .selectAll("path")
    .data(marks.filter((mark) => mark.d))
    .join("path")
    .each(function (mark) {
      for (const name of this.getAttributeNames()) if (!(name in mark)) this.removeAttribute(name);
      for (const [name, value] of Object.entries(mark))
        if (this.getAttribute(name) !== String(value)) this.setAttribute(name, value);
    });
}

function drawLegend(section, keys) {
  for (const [name, isUsed, mark] of keys) {
    if (!isUsed) continue;
    const key = section.select(".legend").append("span");
    drawMarks(key.append("svg"), [mark]);
    key.append("span").text(name);
  }
}

function robotButton(parent, robot, follow) {
  const button = parent.append("button").attr("type", "button").attr("title", `Follow ${robot.name}`).datum(robot);
  button.append("span").attr("class", "swatch").style("background", robot.colour);
  button.append("span").text(robot.name);
  return button.on("click", () => follow(robot));
}

// The buttons, a pinch and Ctrl with the wheel zoom. The wheel alone and one finger are left to scroll the page.
function zoomable(section, most, draw, centre = () => undefined) {
  const plot = section.select(".plot");
  const zoom = d3
    .zoom()
    .scaleExtent([1, most])
    .filter((event) =>
      event.type === "wheel"
        ? event.ctrlKey || event.metaKey
        : event.touches
          ? event.touches.length > 1
          : !event.button,
    )
    .wheelDelta((event) => Math.max(-0.5, Math.min(0.5, -event.deltaY * (event.deltaMode ? 0.2 : 0.02))))
    .on("zoom", ({ transform }) => {
      plot.classed("zoomed", transform.k > 1);
      section.selectAll(".out, .whole").property("disabled", transform.k === 1);
      draw(transform);
    });
  const pan = (x, y) =>
    plot.call(zoom.translateBy, x / d3.zoomTransform(plot.node()).k, y / d3.zoomTransform(plot.node()).k);
  const fingers = new Map();
  plot
    .call(zoom)
    .on("dblclick.zoom", null)
    .on("pointerdown.pan", (event) => event.pointerType === "touch" && fingers.set(event.pointerId, event))
    .on("pointerup.pan pointercancel.pan", (event) => fingers.delete(event.pointerId))
    .on("pointermove.pan", (event) => {
      const last = fingers.get(event.pointerId);
      if (!last) return;
      fingers.set(event.pointerId, event);
      if (fingers.size === 1) pan(event.clientX - last.clientX, event.clientY - last.clientY);
    });
  section.select(".in").on("click", () => plot.call(zoom.scaleBy, 2, centre()));
  section.select(".out").on("click", () => plot.call(zoom.scaleBy, 0.5, centre()));
  section.select(".whole").on("click", () => plot.call(zoom.transform, d3.zoomIdentity));

  // The same part stays in view when the plot's size changes.
  let before = null;
  function fit(width, height) {
    const { k, x, y } = d3.zoomTransform(plot.node());
    const [across, down] = before ? [width / before[0], height / before[1]] : [1, 1];
    before = [width, height];
    zoom.extent([[0, 0], before]).translateExtent([[0, 0], before]);
    plot.call(zoom.transform, d3.zoomIdentity.translate(x * across, y * down).scale(k));
  }
  return { fit, pan };
}

// `linesAt` tells what lies at a point of the plot, as lines of text. It is called with nothing when the tip closes.
function withTooltip(plot, linesAt) {
  const tip = document.getElementById("tip");
  function close() {
    tip.hidden = true;
    linesAt();
  }
  function open(event) {
    const lines = event.buttons ? null : linesAt(...d3.pointer(event, plot.node()));
    tip.hidden = !lines;
    if (!lines) return;
    tip.textContent = lines.join("\n");
    const { clientWidth, clientHeight } = document.documentElement;
    const left = Math.min(event.clientX + 12, clientWidth - tip.offsetWidth - 4);
    const below = event.clientY + 18;
    const top = below + tip.offsetHeight < clientHeight ? below : event.clientY - 18 - tip.offsetHeight;
    tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  }
  plot.on("mousemove.tip click.tip", open).on("mouseleave.tip", close);
  addEventListener("scroll", close, { passive: true });
}

function drawTexts(layer, texts) {
  layer
    .selectAll("text")
    .data(texts)
    .join("text")
    .attr("class", (each) => each.class)
    .attr("x", (each) => each.x)
    .attr("y", (each) => each.y)
    .attr("text-anchor", (each) => each.anchor)
    .text((each) => each.text);
}

// A charge or a load.
function amountText(amount) {
  return Number(Math.abs(amount) >= 100 ? amount.toFixed(0) : Number(amount.toFixed(9)).toPrecision(3));
}

// What is known at this time of one task, or in short of several.
function taskLines(tasks, day, timeline, time) {
  function fate(task) {
    const state = stateOf(task, time);
    const team = listed(task.robots.map((robot) => robot.name));
    if (state === "dropped")
      return `${day.simulated ? `dropped at ${timeline.text(task.dropped)}` : "left out"}: ${task.why}`;
    if (state === "done") return `done${task.late ? " late" : ""} by ${team} at ${timeline.text(task.finish)}`;
    if (state === "running") return `under way with ${team} since ${timeline.text(task.start)}`;
    if (day.simulated) return "waiting";
    return "dropped" in task
      ? "left out when the plan is changed"
      : `${team} will start it at ${timeline.text(task.start)}`;
  }
  if (tasks.length > 1) {
    const more = tasks.length > 6 ? [`and ${counted(tasks.length - 6)} more`] : [];
    return [
      `${counted(tasks.length)} tasks`,
      ...tasks.slice(0, 6).map((task) => `${task.name}: ${fate(task)}`),
      ...more,
    ];
  }
  const [task] = tasks;
  const arrival = day.simulated ? [`arrived at ${timeline.text(task.known)}`] : [];
  return [task.name, ...arrival, ...("due" in task ? [`due ${timeline.text(task.due)}`] : []), fate(task)];
}
