from torchrl.envs import Compose, DoubleToFloat, GymEnv, RewardSum, StepCounter, TransformedEnv

transforms = Compose(StepCounter(), RewardSum(), DoubleToFloat())
env = TransformedEnv(GymEnv("CartPole-v1"), transforms)
frames = env.rollout(500, break_when_any_done=False)
print(frames["next", "episode_reward"].max())
