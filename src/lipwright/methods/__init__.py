"""The ways from footage and sound to a mouth. Nothing outside this package depends on which one is in use."""

from collections.abc import Callable

from lipwright.methods.default import DefaultMethod
from lipwright.methods.interface import Method
from lipwright.methods.paper import PaperMethod
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath


def method_named(name: str, prior: StrPath | None = None) -> Method:
    """With its default options. `prior` is a file to use in place of the shipped prior."""
    makers: dict[str, Callable[[StrPath | None], Method]] = {
        DefaultMethod.name: DefaultMethod.with_prior,
        PaperMethod.name: PaperMethod.with_prior,
    }
    if name not in makers:
        raise LipwrightError(f"the method must be one of {', '.join(makers)}, not {name!r}")
    return makers[name](prior)
