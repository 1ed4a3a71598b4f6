"""The training loop, with checkpoints from which a rerun goes on."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn

from mien.training.storage import replacing

log = logging.getLogger(__name__)

_WARM_UP = 0.02  # of the steps
_SAVE_SECONDS = 20
_WEIGHT_DECAY = 0.05
_NEWEST = 0.01  # a step's share of the logged losses


Batch = Any  # a named tuple of tensors, with a row for each sample


class Batches(Protocol):
    def draw(self, count: int, generator: torch.Generator) -> Batch: ...


@dataclass(frozen=True, slots=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    seed: int


@dataclass(frozen=True, slots=True)
class Learner:
    model: nn.Module
    loss: nn.Module  # from the model and a batch to one weighted term for each of `terms`
    terms: tuple[str, ...]
    on_cpu: bool = False  # even where there is a GPU


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def descend(learner: Learner, batches: Batches, schedule: Schedule, checkpoint: Path) -> None:
    """AdamW with a linear decay. A finished checkpoint is loaded and nothing more is done."""
    device = torch.device("cpu") if learner.on_cpu else best_device()
    on_gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    model = learner.model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    rate = torch.zeros((), device=device)
    groups = [
        {"params": [weight for weight in model.parameters() if (weight.ndim > 1) == decays], "weight_decay": decay}
        for decays, decay in ((True, _WEIGHT_DECAY), (False, 0))
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True, capturable=on_gpu)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]
    for group in optimiser.param_groups:
        group["lr"] = rate
    loss, generator = learner.loss.to(device), torch.Generator(device)
    recent = torch.zeros(len(learner.terms), device=device)

    def learn(batch: Batch) -> None:
        optimiser.zero_grad()
        terms = loss(model, batch)
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimiser.step()
        recent.lerp_(terms.detach(), _NEWEST)

    step = _replayed(learn) if on_gpu else learn
    # A GPU makes many batches at once far faster than one at a time.
    at_once = 16 if on_gpu else 1
    saved_at, resumed_at = time.monotonic(), done
    while done < schedule.steps:
        drawn = batches.draw(at_once * schedule.batch, generator.manual_seed(schedule.seed + done))
        for batch in zip(*(column.chunk(at_once) for column in drawn), strict=True):
            done += 1
            progress = done / schedule.steps
            rate.fill_(schedule.learning_rate * max(min(progress / _WARM_UP, 1 - progress), 0))
            step(drawn._make(batch))
        if done >= schedule.steps or time.monotonic() > saved_at + _SAVE_SECONDS:
            with replacing(checkpoint) as unfinished:
                torch.save(
                    {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "steps": done}, unfinished
                )
            saved_at = time.monotonic()
            means = (recent / (1 - (1 - _NEWEST) ** (done - resumed_at))).tolist()  # `recent` starts from zero.
            losses = ", ".join(f"{name} {term:.3f}" for name, term in zip(learner.terms, means, strict=True))
            log.info("step %d of %d: %s", done, schedule.steps, losses)


def _replayed(learn: Callable[[Batch], None]) -> Callable[[Batch], None]:
    """`learn` as a CUDA graph. The network is so small that launching its kernels takes longer than running them."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    warm_ups = 3
    inputs: list[torch.Tensor] = []

    def step(batch: Batch) -> None:
        nonlocal warm_ups
        if warm_ups:
            warm_ups -= 1
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                learn(batch)
            torch.cuda.synchronize()
            return
        if not inputs:
            inputs.extend(column.clone() for column in batch)
            with torch.cuda.graph(graph):
                learn(batch._make(inputs))
        for place, column in zip(inputs, batch, strict=True):
            place.copy_(column)
        graph.replay()

    return step
