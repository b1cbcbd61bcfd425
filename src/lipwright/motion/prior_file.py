"""A prior as named arrays, which is how its own file and an avatar both hold it."""

from functools import cache
from pathlib import Path

import numpy as np

from lipwright.motion.open_vocabulary import UnitBigram
from lipwright.motion.prior import Prior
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


def units_as_bytes(units: str) -> np.ndarray:
    return np.frombuffer(" ".join(units.split()).encode(), np.uint8)


def prior_to_arrays(prior: Prior) -> dict[str, np.ndarray]:
    inventory = prior.bigram.inventory
    units = " ".join(map("/".join, zip(inventory.phones, inventory.lips, inventory.tongue, strict=True)))
    return prior.weights | {"log_transitions": prior.bigram.log_probabilities, "units": units_as_bytes(units)}


def prior_from_arrays(arrays: dict[str, np.ndarray]) -> Prior:
    weights = dict(arrays)
    units = weights.pop("units", units_as_bytes(_VERSION_1_UNITS)).tobytes().decode().split()
    inventory = UnitInventory(*map(list, zip(*(unit.split("/") for unit in units), strict=True)))
    return Prior(UnitBigram(inventory, weights.pop("log_transitions")), weights)


@cache
def load_prior(path: Path = SHIPPED) -> Prior:
    with np.load(path) as file:
        return prior_from_arrays(dict(file))
