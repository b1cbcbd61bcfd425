"""A prior as named arrays, which is how its own file and an avatar both hold it."""

from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lipwright.face.interior import INTERIOR
from lipwright.motion.open_vocabulary import UnitBigram
from lipwright.motion.prior import NETWORKS, REDUCED, VOICE, Prior
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import file_errors
from lipwright.speech.units import UnitInventory

SHIPPED = Path(__file__).parents[1] / "data" / "prior.npz"
_VERSION_1_UNITS = """
    SIL/rest/rest AA/wide/low-back AE/wide/low-front AH/mid/mid-central AO/round-mid/mid-back AW/wide/low-central
    AW/round-mid/high-back-lax AY/wide/low-central AY/spread/high-front-lax B/closed/neutral B/released/neutral
    CH/protruded/alveolar-closed CH/protruded/postalveolar-critical D/narrow/alveolar-closed
    D/narrow/alveolar-critical DH/narrow/dental-critical EH/wide/mid-front ER/round-mid/retroflex
    EY/wide/mid-front-tense EY/spread/high-front F/labiodental/neutral G/mid/velar-closed G/mid/velar-critical
    HH/mid/neutral IH/spread/high-front-lax IY/spread/high-front JH/protruded/alveolar-closed
    JH/protruded/postalveolar-critical K/mid/velar-closed K/mid/velar-critical L/mid/alveolar-lateral
    M/closed/neutral N/narrow/alveolar-closed NG/mid/velar-closed OW/round-mid/mid-central
    OW/round-narrow/high-back-lax OY/round-mid/mid-back OY/spread/high-front-lax P/closed/neutral P/released/neutral
    R/protruded/retroflex S/narrow/alveolar-critical SH/protruded/postalveolar-critical T/narrow/alveolar-closed
    T/narrow/alveolar-burst TH/narrow/dental-critical UH/round-mid/high-back-lax UW/round-narrow/high-back
    V/labiodental/neutral W/round-narrow/velar-narrow Y/spread/palatal-narrow Z/narrow/alveolar-groove
    ZH/protruded/postalveolar-critical
"""
"""Each as phone/lips/tongue. The first release saved priors without their units, which were these."""
_VERSION_1_MEASURES = 5


def _units_as_bytes(units: str) -> np.ndarray:
    return np.frombuffer(" ".join(units.split()).encode(), np.uint8)


def prior_to_arrays(prior: Prior) -> dict[str, np.ndarray]:
    inventory = prior.bigram.inventory
    units = " ".join(map("/".join, zip(inventory.phones, inventory.lips, inventory.tongue, strict=True)))
    return prior.weights | {"log_transitions": prior.bigram.log_probabilities, "units": _units_as_bytes(units)}


def _from_version_1(old: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """It gave the mean of its networks, each with two sets of measures. It knew no teeth, tongue or voices."""
    arrays = old | {"units": _units_as_bytes(_VERSION_1_UNITS), "voice": np.zeros((REDUCED, VOICE), np.float16)}
    for name in (f"{network}.leave.{part}" for network in range(NETWORKS) for part in ("weight", "bias")):
        scores, first, second = np.split(
            old[name] / np.float32(NETWORKS), [-2 * _VERSION_1_MEASURES, -_VERSION_1_MEASURES]
        )
        arrays[name] = np.concatenate([scores, (first + second) / 2, np.zeros_like(first[: len(INTERIOR)])])
    return arrays


def prior_from_arrays(arrays: dict[str, np.ndarray]) -> Prior:
    weights = dict(arrays) if "units" in arrays else _from_version_1(arrays)
    units = weights.pop("units").tobytes().decode().split()
    inventory = UnitInventory(*map(list, zip(*(unit.split("/") for unit in units), strict=True)))
    return Prior(UnitBigram(inventory, weights.pop("log_transitions")), weights)


@cache
def load_prior(path: Path = SHIPPED) -> Prior:
    with file_errors(path, "cannot be read"):
        try:
            with np.load(path) as file:
                return prior_from_arrays(dict(file))
        except (ValueError, TypeError, KeyError, EOFError, BadZipFile):
            raise LipwrightError(f"{path}: not a prior from scripts/prior/build.py") from None
