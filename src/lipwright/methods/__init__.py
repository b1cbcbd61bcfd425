"""The ways from footage and sound to a mouth. Nothing outside this package depends on which one is in use."""

from lipwright.methods.default import DefaultMethod
from lipwright.methods.interface import Method
from lipwright.methods.paper import PaperMethod
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath


def method_named(name: str, prior: StrPath | None = None) -> Method:
    """With its default options. `prior` is a file to use in place of the shipped prior, if the method has one."""
    if name == DefaultMethod.name:
        return DefaultMethod.with_prior(prior)
    if name == PaperMethod.name:
        return PaperMethod()
    raise LipwrightError(f"the method must be one of {DefaultMethod.name}, {PaperMethod.name}, not {name!r}")
