"""Training the network that `lipwright.motion.prior` runs."""

import numpy as np
import torch
from gestures import UNITS
from torch import nn
from torch.nn import functional

from lipwright.motion.prior import DILATIONS, HIDDEN, REDUCED, head_sizes
from lipwright.speech.encoder import SPECTRUM

Example = dict[str, np.ndarray]
FRAMES_A_BATCH = 3072
HEADS = head_sizes(UNITS)


class Network(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.keep = (torch.rand(20_000, HIDDEN) >= dropout).bfloat16() / (1 - dropout)
        self.enter, self.leave = nn.Linear(REDUCED, HIDDEN), nn.Linear(HIDDEN, sum(HEADS))
        self.gather = nn.ModuleList(nn.Linear(3 * HIDDEN, HIDDEN) for _ in DILATIONS)
        self.mix = nn.ModuleList(nn.Linear(HIDDEN, HIDDEN) for _ in DILATIONS)

    def forward(self, reduced: torch.Tensor) -> tuple[torch.Tensor, ...]:
        state = self.enter(reduced)
        for gap, gather, mix in zip(DILATIONS, self.gather, self.mix, strict=True):
            padded = functional.pad(functional.rms_norm(state, (HIDDEN,), eps=1e-5), (0, 0, gap, gap))
            taps = torch.cat([padded[:, : -2 * gap], padded[:, gap:-gap], padded[:, 2 * gap :]], dim=2)
            state = state + mix(gather(taps).relu() * self.keep[torch.randint(len(self.keep), state.shape[:2])])
        return self.leave(functional.rms_norm(state, (HIDDEN,), eps=1e-5)).float().split(HEADS, dim=2)


def _batch(examples: list[Example], lengths: np.ndarray, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    frames = rng.choice([48, 64, 96, 128, 192])
    room = np.maximum(lengths - frames + 1, 0)
    chosen = rng.choice(len(examples), FRAMES_A_BATCH // frames, p=room / room.sum())
    # Some crops end where the encoder's window did, as a live stream's always do.
    firsts = np.where(rng.random(len(chosen)) < 0.2, room[chosen] - 1, rng.integers(room[chosen]))
    crops = [(examples[i], slice(first, first + frames)) for i, first in zip(chosen, firsts, strict=True)]
    return {name: torch.tensor(np.stack([example[name][crop] for example, crop in crops])) for name in examples[0]}


def _loss(network: Network, batch: dict[str, torch.Tensor], noise: torch.Tensor) -> torch.Tensor:
    reduced = batch["reduced"].float()
    # An unheard voice shifts and scales the features, and is less clear to the network than those it knows.
    spread, steady = reduced.std(dim=(0, 1)), (len(reduced), 1, REDUCED)
    noise = noise[torch.randint(len(noise), reduced.shape[:2])]
    change = 0.4 * reduced * torch.randn(steady) + spread * (0.5 * torch.randn(steady) + noise)
    change[..., -SPECTRUM:] *= 0.3
    reduced = reduced + change * torch.rand(len(reduced), 1, 1) ** 1.5
    with torch.autocast("cpu", torch.bfloat16):
        units, lips, modelled, filmed = network(reduced)
    seen = batch["real"].isfinite()
    weight = torch.tensor([3.0, 1.5, 1.0, 0.5, 0.5]) / 5
    return (
        0.5 * functional.cross_entropy(units.flatten(0, 1), batch["units"].flatten(), label_smoothing=0.02)
        + 0.5 * functional.cross_entropy(lips.flatten(0, 1), batch["lips"].flatten(), label_smoothing=0.02)
        + (weight * (modelled - batch["modelled"]) ** 2).sum(dim=2).mean()
        + (weight * (0.2 + 2.3 * seen) * (filmed - batch["real"].where(seen, batch["modelled"])) ** 2).sum(dim=2).mean()
    )


def train(examples: list[Example], steps: int, *, seed: int, dropout: float) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    network, rng, noise = Network(dropout), np.random.default_rng(seed), torch.randn(20_000, REDUCED)
    lengths = np.array([len(example["units"]) for example in examples])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        optimiser.zero_grad()
        (loss := _loss(network, _batch(examples, lengths, rng), noise)).backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return {f"{seed}.{name}": value.numpy() for name, value in network.state_dict().items()}
