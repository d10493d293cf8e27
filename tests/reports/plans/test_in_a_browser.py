"""A plan's page as a supervisor uses it. These tests are in one file so that they share one browser."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from tests.browser import DESKTOP, PHONE, chromium, tab, touch
from tests.reports.plans.test_reports import MARKED_UP, NAMES
from tests.scheduling.oracle import rows
from tests.scheduling.views import test_fleet_plans as hall
from tests.scheduling.views.test_pages import followed, replanned, simulated
from tests.scheduling.views.test_waits import plant
from tests.support import ROOT


@pytest.fixture(scope="module")
def tabs():
    with chromium() as browser:
        yield {"desktop": tab(browser, DESKTOP), "phone": tab(browser, PHONE)}


def opener(page, faults, folder):
    numbers = itertools.count()

    def opened(result):
        lm.save(result, path := folder / f"plan-{next(numbers)}.html")
        page.goto(path.as_uri())
        return page

    faults.clear()
    yield opened
    assert faults == []


@pytest.fixture
def desktop(tabs, tmp_path):
    yield from opener(*tabs["desktop"], tmp_path)


@pytest.fixture
def phone(tabs, tmp_path):
    yield from opener(*tabs["phone"], tmp_path)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def type_time(page, text):
    page.fill("#time", str(text))
    page.press("#time", "Enter")


def robots_in(page, selector):
    return page.locator(selector).evaluate_all("(marks) => marks.map((mark) => mark.dataset.robot)")


def headline(page):
    return dict(zip(texts(page, "#headline dt"), texts(page, "#headline dd:not(.note)")))


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


# At each time: the status lines, and each robot's place, which is read off the map's own axes.
SWEEP = """(times) => {
    const ticks = (anchor, side) => [...document.querySelectorAll("#map .ground text")]
        .filter((text) => text.getAttribute("text-anchor") === anchor)
        .map((text) => [Number(text.getAttribute(side)) + 2 * (side === "y"), Number.parseFloat(text.textContent)]);
    const scale = (axis) => d3.scaleLinear(...d3.transpose(axis.slice(0, 2)));
    const [x, y] = [scale(ticks("middle", "x")), scale(ticks(null, "y"))];
    return times.map((time) => {
        slider.value = time;
        slider.dispatchEvent(new Event("input"));
        const boxes = [...document.querySelectorAll("#map path.robot[data-robot]")].map((robot) => robot.getBBox());
        const places = boxes.map((box) => [x(box.x + box.width / 2), y(box.y + box.height / 2)]);
        return [[...doing.children].map((line) => line.textContent), places];
    });
}"""
# For each robot: from when, what it does, and where it is then. It moves evenly to the place of the next line.
TO_GATE = [(0, "goes to gate", 0), (10, "works on gate", 10)]
TO_ROOF = [(0, "goes to roof", 0), (10, "works on roof", -10)]
PUMP = [(15, "goes to pump", 10), (25, "works on pump", 20)]
EARLY = "waits to start tank: for its earliest start at 100"
TANK = [(100, "works on tank", 30), (105, "goes home", 30), (135, "is done", 0)]
LOST = [*TO_ROOF, (20, "is lost", -10)]
DAYS = {
    followed: {
        "Rover": [*TO_GATE, *PUMP, (30, "goes to tank", 20), (40, EARLY, 30), *TANK],
        "Drone": [*TO_ROOF, (30, "goes home", -10), (40, "is done", 0)],
    },
    replanned: {
        "Rover": [*TO_GATE, (15, "goes to pump", 10), (20, "goes to tank", 15), (35, EARLY, 30), *TANK],
        "Drone": LOST,
    },
    simulated: {
        "Rover": [
            *TO_GATE,
            *PUMP,
            (30, "is idle, and waits for a task to arrive", 20),
            (100, "goes to tank", 20),
            *((time + 10, doing, place) for time, doing, place in TANK),
        ],
        "Drone": LOST,
    },
}


@pytest.mark.parametrize("make", DAYS)
def test_the_status_lines_and_the_map_follow_the_plan_across_the_slider(desktop, make):
    result = make()
    times = np.arange(0, result.objective + 1, 2.5).tolist()
    for time, (lines, places) in zip(times, desktop(result).evaluate(SWEEP, times), strict=True):
        for (robot, day), line, (x, _) in zip(DAYS[make].items(), lines, places, strict=True):
            assert line == f"{robot} {[doing for since, doing, _ in day if since <= time][-1]}"
            assert x == approx(np.interp(time, [each[0] for each in day], [each[2] for each in day]), abs=0.01)


def test_robots_keep_to_the_lanes_and_tell_their_charge_their_load_and_who_queues(desktop):
    page = desktop(hall.followed(replace(hall.HALL, length_unit="m")))
    seen = page.evaluate(SWEEP, [0, 13, 18, 30, 35, 40])
    dock = hall.DOCK
    assert [lines for lines, _ in seen[:3]] == [
        ["Cart works on fetch (charge 12, load 0)", f"Tug goes to {dock} (charge 12, load 1)"],
        [f"Cart queues at {dock}: for Tug to leave (charge 0, load 4)", f"Tug charges at {dock} (charge 8, load 1)"],
        [f"Cart charges at {dock} (charge 6, load 4)", "Tug goes to meal (charge 9, load 1)"],
    ]
    assert seen[-1][0] == ["Cart is done (charge 8, load 0)", "Tug is done (charge 0, load 0)"]
    assert [places[0] for _, places in seen[3:5]] == [approx([10, 2], abs=0.01), approx([12, 5], abs=0.01)]
    assert {"10 m", "fetch", "bring", "meal", dock} <= set(texts(page, "#map text"))


def test_robots_names_stay_on_the_map_wherever_the_slider_jumps(desktop):
    page = desktop(plant())
    for time in ("09:10", "08:00", "08:45"):
        type_time(page, time)
        names = ", ".join(texts(page, "#map .robot-name")).split(", ")
        assert sorted(names) == ["Crawler", "Drone", "Rover"]


def test_a_simulated_task_appears_when_it_arrives_and_is_then_done_or_dropped(desktop):
    problem = lm.SchedulingProblem(
        [10, 10, 10],
        tasks=["first", "doomed", "last"],
        location=[[1, 0], [0, 5], [4, 4]],
        speed=[1],
        home=[[0, 0]],
        releases=[{"task": "doomed", "time": 5}, {"task": "last", "time": 30}],
        deadlines=[{"task": "doomed", "time": 22}],
        values=[{"task": "doomed", "value": 1}],
    )
    day = lm.simulate(problem, "rule")
    page = desktop(day)
    assert page.inner_text("#tally") == "So far 3 arrived: 2 done, 0 under way, 0 waiting, 1 dropped."
    assert 5 < day.history.given_up[1] <= 30
    for time, names, dropped, tally in [
        (0, {"first"}, [], "1 arrived: 0 done, 0 under way, 1 waiting, 0 dropped"),
        (5, {"first", "doomed"}, [], "2 arrived: 0 done, 1 under way, 1 waiting, 0 dropped"),
        (30, {"first", "doomed", "last"}, ["doomed"], "3 arrived: 1 done, 0 under way, 1 waiting, 1 dropped"),
    ]:
        type_time(page, time)
        assert set(texts(page, "#map .task-names text")) == names
        assert texts(page, "#map text.dropped") == dropped
        assert page.locator("#map .tasks .dropped").count() == len(dropped)
        assert tally in page.inner_text("#tally")
        # On the chart, all that is still to come is covered.
        assert page.locator("#future").bounding_box()["x"] == approx(centre(page, "#cursor")[0], abs=1)
    assert list(headline(page).items())[:3] == [("Tasks done", "2 of 3"), ("Tasks late", "0"), ("Tasks left out", "1")]


def test_one_of_twenty_robots_can_be_followed_and_zooming_names_the_bars(desktop):
    problem = lm.SCHEDULING.generators["teams"].draw((300, 20), np.random.default_rng(0))
    result = lm.solve(replace(problem, tasks=[f"Job {task}" for task in range(300)]), "dispatch")
    page = desktop(result)
    assert (
        len(set(page.locator(".names .swatch").evaluate_all("(all) => all.map((each) => each.style.background)"))) == 20
    )
    assert len(robots_in(page, "#map .route")) == 20

    page.click(".names >> text='robot 12'")
    own = [row["task"] for row in result.rows if row["robot"] == 12]
    assert robots_in(page, "#gantt .plot .work[data-robot]:not(.faded)") == ["robot 12"]
    assert robots_in(page, "#map .route") == robots_in(page, "#map .plot .robot") == ["robot 12"]
    assert [re.search(r"Job \d+", line)[0] for line in texts(page, "#itinerary .work span")] == own
    named = texts(page, "#map .task-names text")
    assert named and set(named) <= {f"{turn}. {task}" for turn, task in enumerate(own, 1)}

    page.click("#everyone")
    assert len(robots_in(page, "#map .route")) == 20
    for _ in range(4):
        page.click("#gantt .in")
    early = {
        row["task"] for row in result.rows if row["start"] < result.objective / 20 and row["finish"] - row["start"] > 1
    }
    assert early and early <= {label.split(" · ")[0].replace("…", "Job ") for label in texts(page, ".labels .work")}


def test_waits_say_why_teams_are_marked_and_no_deadline_lies_over_another_task(desktop):
    page = desktop(plant())
    assert {"after Close feed valve, plus 10 min", "for Crawler"} <= set(texts(page, ".labels .wait"))
    assert {f"Lift hatch\nwith {mate}\nlate, due 09:20" for mate in ("Crawler", "Rover")} <= set(
        texts(page, ".labels .work")
    )
    assert page.locator("#gantt .plot .team").count() > 0
    # Roof is due while the Drone is at Flare, so its mark waits until it is pointed at.
    assert "Roof\ndue 08:35" in texts(page, ".labels .work")
    assert page.locator("#gantt .plot .deadline:not(.missed)").count() == 0
    page.mouse.move(*centre(page, ".labels span:has-text('Roof')"))
    assert page.locator("#gantt .plot .deadline:not(.missed)").count() == 1
    assert page.inner_text("#tip").startswith("Drone works on Roof") and "Deadline: 08:35" in page.inner_text("#tip")


def test_the_page_leads_with_what_is_done_late_and_left_out(desktop):
    page = desktop(plant())
    assert headline(page) == {
        "Tasks planned": "6 of 7",
        "Tasks late": "1",
        "Tasks left out": "1",
        "All done at": "09:25",
    }
    assert texts(page, "#headline .warning .note") == ["Lift hatch, by 5 min", "Fence"]
    search = lm.solve(lm.read(ROOT / "examples" / "search-and-rescue.csv"))
    assert next(iter(headline(desktop(search)).items())) == ("Chance of a find", f"{search.chances.find:.1%}")


def several_days(origin):
    problem = lm.SchedulingProblem(
        [20.1, 30.3], tasks=["dig", "fill"], robots=["Mole"], time_unit="h", time_origin=origin
    )
    return lm.solve(
        problem, "dispatch", time_limit=0, start=rows(("dig", "Mole", 0, 20.1), ("fill", "Mole", 20.1, 50.4))
    )


@pytest.mark.parametrize(("origin", "day"), [("07:13:27", "Day 2"), ("2027-02-28T07:13:27", "2027-03-01")])
def test_a_drag_stops_at_nine_and_the_time_has_its_day(phone, origin, day):
    page = phone(several_days(origin))
    box = page.locator("#slider").bounding_box()
    middle = box["y"] + box["height"] / 2
    page.evaluate("seen = []; slider.addEventListener('input', () => seen.push(time.value))")
    page.mouse.move(box["x"] + 0.48 * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.54 * box["width"], middle, steps=20)
    page.mouse.up()
    assert f"{day} 09:00" in page.evaluate("seen")
    type_time(page, "2:59")
    page.press("#slider", "ArrowRight")
    assert (page.input_value("#time"), texts(page, "#doing li")) == (f"{day} 03:00", ["Mole works on dig"])
    type_time(page, f"{day} 03:20")
    assert texts(page, "#doing li") == ["Mole works on fill"]
    type_time(page, "noon")
    assert "Type a time from" in page.evaluate("time.validationMessage")


def test_after_back_the_slider_and_the_page_show_what_they_showed(desktop):
    page = desktop(plant())
    page.click(".names >> text=Crawler")
    page.click("#slider")

    def view():
        return (
            page.input_value("#slider"),
            page.input_value("#time"),
            page.inner_text("#doing"),
            page.inner_text("#tally"),
        )

    before = view()
    page.wait_for_url(f"**#time={before[0]}&robot=Crawler")
    desktop(followed())
    page.go_back()
    assert view() == before and before[1] != "08:00"


def test_play_runs_on_until_it_is_paused_at_a_time_that_the_slider_has_too(desktop):
    page = desktop(followed())
    page.click("#play")
    page.wait_for_function("() => slider.value > 0.5")
    page.click("#play")
    assert page.inner_text("#play") == "Play" and page.input_value("#time") == page.input_value("#slider")


def test_on_a_phone_a_swipe_scrolls_a_pinch_zooms_and_the_slider_stays(phone):
    page = phone(plant())
    page.touchscreen.tap(*centre(page, ".labels span:has-text('for Crawler')"))
    assert page.inner_text("#tip") == "Rover waits to start Lift hatch: for Crawler\n08:35:48 to 09:05 (29 min 11 s)"
    ticks = texts(page, ".time-axis text")
    x, y = centre(page, "#gantt .plot")
    touch(page, ((x - 20, y), (x - 90, y)), ((x + 20, y), (x + 90, y)))
    zoomed = texts(page, ".time-axis text")
    assert zoomed != ticks and page.evaluate("visualViewport.scale") == 1
    touch(page, ((x + 80, y), (x - 80, y)))
    assert texts(page, ".time-axis text")[0] > zoomed[0] or texts(page, ".time-axis text")[-1] > zoomed[-1]
    page.click("#gantt .whole")  # a tap so soon would only stop the swipe
    for chart in ("#gantt", "#map"):
        page.locator(f"{chart} .plot").scroll_into_view_if_needed()
        scrolled, (x, y) = page.evaluate("scrollY"), centre(page, f"{chart} .plot")
        touch(page, ((x, y), (x + 10, y - 250)))
        page.wait_for_function("(before) => scrollY > before + 100", arg=scrolled)
        assert page.locator(f"{chart} .whole").is_disabled()
    slider = page.locator("#slider").bounding_box()
    assert slider["x"] >= 0 and slider["x"] + slider["width"] <= 390 and 0 <= slider["y"] < 100


def test_no_page_is_wider_than_a_phone(phone):
    long = ["W" * 80, "a very long name " * 6]
    for result in (
        plant(),
        hall.followed(),
        lm.solve(replace(MARKED_UP[0], tasks=long, robots=long[:1])),
        lm.solve(replace(MARKED_UP[1], tasks=long, agents=long[:1])),
    ):
        page = phone(result)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]


def test_no_number_on_the_maps_axis_is_cut_off(phone):
    for east in range(140, 150, 2):
        problem = lm.SchedulingProblem([1], location=[[east, 0]], home=[[0, 0]], speed=[10], length_unit="m")
        page = phone(lm.solve(problem, "dispatch"))
        edge = page.locator("#map .plot").evaluate("(plot) => plot.getBoundingClientRect().right")
        numbers = page.locator("#map text", has_text=re.compile(r"^\d+ m$"))
        assert max(numbers.evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().right)")) <= edge


def test_names_stay_text(desktop):
    page = desktop(lm.solve(MARKED_UP[0]))
    page.click(".names button")
    page.mouse.move(*centre(page, ".labels .work"))
    assert NAMES[0] in page.inner_text("#tip") and set(NAMES) == set(texts(page, ".labels .work"))
    assert page.title() == "plan-0" and page.locator("b, img").count() == 0


def test_odd_plans_and_a_window_with_no_room_are_drawn_without_an_error(desktop):
    here = {"location": [[1, 1], [1, 1]], "speed": [1], "share_locations": True}
    for problem, tally in [
        (lm.SchedulingProblem([[None]], values=[{"task": 0, "value": 1}]), "0 done, 0 under way, 0 to do"),
        (lm.SchedulingProblem([0, 0], **here), "2 done"),
        (lm.SchedulingProblem([[1e-6], [2e-6]], location=[[0, 0], None]), "1 under way, 1 to do"),
        (lm.SchedulingProblem([5, 5], available=[{"robot": 0, "time": 1.8e9}], **here), "1 under way, 1 to do"),
    ]:
        page = desktop(lm.solve(problem, "dispatch"))
        assert tally in page.inner_text("#tally")
    ticks = texts(page, ".time-axis text")
    for size in ({"width": 40, "height": 40}, DESKTOP["viewport"]):
        page.set_viewport_size(size)
        page.evaluate("new Promise((drawn) => setTimeout(() => requestAnimationFrame(drawn), 50))")
    assert texts(page, ".time-axis text") == ticks
