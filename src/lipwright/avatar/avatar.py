"""An avatar: all that is needed to make one person speak, with their footage gone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lipwright.avatar import schema
from lipwright.avatar.migrations import FORMAT_VERSION, migrated
from lipwright.corpus.speaker import Speaker
from lipwright.corpus.training_set import TrainingSet
from lipwright.methods.interface import Trained, TrainedModel
from lipwright.motion.open_vocabulary import Hint
from lipwright.motion.trajectory import Trajectory
from lipwright.runtime.archive import read_archive, tree_digest, write_archive
from lipwright.runtime.files import StrPath, check_output
from lipwright.runtime.schema import NUMBER, TEXT, ListOf, Nullable, Record
from lipwright.speech.encoder import OFFLINE, Chunking
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.base_video import IdleLoop

_KIND = "Avatar"


@dataclass(frozen=True)
class Provenance:
    """What the avatar was made from."""

    clips: list[str]
    """The SHA-256 of each clip."""
    footage_s: float
    """How much of them was learned from."""
    offset_ms: float
    """How late the sound was, typically."""
    held_out_r: float | None
    """See `Trained`."""


@dataclass(frozen=True, eq=False)
class Avatar:
    training: Provenance
    model: TrainedModel[Any]
    speaker: Speaker
    bank: Bank
    loop: IdleLoop

    @classmethod
    def of(cls, training: TrainingSet, trained: Trained) -> "Avatar":
        clips = [clip.digest for clip in training.clips]
        provenance = Provenance(clips, training.usable_s, 1000 * training.offset_s, trained.held_out_r)
        return cls(provenance, trained.model, training.speaker, trained.bank, trained.loop)

    @classmethod
    def load(cls, path: StrPath) -> "Avatar":
        """Open a file saved by this or any earlier version."""
        return read_archive(Path(path), _KIND, FORMAT_VERSION, lambda tree, at: AVATAR.load(migrated(tree, at), ""))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        check_output(Path(path), force=force)
        write_archive(Path(path), _KIND, FORMAT_VERSION, AVATAR.dump(self), force=force)

    @cached_property
    def digest(self) -> str:
        """Equal for avatars with the same content."""
        return tree_digest(AVATAR.dump(self))

    def trajectory(self, chunking: Chunking = OFFLINE, hint: Hint = ()) -> Trajectory:
        """A fresh stream from sound to the targets that the model's synthesizer takes."""
        return Trajectory(self.model.stream(chunking, hint), self.model.rest(self.bank))


AVATAR = Record(
    Avatar,
    training=Record(Provenance, clips=ListOf(TEXT), footage_s=NUMBER, offset_ms=NUMBER, held_out_r=Nullable(NUMBER)),
    model=schema.MODEL,
    speaker=schema.SPEAKER,
    bank=schema.BANK,
    loop=schema.IDLE_LOOP,
)


def opened(avatar: Avatar | StrPath) -> Avatar:
    return avatar if isinstance(avatar, Avatar) else Avatar.load(avatar)
