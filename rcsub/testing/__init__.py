"""The conformance kit: holds any substrate to the contract.

from rcsub.testing import parametrize_with_checks

@parametrize_with_checks("my-substrate", "my-substrate:noise=0.1")
def test_conforms(check):
    check()
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rcsub._devices.substrate import Substrate
from rcsub._registry.specs import SubstrateLike
from rcsub._report.terminal import wrapped
from rcsub._sources.resolve import substrate_of
from rcsub.testing._checks import CHECKS, Breach

__all__ = ["Check", "Report", "assert_conforms", "check_substrate", "parametrize_with_checks"]


@dataclass(frozen=True)
class Check:
    """One rule's outcome. `problem` and `remedy` are None if it was kept."""

    name: str
    problem: str | None = None
    remedy: str | None = None

    def __str__(self) -> str:
        if self.problem is None:
            return f"ok      {self.name}"
        lines = [
            wrapped(line, " " * 8, " " * 8) for line in (self.problem, f"Remedy: {self.remedy}")
        ]
        return "\n".join([f"FAILED  {self.name}", *lines])


@dataclass(frozen=True)
class Report:
    """Every check's outcome for one substrate."""

    substrate: str
    checks: list[Check]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.problem is not None]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        kept = len(self.checks) - len(self.failures)
        total = f"{self.substrate} passed {kept} of {len(self.checks)} checks."
        return "\n".join([*map(str, self.checks), total])


def _apply(name: str, substrate: Substrate) -> Check:
    rule, remedy = CHECKS[name]
    try:
        rule(substrate)
    except Breach as breach:
        return Check(name, str(breach), remedy)
    except Exception as error:
        return Check(name, f"It raised {type(error).__name__}: {error}", f"Mend that. {remedy}")
    return Check(name)


def check_substrate(substrate: SubstrateLike) -> Report:
    """Run every check, and collect the failures instead of stopping at the first."""
    made = substrate_of(substrate, "checked")
    return Report(str(made), [_apply(name, made) for name in CHECKS])


def assert_conforms(substrate: SubstrateLike) -> None:
    """Raise an `AssertionError` that lists every failure with its remedy."""
    report = check_substrate(substrate)
    if not report.passed:
        raise AssertionError(str(report))


def _assert_one(name: str, substrate: SubstrateLike) -> None:
    check = _apply(name, substrate_of(substrate, "checked"))
    if check.problem is not None:
        raise AssertionError(str(check))


def parametrize_with_checks(*substrates: SubstrateLike) -> Callable[[Any], Any]:
    """Make one pytest case for each substrate and check. The test takes `check` and calls it."""
    import pytest

    cases = [
        pytest.param(
            partial(_assert_one, name, spec), id=f"{getattr(spec, '__name__', spec)}-{name}"
        )
        for spec in substrates
        for name in CHECKS
    ]
    return pytest.mark.parametrize("check", cases)
