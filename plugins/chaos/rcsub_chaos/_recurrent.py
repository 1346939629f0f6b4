"""What the three substrates share: a random network that is measured to be chaotic."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import ArrayParam, Floats, Range, param
from rcsub_chaos._links import Links

if TYPE_CHECKING:
    from rcsub_chaos._device import Network

_DRAWS = 100


class Recurrent(rcsub.Substrate):
    """The recurrent and input weights, drawn or given, and the time constants."""

    size_parameters = ("size",)
    smallest: ClassVar[int] = 100
    """Sizing stops at this many readings: few smaller networks reach the default exponent."""
    replaces: ClassVar[dict[str, tuple[str, ...]]] = {
        "weights": ("gain", "density", "min_exponent"),
        "input_weights": ("input_scale",),
    }
    """The parameters that each array leaves without effect. They then read None."""

    size: int = param(400, "Number of units.", ge=2)
    form: Literal["rate", "echo"] = param(
        "rate", "Whether tanh acts on each unit's output, or on its summed input."
    )
    gain: float = param(
        1.8, "g. Large networks are chaotic above 1.", ge=0, le=100, search=Range(1.8, 3)
    )
    density: float = param(0.1, "Share of the units that each unit hears.", gt=0, le=1)
    min_exponent: float | None = param(
        0.01,
        "Redraw J until the Lyapunov exponent is above this; none keeps any draw.",
        unit="1/tau",
        ge=0,
    )
    tau: float = param(0.01, "Time constant of a unit.", unit="s", gt=0)
    dt: float = param(0.001, "Euler step, from tau / 1000 to tau / 5.", unit="s", gt=0)
    input_scale: float = param(
        1.0, "Input weights are uniform within ± this.", ge=0, search=Range(0.1, 10, log=True)
    )
    weights: ArrayParam | None = param(
        None, "Your own g J, (size, size), used as given; row i holds the weights into unit i."
    )
    input_weights: ArrayParam | None = param(
        None, "Your own W_in, (size, channels), used as given."
    )

    @model_validator(mode="after")
    def _require_short_step(self) -> Self:
        if not 1e-3 <= round(self.dt / self.tau, 9) <= 0.2:
            span = f"be from tau / 1000 to tau / 5, {self.tau / 1000:g} to {self.tau / 5:g} s"
            raise rcsub.must("dt", span, self.dt, "The papers use tau / 10")
        return self

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        for key in self.idle_parameters():  # a default would pass for the value drawn with
            object.__setattr__(self, key, None)

    @model_validator(mode="after")
    def _take_size_from_arrays(self) -> Self:
        settled = "size" in self.model_fields_set
        for key in ("weights", "input_weights"):
            if (array := getattr(self, key)) is None:
                continue
            if not settled and array.ndim:
                object.__setattr__(self, "size", len(array))
                settled = True
            self._require_shape(key, self.size, self.size if key == "weights" else "channels")
        return self

    def _require_shape(self, key: str, *wanted: int | str) -> None:
        """An axis that is named, not counted, may have any length but 0."""
        shape = getattr(self, key).shape
        pairs = zip(shape, wanted, strict=False)
        if len(shape) != len(wanted) or not all(
            n and (n == m or isinstance(m, str)) for n, m in pairs
        ):
            requirement = f"be ({', '.join(map(str, wanted))})"
            raise rcsub.must(f"The shape of {key}", requirement, shape, "Reshape it")

    def idle_parameters(self) -> dict[str, str]:
        return {key: array for array in self.arrays() for key in self.replaces.get(array, ())}

    @property
    def degree(self) -> int:
        """How many units each unit hears."""
        if self.weights is not None:
            return int(np.count_nonzero(self.weights, axis=1).max())
        numerator, denominator = self.density.as_integer_ratio()
        return min(max(1, (2 * self.size * numerator // denominator + 1) // 2), self.size - 1)

    @property
    def n_readings(self) -> int:
        return self.size

    def steps(self, seconds: float) -> int:
        return round(seconds / self.dt)

    def with_arrays(self, **arrays: Floats | None) -> Self:
        """Return a copy with these arrays, and without the parameters that they replace."""
        replaced = {key for array in arrays for key in self.replaces.get(array, ())}
        kept = {key: value for key, value in self.given.items() if key not in replaced}
        parameters: dict[str, Any] = kept | arrays
        return type(self)(**parameters)

    def size_is_fixed(self) -> bool:
        return bool(self.arrays()) or super().size_is_fixed()

    def sized(self, n_readings: int, n_inputs: int = 1) -> Self:
        return super().sized(max(n_readings, 0 if self.min_exponent is None else self.smallest))

    def search_space(self) -> dict[str, Any]:
        space = super().search_space()
        if self.weights is None:
            space["gain"] = Range(min(0.5 if self.min_exponent is None else 1.8, self.gain), 3)
        return space

    def working_bytes(self) -> int:
        dense = self.form == "echo" or self.weights is not None
        per_unit = 48 * self.degree + 32 * self.size * dense + 10_000
        return self.size * per_unit

    def network(self, n_inputs: int, rng: np.random.Generator) -> "Network":
        """Draw the bare network. J is the same for any number of inputs."""
        for_links, for_inputs = rng.spawn(2)
        input_weights = self._input_weights(n_inputs, for_inputs)
        if self.weights is not None:
            return self._network(Links.of(self.weights), input_weights)
        best = -math.inf
        for _ in range(_DRAWS):
            links = Links.random(self.size, self.degree, for_links)
            links = links.scaled(self.gain) if self.form == "rate" else links.with_radius(self.gain)
            network = self._network(links, input_weights)
            if self.min_exponent is None:
                return network
            best = max(best, network.free_exponent(for_links))
            if best > self.min_exponent:
                return network
            if self.gain <= 1:  # no later draw will do better
                break
        raise rcsub.must(
            f"The Lyapunov exponent of {self}",
            f"be above {self.min_exponent:g} / tau, for the network to count as chaotic",
            f"at most {best:.2g} / tau in the networks drawn",
            "Raise gain or size, or set min_exponent=none to accept a network that is not chaotic",
        )

    def _input_weights(self, n_inputs: int, rng: np.random.Generator) -> Floats:
        if self.input_weights is None:
            return self.input_scale * self._unit_input_weights((n_inputs, self.size), rng)
        if n_inputs > self.input_weights.shape[1]:
            raise rcsub.must(
                "The number of columns in input_weights",
                f"be at least {n_inputs}, one for each input channel",
                self.input_weights.shape[1],
                "Give weights for this input, or leave them out to have them drawn",
            )
        return self.input_weights.T[:n_inputs].copy()

    def _unit_input_weights(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, shape)

    def _network(self, links: Links, input_weights: Floats) -> "Network":
        from rcsub_chaos._device import Network

        return Network(
            labels=[f"r{unit}" for unit in range(self.size)],
            full_scale=1.0,  # tanh stays within ±1
            duration=self.dt,
            links=links,
            input_weights=input_weights,
            leak=self.dt / self.tau,
            dt=self.dt,
            rate_form=self.form == "rate",
        )
