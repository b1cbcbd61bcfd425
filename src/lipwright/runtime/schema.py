"""Schemas, which turn objects into trees of JSON values and arrays, and check such trees on the way back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from lipwright.runtime.archive import MAX_MAGNITUDE


class Schema(Protocol):
    def dump(self, value: Any) -> Any: ...

    def load(self, tree: Any, place: str) -> Any:
        """Raises ValueError or KeyError for a tree that does not fit. `place` names it in messages."""


def _check_type(tree: Any, place: str, *kinds: type) -> None:
    if type(tree) not in kinds:
        raise ValueError(f"{place} is of the wrong type")


@dataclass(frozen=True)
class Leaf:
    kinds: tuple[type, ...]

    def dump(self, value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def load(self, tree: Any, place: str) -> Any:
        _check_type(tree, place, *self.kinds)
        if isinstance(tree, int | float) and not abs(tree) <= MAX_MAGNITUDE:
            raise ValueError(f"{place} is too large, or not a number")
        return tree


ARRAY, TEXT, INTEGER, NUMBER = Leaf((np.ndarray,)), Leaf((str,)), Leaf((int,)), Leaf((float, int))


@dataclass(frozen=True)
class Nullable:
    schema: Schema

    def dump(self, value: Any) -> Any:
        return None if value is None else self.schema.dump(value)

    def load(self, tree: Any, place: str) -> Any:
        return None if tree is None else self.schema.load(tree, place)


@dataclass(frozen=True)
class ListOf:
    schema: Schema

    def dump(self, value: Any) -> Any:
        return [self.schema.dump(item) for item in value]

    def load(self, tree: Any, place: str) -> Any:
        _check_type(tree, place, list)
        return [self.schema.load(item, f"{place}/{index}") for index, item in enumerate(tree)]


@dataclass(frozen=True)
class NamedArrays:
    """An object with its own way to and from a dictionary of arrays."""

    to_arrays: Callable[[Any], dict[str, np.ndarray]]
    from_arrays: Callable[[dict[str, np.ndarray]], Any]

    def dump(self, value: Any) -> Any:
        return self.to_arrays(value)

    def load(self, tree: Any, place: str) -> Any:
        _check_type(tree, place, dict)
        return self.from_arrays({name: ARRAY.load(array, f"{place}/{name}") for name, array in tree.items()})


class Record:
    """An object with named fields. Each keyword is a name in the file, with the field's schema.

    Where the attribute has another name, give `(attribute, schema)`. So a rename in the code changes no file.
    """

    def __init__(self, make: Callable[..., Any], /, **fields: Schema | tuple[str, Schema]) -> None:
        self.make = make
        self._fields = {key: field if isinstance(field, tuple) else (key, field) for key, field in fields.items()}

    def dump(self, value: Any) -> Any:
        return {key: schema.dump(getattr(value, name)) for key, (name, schema) in self._fields.items()}

    def load(self, tree: Any, place: str) -> Any:
        _check_type(tree, place, dict)
        fields = {name: schema.load(tree[key], f"{place}/{key}") for key, (name, schema) in self._fields.items()}
        return self.make(**fields)


@dataclass(frozen=True)
class Tagged:
    """One of several records. The attribute `tag` says which, and is saved with it."""

    tag: str
    records: Mapping[str, Record]

    def dump(self, value: Any) -> Any:
        return {self.tag: (name := getattr(value, self.tag))} | self.records[name].dump(value)

    def load(self, tree: Any, place: str) -> Any:
        _check_type(tree, place, dict)
        return self.records[TEXT.load(tree[self.tag], f"{place}/{self.tag}")].load(tree, place)
