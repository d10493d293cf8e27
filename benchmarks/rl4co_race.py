"""RL4CO's side of `attention.py`. Run it in an environment that has RL4CO. It prints CSV.

Its policies train in a bare loop on one thread, which spares them the Trainer, and scoring is off the clock.
"""

import argparse
import math
import time

import race_problems as problems
import torch
from rl4co.envs import FJSPEnv, MTSPEnv
from rl4co.envs.common.base import RL4COEnvBase
from rl4co.models.nn.env_embeddings.context import MTSPContext
from rl4co.models.zoo.am import AttentionModelPolicy
from rl4co.models.zoo.l2d import L2DPolicy
from rl4co.utils.ops import batchify, unbatchify
from tensordict import TensorDict


class SampledContext(MTSPContext):
    """RL4CO's own fails where a problem has several samples, since it looks for the cities on the wrong axis."""

    def _distance_from_depot(self, td: TensorDict) -> torch.Tensor:
        distances = (td["locs"] - td["locs"][..., :1, :]).norm(dim=-1)
        return distances.gather(-1, td["current_node"][..., None])[..., 0]


def attention_model(width: int) -> AttentionModelPolicy:
    shape = {"embed_dim": width, "feedforward_hidden": 4 * width, "num_heads": width // 16}
    return AttentionModelPolicy(
        env_name="mtsp", normalization="instance", context_embedding=SampledContext(width), **shape
    )


POLICIES = {
    "am": lambda: attention_model(128),
    "am-64": lambda: attention_model(64),
    "l2d": lambda: L2DPolicy(env_name="fjsp", scaling_factor=problems.LONGEST),
    "l2d-stepwise": lambda: L2DPolicy(env_name="fjsp", scaling_factor=problems.LONGEST, stepwise_encoding=True),
}


def environment(kind: str) -> RL4COEnvBase:
    if kind == "tours":
        team = {"min_num_agents": problems.SALESMEN, "max_num_agents": problems.SALESMEN}
        return MTSPEnv(generator_params={"num_loc": 1 + problems.CITIES, **team})
    shape = {
        "num_jobs": problems.JOBS,
        "num_machines": problems.MACHINES,
        "min_ops_per_job": problems.OPERATIONS,
        "max_ops_per_job": problems.OPERATIONS,
        "max_processing_time": problems.LONGEST,
    }
    return FJSPEnv(generator_params=shape)


def scored(env: RL4COEnvBase, kind: str, seed: int) -> TensorDict:
    drawn = env.generator([problems.SCORED])
    arrays = torch.tensor(problems.scored(kind, seed), dtype=torch.float32)
    return drawn.set("locs", arrays) if kind == "tours" else drawn.set("proc_times", arrays.mT.contiguous())


def makespan(policy: torch.nn.Module, env: RL4COEnvBase, drawn: TensorDict) -> float:
    """The mean of one greedy pass. Tours are measured here, since RL4CO adds legs to those that finish early."""
    policy.eval()
    with torch.no_grad():
        rollout = policy(env.reset(drawn.clone()), env, decode_type="greedy")
    policy.train()
    return float(-rewards(env, drawn, rollout).mean())


def rewards(env: RL4COEnvBase, drawn: TensorDict, rollout: dict[str, torch.Tensor]) -> torch.Tensor:
    if env.name != "mtsp":
        return rollout["reward"]
    stops = torch.nn.functional.pad(rollout["actions"], (1, 1))
    places = batchify(drawn["locs"], len(stops) // len(drawn))
    legs = places.gather(1, stops[..., None].expand(-1, -1, 2)).diff(dim=1).norm(dim=2)
    salesman = (stops[:, :-1] == 0).cumsum(1)
    return -torch.zeros(len(stops), 1 + stops.shape[1]).scatter_add(1, salesman, legs).amax(1)


def train(given: argparse.Namespace) -> None:
    """REINFORCE with a baseline that a problem's samples share, as in POMO, and a learning rate that decays."""
    env, policy = environment(given.kind), POLICIES[given.policy]()
    held_out = scored(env, given.kind, given.seed)
    optimizer = torch.optim.Adam(policy.parameters())
    seconds, reports = 0.0, 0
    print("seconds,makespan")
    while seconds < given.seconds:
        began = time.process_time()
        optimizer.param_groups[0]["lr"] = given.rate * (0.51 + 0.49 * math.cos(math.pi * seconds / given.seconds))
        drawn = env.generator([given.batch])
        rollout = policy(env.reset(drawn.clone()), env, decode_type="sampling", num_samples=given.samples)
        reward = unbatchify(rewards(env, drawn, rollout), given.samples)
        advantage = reward - reward.mean(1, keepdim=True)
        optimizer.zero_grad()
        (-(advantage * unbatchify(rollout["log_likelihood"], given.samples)).mean()).backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        seconds += time.process_time() - began
        if seconds >= (reports + 1) * given.seconds / given.reports:
            reports += 1
            print(f"{seconds:.1f},{makespan(policy, env, held_out):.5f}", flush=True)


def steps(given: argparse.Namespace) -> None:
    """Of `reset` on given problems and of `step` on random legal actions. Episodes that are over do not count."""
    env = environment(given.kind)
    seconds, count = 0.0, 0
    while seconds < given.seconds:
        drawn = env.generator([given.batch])
        began = time.process_time()
        state = env.reset(drawn)
        seconds += time.process_time() - began
        while not state["done"].all():
            count += int((~state["done"]).sum())
            state.set("action", state["action_mask"].float().multinomial(1)[:, 0])
            began = time.process_time()
            state = env.step(state)["next"]
            seconds += time.process_time() - began
    print(f"steps per second\n{count / seconds:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "steps"])
    parser.add_argument("kind", choices=["tours", "shop"])
    parser.add_argument("--policy", choices=POLICIES)
    parser.add_argument("--seconds", type=float, default=1200)
    parser.add_argument("--reports", type=int, default=20)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--samples", type=int, default=8)
    parser.add_argument("--rate", type=float, default=3e-4)
    parser.add_argument("--seed", type=int, default=problems.TEST)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    {"train": train, "steps": steps}[arguments.job](arguments)
