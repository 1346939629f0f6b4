"""The feed-forward echo state network, Lorenz 96, and a user's own map or flow."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.core
import jax.numpy as jnp
import numpy as np
from jax import Array

import rcsub
from rcsub import Floats
from rcsub_deep import _checks
from rcsub_deep._integrate import iterate, runge_kutta
from rcsub_deep._layers import Dynamics, Evolution, matmul


@dataclass(frozen=True, eq=False)
class Map(Dynamics):
    """x(t + 1) = function(x(t)), `depth` times. `function` is JAX code for one state vector."""

    function: Callable[[Array], Array]
    depth: int = 1

    def __post_init__(self) -> None:
        _checks.counts(self, "size", "depth")

    @property
    def duration(self) -> float:
        return self.depth

    def draw(self, rng: np.random.Generator) -> Evolution:
        function = _for_batches(self, "function")
        return lambda states: iterate(function, states, self.depth)


@dataclass(frozen=True, eq=False)
class Flow(Dynamics):
    """dx/dt = field(x) for `time`, by RK4. `field` is JAX code for one state vector."""

    field: Callable[[Array], Array]
    time: float
    step: float

    def __post_init__(self) -> None:
        _checks.counts(self, "size")
        _checks.positive(self, "time", "step")

    @property
    def duration(self) -> float:
        return self.time

    def draw(self, rng: np.random.Generator) -> Evolution:
        field = jax.checkpoint(_for_batches(self, "field"), prevent_cse=False)
        return lambda states: runge_kutta(field, states, self.time, self.step)


def _for_batches(owner: Dynamics, key: str) -> Evolution:
    """Trace a user's function now, so that a later change to a variable in it has no effect."""
    function, shape = getattr(owner, key), (owner.size,)
    zeros = jnp.zeros(shape)
    try:  # JAX would reuse its trace of an earlier call if it were given `function` itself
        traced, result = jax.make_jaxpr(lambda state: function(state), return_shape=True)(zeros)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        remedy = "Use jax.numpy in place of numpy, and jnp.where in place of `if`"
        raise _checks.refuse(owner, key, "be code that JAX can differentiate", remedy) from error
    except (TypeError, ValueError) as error:
        thing, requirement = f"{type(owner).__name__}: {key}", f"accept one state of shape {shape}"
        raise rcsub.must(
            thing, requirement, f"failing ({error})", "Check it, and `size`"
        ) from error
    if (found := getattr(result, "shape", type(result).__name__)) != shape:
        requirement = f"return an array of the state's shape, {shape}, not {found}"
        raise _checks.refuse(owner, key, requirement, "Check it, and `size`")
    constants = jax.tree.map(jnp.array, traced.consts)  # copies

    def apply(state: Array) -> Array:
        (moved,) = jax.core.eval_jaxpr(traced.jaxpr, constants, state.astype(zeros.dtype))
        return jnp.astype(moved, state.dtype)

    return jax.vmap(apply)


@dataclass(frozen=True, kw_only=True, eq=False)
class FeedForwardESN(Dynamics):
    """x(t + 1) = tanh(W x(t)), `depth` times, where W has the spectral radius `radius`.

    Each pair of nodes is linked with probability 1/2, by two independent uniform weights.
    """

    radius: float = 1.8
    depth: int = 2

    def __post_init__(self) -> None:
        _checks.counts(self, "size", "depth")
        _checks.positive(self, "radius")

    @property
    def duration(self) -> float:
        return self.depth

    def draw(self, rng: np.random.Generator) -> Evolution:
        shape = (self.size, self.size)
        links = np.triu(rng.random(shape) < 0.5, 1)
        if not links.any():
            raise _checks.refuse(self, "size", "be large enough to draw a link", "Raise it")
        matrix = with_radius((links | links.T) * rng.uniform(-1, 1, shape), self.radius)

        def evolve(states: Array) -> Array:
            transposed = matrix.T.astype(states.dtype)
            return iterate(lambda x: jnp.tanh(matmul(x, transposed)), states, self.depth)

        return evolve


def with_radius(matrix: Floats, radius: float) -> Floats:
    return matrix * (radius / float(np.abs(np.linalg.eigvals(matrix)).max()))


@dataclass(frozen=True, kw_only=True, eq=False)
class Lorenz96(Dynamics):
    """dx_i/dt = (x_{i+1} - x_{i-2}) x_{i-1} - x_i + F on a ring, for `time`, by RK4."""

    forcing: float = 0.5
    time: float = 0.4
    step: float = 0.05

    def __post_init__(self) -> None:
        _checks.counts(self, "size")
        _checks.positive(self, "time", "step")
        _checks.within(self, "forcing", -np.inf)
        if self.size < 4:
            raise _checks.refuse(self, "size", "be at least 4", "The equation links four sites")
        # The motion quickens with F. At F = 8, the customary step of 0.05 is within this limit.
        limit = 0.5 / max(abs(self.forcing), 5)
        if min(self.step, self.time) > limit:
            requirement = f"be at most {limit:.3g} to resolve the motion"
            raise _checks.refuse(self, "step", requirement, "Shorten it")

    @property
    def duration(self) -> float:
        return self.time

    def draw(self, rng: np.random.Generator) -> Evolution:
        field = functools.partial(_lorenz96, self.forcing)
        return lambda states: runge_kutta(field, states.T, self.time, self.step).T


def _ring(x: Array) -> Callable[[int], Array]:
    """Return k -> x_{i+k}, for (site, sample). The barrier makes each a plain slice of one copy."""
    barrier: Callable[[Array], Array] = jax.lax.optimization_barrier
    wrapped = barrier(jnp.concatenate([x[-2:], x, x[:2]]))
    return lambda k: wrapped[2 + k : 2 + k + len(x)]


# The gradient is written out, since JAX's own, through jnp.roll, takes ten times as long on a CPU.
@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _lorenz96(forcing: float, state: Array) -> Array:
    x = _ring(state)
    return (x(1) - x(-2)) * x(-1) - state + forcing


def _lorenz96_pullback(forcing: float, state: Array, cotangent: Array) -> tuple[Array]:
    x, g = _ring(state), _ring(cotangent)
    return (g(-1) * x(-2) - g(2) * x(1) + g(1) * (x(2) - x(-1)) - cotangent,)


_lorenz96.defvjp(lambda forcing, state: (_lorenz96(forcing, state), state), _lorenz96_pullback)
