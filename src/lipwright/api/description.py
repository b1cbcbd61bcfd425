"""`info`: the facts of an avatar."""

from lipwright.avatar.avatar import Avatar, opened
from lipwright.avatar.migrations import FORMAT_VERSION
from lipwright.runtime.files import StrPath


def info(avatar: Avatar | StrPath) -> dict[str, str | int | float | None]:
    """Describe an avatar."""
    avatar = opened(avatar)
    training, picture, words = avatar.training, avatar.loop.format, avatar.model.words
    return {
        "format_version": FORMAT_VERSION,
        "method": avatar.model.method,
        "clips": len(training.clips),
        "footage_s": round(training.footage_s, 1),
        "sound_offset_ms": round(training.offset_ms),
        "held_out_opening_r": None if training.held_out_r is None else round(training.held_out_r, 3),
        "exemplars": len(avatar.bank),
        "picture": f"{picture.width}x{picture.height} at {float(picture.rate):.5g} fps",
        "kept_footage_s": round(float(len(avatar.loop.video) / picture.rate), 1),
        "word_model": words.kind if words else None,
        "asynchrony": words.asynchrony if words else None,
        "vocabulary": len(words.vocabulary) if words else 0,
    }
