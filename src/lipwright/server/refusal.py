"""Errors that HTTP has a status for."""

from http import HTTPStatus

from lipwright.runtime.errors import LipwrightError


class Refusal(LipwrightError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status
