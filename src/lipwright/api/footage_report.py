"""Telling the user, in plain words, what their footage lacks."""

import logging
from dataclasses import dataclass

import cv2
import numpy as np

from lipwright.avatar.avatar import Avatar
from lipwright.face.crop import crop
from lipwright.face.geometry import mouth_region
from lipwright.media.frame import planes
from lipwright.motion.sync import MAX_OFFSET_S
from lipwright.synthesis import patch
from lipwright.synthesis.bank import Bank

log = logging.getLogger("lipwright")


@dataclass(frozen=True)
class FootageStandards:
    enough_s: float = 30.0
    good_r: float = 0.65
    poor_r: float = 0.3
    chance_r: float = 0.6
    """A second of footage can score this by chance, falling with the root of its length. Poor is this much higher."""
    noticeable_offset_ms: float = 100
    least_open: float = 0.05
    """In eye spans. A tenth of the exemplars must be open this far."""
    least_detail: float = 0.2
    """See `mouth_detail`."""


def mouth_detail(bank: Bank, *, exemplars: int = 16, side_px: int = 96) -> float:
    """The contrast of a mouth's fine detail over that of its coarse detail, at one size, in some exemplars."""
    ratios = []
    for index in np.linspace(0, len(bank) - 1, exemplars).astype(int):
        region = mouth_region(bank.shapes[index], bank.cameras[index])
        luma = planes(crop(patch.unpack(bank.jpeg(index)), region, side_px))[0].astype(np.float32)
        fine, coarse = ((luma - cv2.GaussianBlur(luma, (0, 0), sigma_px)).std() for sigma_px in (1, 4))
        ratios.append(fine / (coarse + 1e-6))
    return float(np.median(ratios))


def report_on_footage(avatar: Avatar, standards: FootageStandards = FootageStandards()) -> None:
    training = avatar.training
    if round(training.footage_s + 0.5) < standards.enough_s:
        log.warning(
            f"The footage is short: {training.footage_s:.0f} s show the face clearly, not counting repeats. "
            f"Give {standards.enough_s:.0f} s or more, so that there are more mouths to choose from."
        )
    if mouth_detail(avatar.bank) < standards.least_detail:
        log.warning("The mouth is small or blurred in the footage, and will look so. Film closer, or in better focus.")
    if np.quantile(avatar.bank.targets.lip_opening, 0.9) < standards.least_open:
        log.warning("The mouth is seldom open in the footage, so it will seem to mumble. Add livelier speech.")
    if abs(training.offset_ms) >= standards.noticeable_offset_ms:
        way = "late" if training.offset_ms > 0 else "early"
        log.info(f"The footage's sound is {abs(training.offset_ms):.0f} ms {way}, which has been allowed for.")
    if (score := training.held_out_r) is not None:
        log.info(f"Held-out score: {score:.2f} (how well the lips follow the sound; above {standards.good_r} is good)")
        if score < standards.poor_r + standards.chance_r / max(training.footage_s, 1) ** 0.5:
            log.warning(
                "The footage is poor: the lips do not follow its sound well. Someone else may be speaking, "
                f"or the sound may be more than {MAX_OFFSET_S} s out of step with the picture."
            )
