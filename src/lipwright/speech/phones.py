"""The phone-to-articulator table: what the lips, tongue and glottis do in each phone."""

from pathlib import Path
from typing import NamedTuple

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import read_text

SILENCE = "SIL"
BUILT_IN = Path(__file__).with_name("phones.tsv")


class Target(NamedTuple):
    """The values of the three articulators at one position of a phone: the paper's L, T and G."""

    lips: str
    tongue: str
    glottis: str


PhoneTable = dict[str, tuple[Target, ...]]


def read_phone_table(path: Path = BUILT_IN) -> PhoneTable:
    """Read rows of `phone lips tongue glottis`, one for each position of a phone, in order."""
    table: PhoneTable = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = line.partition("#")[0].split()
        if not fields or fields == ["phone", *Target._fields]:
            continue
        if len(fields) != 4:
            raise LipwrightError(f"{path}, line {number}: expected phone, lips, tongue and glottis, got {line!r}")
        phone = fields[0].upper()
        table[phone] = (*table.get(phone, ()), Target(*fields[1:]))
    if SILENCE not in table:
        raise LipwrightError(f"{path}: the phone table needs a row for {SILENCE}")
    return table
