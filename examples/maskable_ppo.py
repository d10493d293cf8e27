"""sb3-contrib's MaskablePPO learns to schedule one small shop. It needs `pip install sb3-contrib`."""

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import lightning_magnet as lm

SHOP = lm.SCHEDULING.generators["standard"].draw((6, 3), np.random.default_rng(0))


def train(problem: lm.SchedulingProblem, steps: int) -> MaskablePPO:
    envs = VecNormalize(make_vec_env(lambda: lm.SchedulingEnv(problem), 8, seed=0), norm_obs=False, gamma=1)
    agent = MaskablePPO("MultiInputPolicy", envs, 0.003, n_steps=32, batch_size=128, n_epochs=4, gamma=1, seed=0)
    return agent.learn(steps)


def plan(agent: MaskablePPO, problem: lm.SchedulingProblem) -> lm.Result:
    env = lm.SchedulingEnv(problem)
    observation, info = env.reset()
    while "result" not in info:
        action, _ = agent.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, _, _, _, info = env.step(action)
    return info["result"]


if __name__ == "__main__":
    print("MaskablePPO:", plan(train(SHOP, 10_000), SHOP).objective, "optimum:", lm.solve(SHOP, "exact").objective)
