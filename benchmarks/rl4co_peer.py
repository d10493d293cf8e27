"""Prints the decisions per CPU second at which RL4CO's L2D trains. Run it in an environment that has RL4CO.

The arguments are the jobs, operations per job, machines, batch size and steps.
The loop is bare REINFORCE with a mean baseline, which spares RL4CO its Trainer and its baseline's second rollout.
"""

import sys
import time

import torch
from rl4co.envs import FJSPEnv
from rl4co.models.zoo.l2d import L2DPolicy


def decisions_per_second(jobs: int, operations: int, machines: int, batch: int, steps: int) -> float:
    shape = {"num_jobs": jobs, "num_machines": machines, "min_ops_per_job": operations, "max_ops_per_job": operations}
    env = FJSPEnv(generator_params=shape | {"max_eligible_ma_per_op": min(4, machines)})
    policy = L2DPolicy(env_name="fjsp", embed_dim=64)
    optimizer = torch.optim.Adam(policy.parameters())
    seconds = []
    for _ in range(steps + 1):
        began = time.process_time()
        rollout = policy(env.reset(batch_size=[batch]), env, phase="train")
        loss = -((rollout["reward"] - rollout["reward"].mean()) * rollout["log_likelihood"]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seconds.append(time.process_time() - began)
    return batch * jobs * operations / float(torch.tensor(seconds[1:]).median())


if __name__ == "__main__":
    print(decisions_per_second(*map(int, sys.argv[1:])))
