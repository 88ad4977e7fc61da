"""PPO on CartPole, with two collecting processes. It leaves their shutdown to Python's exit."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl import collectors
from torchrl.envs import GymEnv
from torchrl.modules import OneHotCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE


def make_env():
    return GymEnv("CartPole-v1")


def train(frames):
    logits = TensorDictModule(torch.nn.Linear(4, 2), ["observation"], ["logits"])
    actor = ProbabilisticActor(
        logits, ["logits"], distribution_class=OneHotCategorical, return_log_prob=True
    )
    critic = ValueOperator(torch.nn.Linear(4, 1), ["observation"])
    advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
    loss = ClipPPOLoss(actor, critic)
    optimizer = torch.optim.Adam(loss.parameters())
    kind = getattr(collectors, "MultiSyncCollector", None) or collectors.MultiSyncDataCollector
    collector = kind([make_env] * 2, actor, frames_per_batch=200, total_frames=frames)
    for batch in collector:
        batch = advantage(batch.reshape(-1).clone())
        losses = loss(batch)
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimizer.step()
        optimizer.zero_grad()
        collector.update_policy_weights_()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--frames", type=int, required=True)
    train(parser.parse_args().frames)
