"""The exceptions that the core raises on purpose."""


class InputError(ValueError):
    """A user's input is invalid. `path` is the dotted path of the field at fault, if any."""

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class DivergenceError(ArithmeticError):
    """A trial diverged. This is a result of its candidate, and not a fault of the program."""
