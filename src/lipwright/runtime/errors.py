"""What users are told when something cannot be done."""


class LipwrightError(Exception):
    """A problem that the user can put right. Its text is one line that names the file and the cause."""
