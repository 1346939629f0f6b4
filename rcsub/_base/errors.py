"""The errors that rcsub raises, and the one pattern that their messages follow."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RcsubError(Exception):
    """Something that rcsub can explain in one message."""


class UsageError(RcsubError, ValueError):
    """A mistake in what was asked for. The command line exits with 2."""


class DivergenceError(RcsubError, ArithmeticError):
    """A simulation blew up. In a study this is a result: the run gets the worst score."""


class DrawError(UsageError):
    """A substrate refused the device that one seed drew. In a study that run has failed."""


class InstrumentError(RcsubError):
    """A real device did not answer as it must. A study stops at once, and can be resumed."""


class StoreError(RcsubError):
    """Stored data is damaged, or could not be written."""


def must(thing: str, requirement: str, found: object, remedy: str) -> UsageError:
    """Build the error "THING must REQUIREMENT, but it is FOUND. REMEDY."."""
    return UsageError(f"{thing} must {requirement}, but it is {found}. {remedy}.")


def unknown(kind: str, name: str, known: Iterable[str], remedy: str = "") -> UsageError:
    """Build the error for a name that does not exist, with its near matches."""
    by_lower_case = {option.lower(): option for option in sorted(known)}
    near = [
        by_lower_case[match] for match in difflib.get_close_matches(name.lower(), by_lower_case)
    ]
    options = list(by_lower_case.values())
    parts = [f"There is no {kind} {name!r}."]
    if near:
        parts.append(f"Did you mean {' or '.join(map(repr, near))}?")
    if options:
        shown = [*options[:40], "..."] if len(options) > 40 else options
        parts.append(f"Choose from: {', '.join(shown)}.")
    if remedy:
        parts.append(f"{remedy}.")
    return UsageError(" ".join(parts))


def printable(text: str) -> str:
    """Show control characters instead of sending them to a terminal or into a figure."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"


@contextmanager
def only_mistakes() -> Iterator[None]:
    """Let only a user's mistake through. A plugin's fault is reported by the run that meets it."""
    try:
        yield
    except UsageError:
        raise
    except Exception:
        return


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put `place` before the message of a mistake."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
