"""Other solvers, as entrants of `magnet evaluate`. Each returns rows for our checker, or None if it found no plan.

PyVRP and PyJobShop are not dependencies: `pip install pyvrp pyjobshop` to run them.
"""

from itertools import combinations, permutations

import numpy as np

import lightning_magnet as lm
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.problem import Row


def leg_times(problem: lm.SchedulingProblem, robot: int, scale: float) -> IntArray:
    """Over the tasks and the robot's home, in whole steps. Rounding up keeps every plan feasible."""
    places = np.append(np.arange(problem.shape[0]), problem.shape[0] + robot)
    return np.ceil(scale * problem.travel_time(robot, places[:, None], places) - 1e-9).astype(np.int64)


def timed_routes(problem: lm.SchedulingProblem, routes: list[list[int]]) -> list[Row]:
    rows = []
    for robot, route in enumerate(routes):
        place = problem.shape[0] + robot
        time = 0.0
        for task in route:
            time = max(time + float(problem.travel_time(robot, place, task)), problem.release[task])
            rows.append({"task": task, "robot": robot, "start": time})
            time += problem.duration[task, robot]
            place = task
    return rows


def with_pyvrp(problem: lm.SchedulingProblem, options: lm.Options) -> list[Row] | None:
    """For like robots with one home and whole loads, and travel alone."""
    import pyvrp

    tasks, robots = problem.shape
    # Its penalties are tuned to the usual scales, so whole legs and tenths are left so.
    scale = next(
        (each for each in (1, 10) if (leg_times(problem, 0, each) * 100 == leg_times(problem, 0, 100 * each)).all()),
        1000,
    )
    legs = leg_times(problem, 0, scale)
    service = problem.duration[:, 0]

    def whole(time: float) -> int:
        return round(scale * time) if time < np.inf else np.iinfo(np.int64).max

    def timing(task: int, prefix: str = "") -> dict[str, int]:
        times = {
            "service_duration": service[task],
            "tw_early": problem.release[task],
            "tw_late": problem.deadline[task] - service[task],
        }
        return {prefix + name: whole(time) for name, time in times.items()}

    single = np.flatnonzero(problem.partner < 0).tolist()
    has_loads = problem.payload is not None
    delivered = [[round(load)] * has_loads for load in problem.cells("delivery")]
    shipments = [
        pyvrp.Shipment(
            pickup,
            dropoff,
            amount=[round(load)] * has_loads,
            **timing(pickup, "pickup_"),
            **timing(dropoff, "delivery_"),
        )
        for pickup, dropoff, load in problem.shipments
    ]
    capacity = [round(problem.payload[0])] if has_loads else []
    data = pyvrp.ProblemData(
        locations=[pyvrp.Location(x, y) for x, y, _ in problem.points[: tasks + 1]],
        clients=[pyvrp.Client(location=task, delivery=delivered[task], **timing(task)) for task in single],
        depots=[pyvrp.Depot(location=tasks)],
        vehicle_types=[pyvrp.VehicleType(robots, capacity=capacity, tw_late=whole(problem.shift_end[0]))],
        distance_matrices=[legs],
        duration_matrices=[legs],
        shipments=shipments,
    )
    deadline = options.deadline
    best = pyvrp.solve(data, lambda _: deadline.passed, collect_stats=False, display=False).best
    routes = [
        [
            single[visit.idx] if visit.is_client() else problem.shipments[visit.idx][visit.is_delivery()]
            for visit in route
            if not visit.is_depot()
        ]
        for route in best.routes()
    ]
    return timed_routes(problem, routes) if best.is_feasible() else None


def with_pyjobshop(problem: lm.SchedulingProblem, options: lm.Options) -> list[Row] | None:
    """For whole times, and robots with no homes. A team is a mode, and a leg is a setup time."""
    import pyjobshop

    model = pyjobshop.Model()
    machines = [model.add_machine() for _ in range(problem.shape[1])]
    tasks = [model.add_task() for _ in range(problem.shape[0])]
    for at, task in enumerate(tasks):
        for team in combinations(np.flatnonzero(problem.duration[at] < np.inf), problem.robots_needed[at]):
            model.add_mode(task, [machines[robot] for robot in team], int(problem.duration[at, team].max()))
    for wait in problem.waits:
        model.add_end_before_start(tasks[wait.after], tasks[wait.task], int(wait.delay))
    for robot, machine in enumerate(machines):
        legs = leg_times(problem, robot, 1).tolist()
        for first, second in permutations(np.flatnonzero(problem.duration[:, robot] < np.inf), 2):
            model.add_setup_time(machine, tasks[first], tasks[second], legs[first][second])
    result = model.solve(time_limit=options.deadline.remaining, display=False, num_workers=options.threads)
    if result.objective == np.inf:
        return None
    planned = enumerate(result.best.tasks)
    return [{"task": at, "robot": robot, "start": task.start} for at, task in planned for robot in task.resources]


def with_or_tools(problem: lm.SchedulingProblem, options: lm.Options) -> list[Row] | None:
    """For the generator `tours`: the routing library's guided local search on the span of the routes."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    tasks, robots = problem.shape
    legs = leg_times(problem, 0, 100_000)
    manager = pywrapcp.RoutingIndexManager(tasks + 1, robots, tasks)
    routing = pywrapcp.RoutingModel(manager)
    transit = routing.RegisterTransitMatrix(legs.tolist())
    routing.SetArcCostEvaluatorOfAllVehicles(transit)
    routing.AddDimension(transit, 0, int(legs.max() * (tasks + 1)), True, "way")
    routing.GetDimensionOrDie("way").SetGlobalSpanCostCoefficient(100)
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    settings.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    # It is stopped by our clock, at its first solution past the limit.
    deadline = options.deadline
    routing.AddAtSolutionCallback(lambda: routing.solver().FinishCurrentSearch() if deadline.passed else None)
    settings.time_limit.FromMilliseconds(round(20_000 * deadline.seconds))
    solution = routing.SolveWithParameters(settings)
    if solution is None:
        return None
    routes: list[list[int]] = [[] for _ in range(robots)]
    for robot, route in enumerate(routes):
        index = solution.Value(routing.NextVar(routing.Start(robot)))
        while not routing.IsEnd(index):
            route.append(manager.IndexToNode(index))
            index = solution.Value(routing.NextVar(index))
    return timed_routes(problem, routes)
