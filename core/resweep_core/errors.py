"""What the core raises on purpose."""


class InputError(ValueError):
    """Something a user sent cannot be used. `path` is the dotted field at fault, if one is."""

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class DivergenceError(ArithmeticError):
    """A trial's numbers are beyond use. That is a result of its candidate, not a fault."""
