"""Every failure is a FloodmarkError. Its message is one line, and holds no password."""


class FloodmarkError(Exception):
    pass


class ValidationError(FloodmarkError, ValueError):
    """The request is wrong or unsafe. Nothing was written."""


class IngestError(FloodmarkError, RuntimeError):
    """The run failed. `kind` is source, destination, data, busy or cancelled."""

    def __init__(self, message: str, kind: str = "source") -> None:
        super().__init__(message)
        self.kind = kind


def error_of(kind: str, message: bytes) -> FloodmarkError:
    text = message.decode(errors="replace")
    return ValidationError(text) if kind == "refused" else IngestError(text, kind)
