"""Training the networks that `lipwright.motion.prior` runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from examples import Example
from recordings import UNITS, UNLABELLED
from torch import nn
from torch.nn import functional

from lipwright.motion.prior import DILATIONS, HIDDEN, REDUCED, head_sizes
from lipwright.speech.encoder import SPECTRUM

HEADS = head_sizes(UNITS)
CROP_FRAMES = (48, 64, 96, 128)
STREAM_END_SHARE = 0.2
"""Of the crops, which end where the encoder's window did, as a live stream's always do."""
MOUTH_WEIGHTS = torch.tensor([0.6, 0.4, 0.14, 0.1, 0.1, 0.1, 0.06])
_RANDOM_ROWS = 20_000
"""Noise and dropout masks are drawn once and reused, as drawing them takes longer than the step."""


@dataclass(frozen=True)
class Schedule:
    """One run of training. The defaults of `build.py` were chosen by leaving people out."""

    steps: int
    learning_rate: float = 4e-3
    weight_decay: float = 0.1
    batch_frames: int = 2048
    dropout: float = 0.0
    feature_noise: float = 1.0
    """How far features are shifted, scaled and blurred, as by a voice that was never heard."""
    phone_weight: float = 0.5
    mouth_weight: float = 0.0
    mixup: bool = False
    """Whether crops with mouths are mixed in pairs (Zhang et al., 2018)."""
    centring: float = 0.5
    """The share of a crop's mean error that is forgiven. It is mostly the person's expression."""


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.leave = nn.Linear(REDUCED, HIDDEN), nn.Linear(HIDDEN, sum(HEADS))
        self.gather = nn.ModuleList(nn.Linear(3 * HIDDEN, HIDDEN) for _ in DILATIONS)
        self.mix = nn.ModuleList(nn.Linear(HIDDEN, HIDDEN) for _ in DILATIONS)

    def forward(self, reduced: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, ...]:
        state = self.enter(reduced)
        for gap, gather, mix in zip(DILATIONS, self.gather, self.mix, strict=True):
            padded = functional.pad(functional.rms_norm(state, (HIDDEN,), eps=1e-5), (0, 0, gap, gap))
            taps = torch.cat([padded[:, : -2 * gap], padded[:, gap:-gap], padded[:, 2 * gap :]], dim=2)
            state = state + mix(gather(taps).relu() * masks[torch.randint(len(masks), state.shape[:2])])
        return self.leave(functional.rms_norm(state, (HIDDEN,), eps=1e-5)).float().split(HEADS, dim=2)

    def arrays(self, number: int, outputs: slice) -> dict[str, np.ndarray]:
        """The weights, named as the prior's network of that number, which gives only some of the outputs."""
        arrays = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        unused = np.delete(np.arange(sum(HEADS)), outputs)
        arrays["leave.weight"][unused] = arrays["leave.bias"][unused] = 0
        return {f"{number}.{name}": value for name, value in arrays.items()}


class Pool:
    """Examples to take crops from."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.columns = [torch.tensor(np.concatenate(column)) for column in zip(*examples, strict=True)]
        self._lengths = np.array([len(example.units) for example in examples])

    def crops(self, count: int, frames: int, rng: np.random.Generator) -> list[torch.Tensor]:
        room = np.maximum(self._lengths - frames + 1, 0)
        chosen = rng.choice(len(room), count, p=room / room.sum())
        firsts = np.where(rng.random(count) < STREAM_END_SHARE, room[chosen] - 1, rng.integers(room[chosen]))
        rows = ((np.cumsum(self._lengths) - self._lengths)[chosen] + firsts)[:, None] + np.arange(frames)
        return [column[torch.tensor(rows)] for column in self.columns]


def _mixed(features: torch.Tensor, mouth: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    partner = torch.randperm(len(features))
    labelled = mouth[partner].isfinite().float().mean(dim=(1, 2), keepdim=True) > 0.7
    share = torch.rand(len(features), 1, 1) / 2 * labelled
    return features.lerp(features[partner], share), mouth.lerp(mouth[partner].where(labelled, 0), share)


def _perturbed(features: torch.Tensor, noise: torch.Tensor, amount: float) -> torch.Tensor:
    spread, steady = features.std(dim=(0, 1)), (len(features), 1, REDUCED)
    noise = noise[torch.randint(len(noise), features.shape[:2])]
    change = 0.4 * features * torch.randn(steady) + spread * (0.5 * torch.randn(steady) + noise)
    change[..., -SPECTRUM:] *= 0.3
    return features + amount * change * torch.rand(len(features), 1, 1) ** 1.5


def _mouth_loss(predicted: torch.Tensor, mouth: torch.Tensor, centring: float) -> torch.Tensor:
    seen = mouth.isfinite()
    error = (predicted - mouth.nan_to_num()) * seen
    error = error - centring * error.sum(dim=1, keepdim=True) / (seen.sum(dim=1, keepdim=True) + 1)
    return (MOUTH_WEIGHTS * (error**2 + 0.1).sqrt() * seen).sum() / (seen[..., 0].sum() + 1)  # Charbonnier's


def train(network: Network, pools: Sequence[tuple[Pool, float]], schedule: Schedule) -> Network:
    """Train in place. Each pool comes with its share of a batch."""
    rng, noise = np.random.default_rng(0), torch.randn(_RANDOM_ROWS, REDUCED)
    masks = (torch.rand(_RANDOM_ROWS, HIDDEN) >= schedule.dropout).bfloat16() / (1 - schedule.dropout)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, schedule.learning_rate, schedule.steps, pct_start=0.1)
    for step in range(schedule.steps):
        frames = rng.choice(CROP_FRAMES)
        crops = [
            pool.crops(max(round(schedule.batch_frames * share / frames), 1), frames, rng) for pool, share in pools
        ]
        features, units, lips, mouth = map(torch.cat, zip(*crops, strict=True))
        features, mouth = _mixed(features.float(), mouth) if schedule.mixup else (features.float(), mouth)
        with torch.autocast("cpu", torch.bfloat16):
            *scores, predicted = network(_perturbed(features, noise, schedule.feature_noise), masks)
        loss = schedule.mouth_weight * _mouth_loss(predicted, mouth, schedule.centring)
        for own, labels in zip(scores, (units, lips), strict=True):
            loss += schedule.phone_weight * functional.cross_entropy(
                own.flatten(0, 1), labels.flatten(), label_smoothing=0.02, ignore_index=UNLABELLED
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rates.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return network
