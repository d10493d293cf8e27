// The controls, and the one view that every part of the page shows: a time, and perhaps a robot that is followed.

const SECONDS_TO_PLAY = 30;
const PIXELS_PER_STEP = 2; // at least, while the slider is dragged

// Robots and tasks get references to each other, and each bar its end.
function linked(day, timeline) {
  for (const task of day.tasks) task.robots = [];
  day.robots.forEach((robot, index) => {
    Object.assign(robot, { index, colour: colourOf(index) });
    robot.bars.forEach((bar, at) => {
      bar.key = `${index} ${at}`;
      bar.end = robot.bars[at + 1]?.start ?? timeline.end;
      bar.task = day.tasks[bar.task];
      bar.task?.robots.push(robot);
    });
  });
  for (const task of day.simulated ? [] : day.tasks) {
    // A plan has all its tasks from the first. It leaves some out from then, or from when it was changed.
    task.known = -Infinity;
    if ("dropped" in task) task.dropped = day.replanned ?? -Infinity;
  }
  return day;
}

function tally(day, time) {
  const counts = d3.rollup(
    day.tasks,
    (same) => same.length,
    (task) => stateOf(task, time),
  );
  const count = (state) => counted(counts.get(state) ?? 0);
  const late = d3.sum(day.tasks, (task) => task.late && time >= task.finish);
  const done = `${count("done")} done${late ? ` (${counted(late)} late)` : ""}`;
  if (!day.simulated) return `At this time: ${done}, ${count("running")} under way, ${count("open")} to do.`;
  const arrived = counted(day.tasks.length - (counts.get("unknown") ?? 0));
  return `So far ${arrived} arrived: ${done}, ${count("running")} under way, ${count("open")} waiting, ${count("dropped")} dropped.`;
}

function statusLines(day, timeline, follow) {
  const lines = day.robots.map((robot) => {
    const item = d3.select("#doing").append("li");
    robotButton(item, robot, follow);
    return { robot, item: item.node(), status: item.append("span").node() };
  });
  const itinerary = d3.select("#itinerary");

  function showItinerary({ time, followed }) {
    itinerary.property("hidden", !followed);
    if (!followed) return;
    itinerary.select("h2").text(`The day of ${followed.name}`);
    const bars = followed.bars.filter(
      (bar, at) => (at > 0 || followed.bars.length === 1) && (!day.simulated || bar.start <= time),
    );
    itinerary
      .select("ol")
      .selectAll("li")
      .data(bars, (bar) => bar.key)
      .join((entering) => {
        const items = entering.append("li").attr("class", (bar) => bar.kind);
        items.append("time").text((bar) => timeline.text(bar.start));
        items.append("span").text((bar) => bar.doing + (bar.task?.late ? " (late)" : ""));
        return items;
      })
      .attr("aria-current", (bar) => bar.start <= time && time < bar.end);
  }

  return {
    layOut() {},
    show(view) {
      for (const { robot, item, status } of lines) {
        const levels = Object.entries(robot.levels).map(
          ([name, corners]) => `${name} ${amountText(valuesAt(corners, view.time)[0])}`,
        );
        const { doing } = robot.bars[indexAt(robot.bars, view.time, (bar) => bar.start)];
        const text = ` ${doing}${levels.length > 0 ? ` (${levels.join(", ")})` : ""}`;
        if (status.textContent !== text) status.textContent = text;
        item.hidden = view.followed !== null && view.followed !== robot;
      }
      showItinerary(view);
    },
  };
}

function startPlayer() {
  const element = (id) => document.getElementById(id);
  const [slider, field, play] = ["slider", "time", "play"].map(element);
  const fields = JSON.parse(element("playback").textContent);
  const timeline = (fields.time.clock ? clockTimeline : numberTimeline)(fields.time);
  const day = linked(fields, timeline);
  const parts = [
    ganttChart(day, timeline, follow),
    ...(day.ground ? [mapChart(day, timeline)] : []),
    statusLines(day, timeline, follow),
  ];
  const opening = day.simulated ? timeline.end : (day.replanned ?? timeline.start);
  const within = (time) => Math.max(timeline.start, Math.min(timeline.end, time));
  const onStep = (time, step) => within(timeline.tidy(Math.round(time / step) * step));
  let view = { time: opening, followed: null };
  let player = null;
  let isDragged = false;

  function show(change) {
    view = { ...view, ...change };
    const text = timeline.text(player ? onStep(view.time, timeline.step) : view.time);
    slider.value = view.time;
    slider.setAttribute("aria-valuetext", text);
    if (!player || document.activeElement !== field) field.value = text;
    field.setCustomValidity("");
    element("tally").textContent = tally(day, view.time);
    element("everyone").hidden = view.followed === null;
    if ("followed" in change)
      d3.selectAll(".names button, #doing button").attr("aria-pressed", (robot) => robot === view.followed);
    for (const part of parts) part.show(view);
  }

  // The address holds the view, so that Back, a reload and a bookmark all return to it.
  function remember() {
    const robot = view.followed ? { robot: view.followed.name } : {};
    history.replaceState(null, "", `#${new URLSearchParams({ time: view.time, ...robot })}`);
  }

  function recall() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const time = Number.parseFloat(asked.get("time"));
    show({
      time: Number.isNaN(time) ? opening : within(time),
      followed: day.robots.find((robot) => robot.name === asked.get("robot")) ?? null,
    });
  }

  function follow(robot) {
    show({ followed: robot === view.followed ? null : robot });
    remember();
  }

  function pause() {
    if (!player) return;
    player.stop();
    player = null;
    play.textContent = "Play";
    show({ time: onStep(view.time, timeline.step) });
    remember();
  }

  function resume() {
    const from = view.time < timeline.end ? view.time : timeline.start;
    play.textContent = "Pause";
    player = d3.timer((milliseconds) => {
      show({ time: within(from + (milliseconds / 1000 / SECONDS_TO_PLAY) * (timeline.end - timeline.start)) });
      if (view.time === timeline.end) pause();
    });
  }

  // A drag stops only at round times, as there are fewer pixels than minutes. The arrow keys take the finest step.
  function slide() {
    const time = Number(slider.value);
    const isAtAnEnd = time === timeline.start || time === timeline.end;
    pause();
    show({
      time: isDragged && !isAtAnEnd ? onStep(time, timeline.roundStep(slider.clientWidth / PIXELS_PER_STEP)) : time,
    });
  }

  function goToTyped() {
    const time = timeline.parse(field.value, view.time);
    if (time >= timeline.start && time <= timeline.end) {
      show({ time });
      remember();
    } else {
      field.setCustomValidity(`Type a time from ${timeline.text(timeline.start)} to ${timeline.text(timeline.end)}.`);
      field.reportValidity();
    }
  }

  function layOut() {
    element("player").style.setProperty("--controls", `${element("controls").offsetHeight}px`);
    for (const part of parts) part.layOut();
  }

  Object.assign(slider, { min: timeline.start, max: timeline.end, step: timeline.step });
  const longest = Math.max(timeline.text(timeline.end).length, timeline.text(timeline.end - timeline.step).length, 6);
  field.style.width = `calc(${longest}ch + 1.6rem)`;
  d3.select(slider)
    .on("pointerdown keydown", (event) => (isDragged = event.type === "pointerdown"))
    .on("input", slide)
    .on("pointerup touchend keyup blur", () => setTimeout(remember));
  d3.select(field)
    .on("focus", () => (pause(), field.select()))
    .on("input", () => field.setCustomValidity(""))
    .on("change", goToTyped)
    .on("blur", () => show({}));
  play.addEventListener("click", () => (player ? pause() : resume()));
  element("everyone").addEventListener("click", () => follow(null));
  addEventListener("hashchange", recall);
  addEventListener("pageshow", recall);
  addEventListener("pagehide", pause);

  let width = element("charts").clientWidth;
  new ResizeObserver(() => {
    if (width === element("charts").clientWidth) return;
    width = element("charts").clientWidth;
    requestAnimationFrame(layOut);
  }).observe(element("charts"));
  layOut();
  recall();
}

startPlayer();
