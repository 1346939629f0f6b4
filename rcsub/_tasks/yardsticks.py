"""Yardsticks: what a task scores without a reservoir. They stand in its table, unranked."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Baseline:
    """The same readout on recent inputs.

    Attributes:
        name, description: Of its row in the table.
        first_delay: The age of the newest input that it sees.
        most_taps: How many past inputs it may use; by default as many as the readout's width.
        ceiling: Whether it is the most that any readout of that width can reach.
    """

    name: str = "linear"
    description: str = "the same readout on past inputs, their number chosen on validation rows"
    first_delay: int = 0
    most_taps: int | None = None
    ceiling: bool = False


@dataclass(frozen=True)
class Polynomial:
    """The same readout on recent inputs and their products. The attributes are a `Baseline`'s."""

    name: str = "polynomial"
    description: str = (
        "the same readout on past inputs and their products, the shape chosen on validation rows"
    )
    first_delay: int = 0
    most_taps: int | None = None


@dataclass(frozen=True)
class Neighbours:
    """The same readout on what came `horizon` steps after the most similar training inputs."""

    horizon: int
    name: str = "nearest-neighbour"
    description: str = "the same readout on what followed the most similar training inputs"


@dataclass(frozen=True)
class Segments(Baseline):
    """For a classification, the same readout on each example's input, averaged over stretches.

    `most_taps` limits the number of stretches.
    """

    description: str = (
        "the same readout on the input's means over equal stretches of each example, their number "
        "chosen on validation examples"
    )


@dataclass(frozen=True)
class Chance(Baseline):
    """Always the commonest class of all examples.

    A fold's own commonest would be wrong whenever one example or group is left out.
    """

    name: str = "chance"
    description: str = "always the commonest class, since there is no input"


@dataclass(frozen=True)
class Parroting:
    """For a generation, a copy of what followed the training rows that best match the latest ones.

    Attributes:
        window: How many rows are matched. By default validation rows choose, up to 20.
        each_channel: Whether each channel finds a match of its own.
    """

    name: str = "parroting"
    description: str = "a copy of what followed the training rows that best match the latest inputs"
    window: int | None = None
    each_channel: bool = False


Yardstick: TypeAlias = Baseline | Polynomial | Neighbours | Parroting
