"""Findings whose verdict and wording come from one bound."""

from rcsub import Finding


def below(quantity: str, measured: float, bound: float) -> Finding:
    return Finding(quantity, float(measured), bool(measured < bound), f"below {bound:g}")


def above(quantity: str, measured: float, bound: float) -> Finding:
    return Finding(quantity, float(measured), bool(measured > bound), f"above {bound:g}")


def reported(quantity: str, measured: float) -> Finding:
    return Finding(quantity, float(measured))
