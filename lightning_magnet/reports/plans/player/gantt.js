// The Gantt chart: a row for each robot, a simulated day's arrivals and drops, and the robots' charge and load.

const STRIP = 7; // pixels above a row's bars, in which the deadlines are drawn
const MARKS_ROW = 22;
const GAUGE_ROW = 100;
const MOST_LINKS = 15; // team tasks in view, past which the lines that join their robots would hide the bars

function ganttChart(day, timeline, follow) {
  const section = d3.select("#gantt");
  const plot = section.select(".plot");
  const axis = section.select(".time-axis");
  const svg = plot.append("svg");
  const [marks, numbers] = [svg.append("g"), svg.append("g")];
  const labels = plot.append("div").attr("class", "labels");
  const pointed = plot.append("svg").attr("class", "moving");
  const future = plot.append("div").attr("id", "future").attr("class", "moving").property("hidden", !day.simulated);
  const cursor = plot.append("div").attr("id", "cursor").attr("class", "moving");

  const usualHeight = Math.round(Math.max(26, Math.min(66, 560 / day.robots.length)));
  const robotRows = day.robots.map((robot) => ({ robot }));
  const dropped = day.tasks.filter((task) => "dropped" in task);
  const eventRows = [
    {
      name: "Arrived",
      tasks: day.tasks,
      timeOf: (task) => task.known,
      class: "arrived",
      shape: (x, y) => `M${x},${y - 5}v10`,
    },
    { name: "Dropped", tasks: dropped, timeOf: (task) => task.dropped, class: "dropped", shape: cross },
  ].filter((row) => day.simulated && row.tasks.length > 0);
  const limitsIn = (gauge, robots) => [...new Set(robots.flatMap((robot) => robot.limits[gauge.name] ?? []))];
  const gaugeRows = day.gauges.map((gauge) => {
    const amounts = day.robots.flatMap((robot) => (robot.levels[gauge.name] ?? []).map(([, amount]) => amount));
    return { gauge, name: gauge.name, extent: d3.extent([0, ...limitsIn(gauge, day.robots), ...d3.extent(amounts)]) };
  });
  const rows = [...robotRows, ...eventRows, ...gaugeRows];
  for (const row of rows) {
    const names = section.select(".names");
    row.heading = row.robot ? robotButton(names, row.robot, follow) : names.append("div").text(row.name);
  }

  let view = { time: timeline.start, followed: null };
  let [width, height] = [0, 0];
  let x = d3.scaleLinear();
  const isInView = (start, end) => x(end) >= 0 && x(start) <= width;
  const inView = (time) => Math.max(-4, Math.min(width + 4, x(time)));
  const fading = (robot) => (view.followed && view.followed !== robot ? " faded" : "");
  const zoom = zoomable(
    section,
    Math.max(1, (timeline.end - timeline.start) / shortestTask()),
    drawZoomed,
    cursorIfInView,
  );

  function shortestTask() {
    return Math.min(
      10 * timeline.step,
      d3.min(day.tasks, (task) => task.finish - task.start || undefined) ?? timeline.step,
    );
  }

  function cursorIfInView() {
    return x(view.time) > 0 && x(view.time) < width ? [x(view.time), 0] : undefined;
  }

  function layOut() {
    height = 0;
    for (const row of rows) {
      row.top = height;
      row.height = row.gauge ? GAUGE_ROW : row.tasks ? MARKS_ROW : row.robot === view.followed ? 66 : usualHeight;
      row.heading.style("height", `${row.height}px`);
      height += row.height;
    }
    width = widthOf(plot);
    zoom.fit(width, height);
  }

  function drawZoomed(transform) {
    x = transform.rescaleX(d3.scaleLinear([timeline.start, timeline.end], [6, width - 8]));
    const ticks = timeline.ticks(...[0, width].map(x.invert), Math.max(3, width / 70));
    const grid = [
      ...ticks.map((tick) => `M${x(tick.time)},0V${height}`),
      ...rows.map((row) => `M0,${row.top + row.height - 0.5}H${width}`),
    ];
    const teams = day.tasks.filter(
      (task) => task.robots.length > 1 && isInView(task.start, task.start) && !task.robots.every(fading),
    );
    const areLinked = teams.length <= MOST_LINKS;
    drawAxis(ticks);
    drawMarks(marks, [
      { class: "grid", d: grid.join("") },
      ...robotRows.flatMap((row) => barsOf(row, ["absent", "wait", "travel"])),
      { class: "team", d: areLinked ? teams.map(linkOf).join("") : "" },
      ...robotRows.flatMap((row) => [...barsOf(row, ["charge", "broken", "work"]), ...limitsOf(row)]),
      {
        class: "team",
        d: teams
          .map((task) =>
            areLinked
              ? dotsOf(task, task.robots, 3)
              : dotsOf(
                  task,
                  task.robots.filter((robot) => !fading(robot)),
                  1.3,
                ),
          )
          .join(""),
      },
      ...eventRows.map((row) => ({
        class: row.class,
        d: row.tasks.map((task) => row.shape(x(row.timeOf(task)), row.top + MARKS_ROW / 2)).join(""),
      })),
      ...gaugeRows.flatMap(levelsOf),
      { class: "replanned", d: day.replanned === null ? "" : `M${x(day.replanned)},0V${height}` },
    ]);
    drawLabels();
    drawMarks(pointed, []);
    placeCursor();
  }

  function drawAxis(ticks) {
    const tall = timeline.namesDays ? 32 : 18;
    const offset = section.select(".names").node().offsetWidth + 1;
    const texts = ticks.flatMap(({ time, lines }) =>
      lines.map((text, at) => ({
        text,
        x: offset + Math.min(x(time), width - textWidth(text) / 2 - 1),
        y: tall - 5 - LINE * (lines.length - 1 - at),
        anchor: "middle",
      })),
    );
    drawTexts(axis.attr("height", tall), [{ text: timeline.title, x: 0, y: tall - 5 }, ...texts]);
  }

  function extentOf(row, kind) {
    const [top, tall] = [row.top + STRIP, row.height - STRIP - 3];
    return kind === "travel" ? [top + tall / 2 - 2, 4] : [top, tall];
  }

  function outline(row, bar) {
    const [top, tall] = extentOf(row, bar.kind);
    return box(
      inView(bar.start),
      top,
      Math.max(bar.kind === "work" ? 2 : 0, inView(bar.end) - inView(bar.start)),
      tall,
    );
  }

  function barsOf(row, kinds) {
    return kinds.map((kind) => {
      const bars = row.robot.bars.filter((bar) => bar.kind === kind && isInView(bar.start, bar.end));
      const fill = kind === "work" || kind === "broken" ? { fill: row.robot.colour } : {};
      return {
        class: kind + fading(row.robot),
        "data-robot": row.robot.name,
        d: bars.map((bar) => outline(row, bar)).join(""),
        ...fill,
      };
    });
  }

  // A deadline is tied to the finish of its own task, above the bars, so that it is not taken for another's.
  function deadlineOf(row, bar) {
    const [due, y] = [x(bar.task.due), row.top + 2.5];
    return `M${inView(bar.end)},${row.top + STRIP}V${y}m0,0H${inView(bar.task.due)}M${due - 3},${y - 2}h6l-3,5z`;
  }

  function limitsOf(row) {
    const work = row.robot.bars.filter((bar) => bar.task);
    const late = work.filter((bar) => bar.task.late && isInView(bar.start, bar.end));
    // One that would lie over another task is drawn only while its own is pointed at.
    const isClear = (bar, at) =>
      bar.task.due >= Math.min(bar.start, work[at - 1]?.end ?? -Infinity) &&
      bar.task.due <= Math.max(bar.end, work[at + 1]?.start ?? timeline.end);
    const deadlines = (areMissed) =>
      work
        .filter((bar, at) => isClear(bar, at) && Boolean(bar.task.late) === areMissed)
        .map((bar) => deadlineOf(row, bar));
    const { shiftEnd } = row.robot;
    return [
      { class: "late", d: late.map((bar) => outline(row, bar)).join("") },
      { class: "deadline missed", d: deadlines(true).join("") },
      { class: "deadline", d: deadlines(false).join("") },
      { class: "shift-end", d: shiftEnd === null ? "" : `M${inView(shiftEnd)},${row.top + 2}v${row.height - 4}` },
    ].map((mark) => ({ ...mark, class: mark.class + fading(row.robot) }));
  }

  function teamSpot(task, robot) {
    return [x(task.start) + 3, robotRows[robot.index].top + STRIP - 1];
  }

  function linkOf(task) {
    return `M${task.robots.map((robot) => teamSpot(task, robot)).join("L")}`;
  }

  function dotsOf(task, robots, radius) {
    return robots.map((robot) => dot(...teamSpot(task, robot), radius)).join("");
  }

  function gaugeScale({ extent: [low, high], top }) {
    return d3.scaleLinear([low, high || 1], [top + GAUGE_ROW - 6, top + 12]);
  }

  function levelsOf(row) {
    const y = gaugeScale(row);
    const line = d3.line(
      ([time]) => x(time),
      ([, amount]) => y(amount),
    );
    const robots = day.robots.filter((robot) => row.gauge.name in robot.levels && !fading(robot));
    return [
      {
        class: "limit",
        d: limitsIn(row.gauge, robots)
          .map((limit) => `M0,${y(limit)}H${width}`)
          .join(""),
      },
      ...robots.map((robot) => ({ class: "level", stroke: robot.colour, d: line(robot.levels[row.gauge.name]) })),
    ];
  }

  // A label runs down its bar if that has more room for it than across.
  function labelOf(row, bar, following) {
    const left = Math.max(0, x(bar.start));
    const wide = Math.min(width, x(bar.end)) - left;
    if (!bar.label || wide < 0) return [];
    if (wide < LINE - 2) return labelBeside(row, bar, following);
    const [top, tall] = extentOf(row, bar.kind);
    const longestWord = d3.max(bar.label.split(" "), (word) => textWidth(word)) + 6;
    const isUpright = tall > wide && wide < Math.max(longestWord, 30);
    const [along, across] = isUpright ? [tall, wide] : [wide, tall];
    const mates = (bar.task?.robots ?? []).filter((robot) => robot !== row.robot).map((robot) => robot.name);
    const parts = [bar.label];
    if (mates.length > 0) parts.push(`with ${listed(mates)}`);
    if (bar.task?.due !== undefined) parts.push(`${bar.task.late ? "late, " : ""}due ${timeline.text(bar.task.due)}`);
    const lines = Math.max(1, Math.floor(across / LINE));
    const text = lines > 1 ? parts.join("\n") : oneLine(parts, along - 6, bar);
    if (!text) return labelBeside(row, bar, following);
    const spare = (across - lines * LINE) / 2;
    const [boxLeft, boxTop] = isUpright ? [left + spare, top] : [left, top + spare];
    return {
      text,
      class: [bar.kind, lines > 1 ? "wraps" : "", isUpright ? "upright" : ""].join(" "),
      style: `left:${boxLeft}px;top:${boxTop}px;inline-size:${along}px;block-size:${lines * LINE}px;--lines:${lines}`,
      ink: bar.kind === "work" ? inkOn(row.robot.colour) : null,
    };
  }

  // As much as fits. Names such as "Pallet 17" differ in their ends, so the end is kept where it has a number.
  function oneLine([name, ...remarks], room, bar) {
    const number = bar.kind !== "wait" && / (\S*\d\S*)$/.exec(name)?.[1];
    const forms = [[name, ...remarks].join(" · "), name, ...(number ? [`…${number}`] : [])];
    return forms.find((form) => textWidth(form) <= room) ?? (room >= 34 ? name : "");
  }

  // A task too short for its name has it above the trip that follows.
  function labelBeside(row, bar, following) {
    if (!bar.task || !["travel", "off"].includes(following?.kind)) return [];
    const left = x(bar.end) + 2;
    const room = Math.min(width, x(following.end)) - left;
    const top = row.top + STRIP + (row.height - STRIP - 3) / 2 - LINE - 1;
    const text = room > 24 && oneLine([bar.label], room - 6, bar);
    return !text ? [] : { text, class: "beside", style: `left:${left}px;top:${top}px;width:${room}px`, ink: null };
  }

  function drawLabels() {
    const shown = robotRows
      .filter((row) => !fading(row.robot))
      .flatMap((row) => row.robot.bars.flatMap((bar, at, bars) => labelOf(row, bar, bars[at + 1])));
    labels
      .selectAll("span")
      .data(shown)
      .join("span")
      .attr("class", (label) => label.class)
      .attr("style", (label) => label.style)
      .style("color", (label) => label.ink)
      .text((label) => label.text);
    const scale = (row) =>
      gaugeScale(row)
        .ticks(2)
        .map((amount) => ({ text: amount, x: 2, y: gaugeScale(row)(amount) - 1 }));
    drawTexts(numbers, gaugeRows.flatMap(scale));
  }

  function placeCursor() {
    cursor.style("translate", `${inView(view.time)}px`);
    future.style("translate", `${inView(view.time) + (view.time < timeline.end ? 0 : width)}px`);
  }

  function barLines(row, across) {
    const { robot } = row;
    const near = (bar) => bar.kind === "work" && across >= x(bar.start) - 1 && across <= x(bar.start) + 3;
    const bar = robot.bars.findLast(near) ?? robot.bars[indexAt(robot.bars, x.invert(across), (each) => each.start)];
    if (bar.kind === "off") return null;
    drawMarks(pointed, [
      {
        class: bar.task?.late ? "deadline missed" : "deadline",
        d: bar.task?.due === undefined ? "" : deadlineOf(row, bar),
      },
      { class: "team", d: bar.task?.robots.length > 1 ? linkOf(bar.task) + dotsOf(bar.task, bar.task.robots, 3) : "" },
    ]);
    const times = `${timeline.text(bar.start)} to ${timeline.text(bar.end)} (${timeline.length(bar.end - bar.start)})`;
    return [`${robot.name} ${bar.doing}`, ...(bar.details ?? [times])];
  }

  function gaugeLines(row, time, down) {
    const { name } = row.gauge;
    const amountOf = (robot) => valuesAt(robot.levels[name], time)[0];
    const y = gaugeScale(row);
    const robot = d3.least(
      day.robots.filter((each) => name in each.levels && !fading(each)),
      (each) => Math.abs(y(amountOf(each)) - down),
    );
    return robot && [robot.name, `${name} ${amountText(amountOf(robot))} at ${timeline.text(time)}`];
  }

  withTooltip(plot, (across, down) => {
    drawMarks(pointed, []);
    const row = rows.find((each) => down >= each.top && down < each.top + each.height);
    if (!row || (day.simulated && across > x(view.time) + 5)) return null;
    if (row.robot) return barLines(row, across);
    if (row.gauge) return gaugeLines(row, x.invert(across), down);
    const near = row.tasks.filter(
      (task) => Math.abs(x(row.timeOf(task)) - across) < 6 && row.timeOf(task) <= view.time,
    );
    return near.length > 0 ? taskLines(near, day, timeline, view.time) : null;
  });

  const kinds = new Set(day.robots.flatMap((robot) => robot.bars.map((bar) => bar.kind)));
  const bar = (name, kind) => [
    name,
    kinds.has(kind),
    { class: kind, fill: COLOURS[0], d: kind === "travel" ? box(1, 5, 18, 4) : box(1, 1, 18, 12) },
  ];
  drawLegend(section, [
    bar("task", "work"),
    bar("travel", "travel"),
    bar("wait", "wait"),
    bar("charging", "charge"),
    bar("broken off", "broken"),
    bar("robot lost", "absent"),
    [
      "team task",
      day.tasks.some((task) => task.robots.length > 1),
      { class: "team", d: `${dot(10, 3, 2)}M10,3V11${dot(10, 11, 2)}` },
    ],
    ["late", day.tasks.some((task) => task.late), { class: "late", d: box(2, 2, 16, 10) }],
    [
      "deadline (point at a task to see its own)",
      day.tasks.some((task) => "due" in task),
      { class: "deadline", d: "M1,11V6m0,0H15M12,4h6l-3,5z" },
    ],
    [
      "shift ends",
      day.robots.some((robot) => robot.shiftEnd !== null && robot.shiftEnd <= timeline.end),
      { class: "shift-end", d: "M10,0v14" },
    ],
    ["re-planned", day.replanned !== null, { class: "replanned", d: "M10,0v14" }],
    ...day.gauges.map((gauge) => [
      gauge.limit,
      limitsIn(gauge, day.robots).length > 0,
      { class: "limit", d: "M0,7h20" },
    ]),
  ]);

  return {
    layOut,
    show(next) {
      const last = view;
      view = next;
      if (view.followed !== last.followed) layOut();
      if (view.time !== last.time && (x(view.time) < 0 || x(view.time) > width))
        zoom.pan(0.15 * width - x(view.time), 0);
      placeCursor();
    },
  };
}
