// The map: the lanes, the routes, each task as it stands at the time, and the robots, with as many names as fit.

const STATES = ["done", "dropped", "open", "running"]; // of tasks; each is drawn over those before it
const [ABOVE, BELOW, LEFT, RIGHT] = [
  [0, -1],
  [0, 1],
  [-1, 0],
  [1, 0],
];
const PIXELS_PER_NAME = 6000; // of the map's area, so that names do not hide it
const LONGEST_NAME = 26; // letters
const TOGETHER = 12; // pixels, within which robots share a label and the pointer finds a task
const MARGIN = 34; // pixels

function isClearOf(boxes, { left, right, top, bottom }) {
  return !boxes.some((box) => left < box.right && box.left < right && top < box.bottom && box.top < bottom);
}

function mapChart(day, timeline) {
  const section = d3.select("#map");
  const plot = section.select(".plot");
  const [ground, routes, names, tasks] = ["ground", "routes", "task-names", "tasks"].map((name) =>
    plot.append("svg").attr("class", name),
  );
  for (const layer of [routes, names, tasks]) layer.classed("moving", true);
  const robots = plot.append("svg").attr("class", "moving robots");
  const { lanes, chargers, unit, waysUnknown } = day.ground;
  const placed = day.tasks.filter((task) => task.at);
  const movers = day.robots.filter((robot) => robot.track.length > 0);
  const homes = day.robots.filter((robot) => robot.home);
  const points = [
    ...placed.map((task) => task.at),
    ...homes.map((robot) => robot.home),
    ...chargers.map((each) => each.at),
    ...lanes.flat(),
  ];
  const [xs, ys] = [0, 1].map((axis) => d3.extent(points, (point) => point[axis]));
  const size = Math.max(xs[1] - xs[0], ys[1] - ys[0]) || 1;
  const radius = placed.length > 150 ? 3 : 5;

  let view = { time: timeline.start, followed: null };
  let [width, height] = [0, 0];
  let [x, y] = [d3.scaleLinear(), d3.scaleLinear()];
  let nameBoxes = [];
  let drawnStates = "";
  const spot = (point) => [x(point[0]), y(point[1])];
  const isInView = ([across, down]) => across >= 0 && across <= width && down >= 0 && down <= height;
  const isFollowed = (robot) => !view.followed || view.followed === robot;
  const position = (robot) => spot(valuesAt(robot.track, view.time));
  const barOf = (robot) => robot.bars[indexAt(robot.bars, view.time, (bar) => bar.start)];
  const zoom = zoomable(section, 1000, drawZoomed, () =>
    view.followed?.track.length ? [position(view.followed)].find(isInView) : undefined,
  );

  function layOut() {
    width = widthOf(plot);
    const wanted = ((width - 2 * MARGIN) * (ys[1] - ys[0])) / (xs[1] - xs[0] || size) + 2 * MARGIN;
    height = Math.round(Math.max(260, Math.min(wanted, 1.2 * width, innerHeight - 170)));
    plot.style("height", `${height}px`);
    zoom.fit(width, height);
  }

  function drawZoomed(transform) {
    const pixels = Math.min(
      (width - 2 * MARGIN) / (xs[1] - xs[0] || size),
      (height - 2 * MARGIN) / (ys[1] - ys[0] || size),
    );
    const scale = (ends, range) =>
      d3.scaleLinear(
        [-1, 1].map((side) => d3.mean(ends) + (side * d3.max(range)) / pixels / 2),
        range,
      );
    [x, y] = [transform.rescaleX(scale(xs, [0, width])), transform.rescaleY(scale(ys, [height, 0]))];
    drawGround();
    drawRoutes();
    drawTasks();
    drawRobots();
  }

  function drawGround() {
    const gap = d3.tickStep(...x.domain(), width / 90);
    const ticks = (scale) => d3.ticks(...scale.domain(), Math.abs(scale.domain()[1] - scale.domain()[0]) / gap);
    const text = (number) => `${number}${unit ? ` ${unit}` : ""}`;
    drawMarks(ground, [
      {
        class: "grid",
        d: [...ticks(x).map((at) => `M${x(at)},0V${height}`), ...ticks(y).map((at) => `M0,${y(at)}H${width}`)].join(""),
      },
      { class: "lane", d: lanes.map((ends) => `M${ends.map(spot).join("L")}`).join("") },
      { class: "charge", d: chargers.map((charger) => triangle(...spot(charger.at), 10)).join("") },
      {
        class: "home",
        d: homes
          .filter(isFollowed)
          .map((robot) => box(x(robot.home[0]) - 7, y(robot.home[1]) - 7, 14, 14))
          .join(""),
      },
    ]);
    drawTexts(ground, [
      ...ticks(x)
        .filter((at) => x(at) > 40 && x(at) + textWidth(text(at)) / 2 < width)
        .map((at) => ({ text: text(at), x: x(at), y: height - 4, anchor: "middle" })),
      ...ticks(y)
        .filter((at) => y(at) < height - 16)
        .map((at) => ({ text: text(at), x: 2, y: y(at) - 2 })),
    ]);
  }

  // A simulated robot's route goes only as far as it has come.
  function drawRoutes() {
    const until = day.simulated ? view.time : Infinity;
    const route = (robot) => [
      ...robot.track.filter(([time]) => time <= until).map(([, ...point]) => point),
      valuesAt(robot.track, until),
    ];
    const look = view.followed
      ? { "stroke-width": 2.5 }
      : { "stroke-width": 1.5, opacity: placed.length > 60 ? 0.3 : 0.6 };
    const marks = movers.filter(isFollowed).map((robot) => ({
      class: "route",
      "data-robot": robot.name,
      stroke: robot.colour,
      d: `M${route(robot).map(spot).join("L")}`,
      ...look,
    }));
    drawMarks(routes, marks);
  }

  function shownTasks() {
    return placed.filter(
      (task) => stateOf(task, view.time) !== "unknown" && (!view.followed || task.robots.includes(view.followed)),
    );
  }

  function lookOf(task) {
    const state = stateOf(task, view.time);
    if (state === "dropped") return "dropped #000";
    return `${state} ${(day.simulated && state === "open") || "dropped" in task ? "#222" : (view.followed ?? task.robots[0]).colour}`;
  }

  function drawTasks() {
    const shown = shownTasks();
    const isUnsafe = (task) => task.radius && stateOf(task, view.time) === "running";
    const marks = d3
      .groups(
        d3.sort(shown, (task) => STATES.indexOf(stateOf(task, view.time))),
        lookOf,
      )
      .map(([look, same]) => {
        const [state, colour] = look.split(" ");
        const shape = state === "dropped" ? cross : dot;
        return {
          class: `task ${state}`,
          fill: colour,
          stroke: colour,
          d: same.map((task) => shape(...spot(task.at), radius)).join(""),
        };
      });
    drawMarks(tasks, [
      {
        class: "radius",
        d: shown
          .filter(isUnsafe)
          .map((task) => dot(...spot(task.at), x(task.radius) - x(0)))
          .join(""),
      },
      ...marks,
      {
        class: "late",
        d: shown
          .filter((task) => task.late && view.time > task.due)
          .map((task) => dot(...spot(task.at), radius + 3))
          .join(""),
      },
    ]);
    const chargerLabels = chargers.map((charger) => ({ forms: [[shortened(charger.name)]], at: spot(charger.at) }));
    const labels = [...chargerLabels, ...taskLabels(shown)];
    const room = Math.max(20, Math.round((width * height) / PIXELS_PER_NAME));
    const most = labels.length > 4 * room ? Math.round(room / 2) : room;
    const marked =
      labels.length > room
        ? []
        : labels.map(({ at: [left, top] }) => ({ left: left - 5, right: left + 5, top: top - 5, bottom: top + 5 }));
    const axis = { left: 0, right: width, top: height - LINE, bottom: height };
    nameBoxes = fitted(labels, { font: "11px", sides: [BELOW, RIGHT, LEFT, ABOVE], avoid: [axis, ...marked], most });
    drawnStates = states();
  }

  function states() {
    return placed.map((task) => stateOf(task, view.time) + (task.late && view.time > task.due ? "!" : "")).join();
  }

  // Tasks at one point share a label, which lists them if there is room. A followed robot's are numbered in its order.
  function taskLabels(shown) {
    const turns = new Map(
      (view.followed?.bars ?? []).filter((bar) => bar.task).map((bar, at) => [bar.task, `${at + 1}. `]),
    );
    const nameOf = (task) => (turns.get(task) ?? "") + shortened(task.name);
    const rank = (task) =>
      day.simulated ? -STATES.indexOf(stateOf(task, view.time)) : "dropped" in task || task.late ? 0 : 1;
    const inOrder = d3.sort(
      shown.filter((task) => isInView(spot(task.at))),
      rank,
      (task) => turns.size && task.start,
    );
    const mostListed = view.followed || d3.zoomTransform(plot.node()).k > 1 ? 8 : 2;
    return d3
      .groups(inOrder, (task) => String(task.at))
      .map(([, same]) => {
        const [first] = same;
        const short = first.place
          ? `${shortened(first.place)}: ${same.length} tasks`
          : `${nameOf(first)} +${same.length - 1} more`;
        const forms = [...(same.length <= mostListed ? [same.map(nameOf)] : []), ...(same.length > 1 ? [[short]] : [])];
        return {
          forms,
          at: spot(first.at),
          class: same.every((task) => stateOf(task, view.time) === "dropped") ? "dropped" : null,
        };
      });
  }

  function shortened(name) {
    return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
  }

  function drawNames(layer, boxes) {
    const lines = (box) =>
      box.lines.map((text, at) => ({ text, class: box.class, x: box.left + 2, y: box.top + LINE * at + 10 }));
    drawTexts(layer, boxes.flatMap(lines));
  }

  // A label has `forms`, each some lines of text, and takes the first that finds a free place around its point, if
  // possible clear of the boxes in `avoid`. If none does, it is left out, unless it `must` be shown.
  function fitted(labels, { font, sides, avoid, most = Infinity, must = false }) {
    const taken = [];
    for (const label of labels.filter((each) => isInView(each.at)).slice(0, 5 * most)) {
      const choices = label.forms.flatMap((lines) => {
        const [wide, tall] = [d3.max(lines, (line) => textWidth(line, font)) + 4, LINE * lines.length];
        return sides.map(([across, down]) => {
          const left = Math.max(0, Math.min(width - wide, label.at[0] - wide / 2 + across * (wide / 2 + 8)));
          const top = Math.max(0, Math.min(height - tall, label.at[1] - tall / 2 + down * (tall / 2 + 8)));
          return { lines, class: label.class, left, top, right: left + wide, bottom: top + tall };
        });
      });
      const point = { left: label.at[0], right: label.at[0], top: label.at[1], bottom: label.at[1] };
      const free = choices.filter((box) => isClearOf(taken, box) && isClearOf([point], box));
      const choice = free.find((box) => isClearOf(avoid, box)) ?? free[0] ?? (must ? choices[0] : null);
      if (choice) taken.push(choice);
      if (taken.length === most) break;
    }
    return taken;
  }

  function drawRobots() {
    const shown = movers
      .filter(isFollowed)
      .map((robot) => ({ robot, at: position(robot), isAway: barOf(robot).kind === "absent" }));
    drawMarks(
      robots,
      shown.map(({ robot, at, isAway }) => ({
        class: isAway ? "robot absent" : "robot",
        "data-robot": robot.name,
        fill: robot.colour,
        d: diamond(...at, 8),
      })),
    );
    const groups = [];
    for (const { robot, at, isAway } of shown) {
      const name = shortened(robot.name) + (isAway && barOf(robot).label === "lost" ? " (lost)" : "");
      const group = groups.find((other) => Math.hypot(other.at[0] - at[0], other.at[1] - at[1]) < TOGETHER);
      if (group) group.names.push(name);
      else groups.push({ at, names: [name] });
    }
    const joined = (names) =>
      names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : names.join(", ");
    const labels = groups.map(({ at, names }) => ({ forms: [[joined(names)]], at, class: "robot-name" }));
    const sides = [ABOVE, RIGHT, LEFT, BELOW, [0, -2], [0, 2]];
    const boxes = fitted(labels, { font: "bold 12px", sides, avoid: nameBoxes, must: shown.length <= 40 });
    drawNames(robots, boxes);
    drawNames(
      names,
      nameBoxes.filter((box) => isClearOf(boxes, box)),
    );
  }

  withTooltip(plot, (across, down) => {
    if (across === undefined) return null;
    const distance = (at) => Math.hypot(at[0] - across, at[1] - down);
    const nearest = d3.least(shownTasks(), (task) => distance(spot(task.at)));
    const there =
      nearest && distance(spot(nearest.at)) < TOGETHER
        ? shownTasks().filter((task) => String(task.at) === String(nearest.at))
        : [];
    const slots = ({ slots }) => (slots === null ? "" : `, for ${slots} at a time`);
    const lines = [
      ...(there.length > 0 ? taskLines(there, day, timeline, view.time) : []),
      ...chargers
        .filter((each) => distance(spot(each.at)) < TOGETHER)
        .map((each) => `${each.name}: a charger${slots(each)}`),
      ...movers
        .filter((robot) => isFollowed(robot) && distance(position(robot)) < TOGETHER)
        .slice(0, 8)
        .map((robot) => `${robot.name} ${barOf(robot).doing}`),
      ...homes
        .filter((robot) => isFollowed(robot) && distance(spot(robot.home)) < TOGETHER)
        .slice(0, 3)
        .map((robot) => `${robot.name}'s home`),
    ];
    return lines.length > 0 ? lines : null;
  });

  const scaleNote = unit ? `Lengths are in ${unit}.` : "Lengths are in the unit of the problem's coordinates.";
  section
    .select("header .note")
    .text(waysUnknown ? `${scaleNote} The true ways are not known, so lines are straight.` : scaleNote);
  const task = (name, state, colour = COLOURS[0]) => [
    name,
    true,
    { class: `task ${state}`, fill: colour, stroke: colour, d: dot(10, 7, 5) },
  ];
  drawLegend(section, [
    ["robot", true, { class: "robot", fill: COLOURS[0], d: diamond(10, 7, 6) }],
    day.simulated ? task("waiting", "open", "#222") : task("to do", "open"),
    task("done", "done"),
    [
      day.simulated ? "dropped" : "left out",
      placed.some((each) => "dropped" in each),
      { class: "dropped", d: cross(10, 7) },
    ],
    ["late", placed.some((each) => each.late), { class: "late", d: dot(10, 7, 5) }],
    ["home", homes.length > 0, { class: "home", d: box(4, 1, 12, 12) }],
    ["charger", chargers.length > 0, { class: "charge", d: triangle(10, 8, 7) }],
    ["lane", lanes.length > 0, { class: "lane", d: "M4,7h12" }],
    ["safety radius", placed.some((each) => each.radius), { class: "radius", d: dot(10, 7, 6) }],
  ]);

  return {
    layOut,
    show(next) {
      const last = view;
      view = next;
      if (view.followed !== last.followed) return layOut();
      if (day.simulated) drawRoutes();
      if (states() !== drawnStates) drawTasks();
      drawRobots();
    },
  };
}
