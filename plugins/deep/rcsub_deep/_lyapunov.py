"""Lyapunov exponents: over a layer's own finite time, and in the long run."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import rcsub
from rcsub import Floats
from rcsub_deep._layers import Dynamics, Evolution
from rcsub_deep._network import jit


def finite_time_exponents(dynamics: Dynamics, evolve: Evolution, starts: Array) -> Floats:
    """ln(largest singular value of dx(T) / dx(0)) / T, for each of the states in `starts`."""
    _require_projection(dynamics, starts)

    def jacobian(start: Array) -> Array:
        # Projecting a state again leaves only the perturbations that the system allows.
        copies = jnp.tile(start, (dynamics.size, 1))
        _, pullback = jax.vjp(lambda states: evolve(dynamics.project(states)), copies)
        rows: Array = pullback(jnp.eye(dynamics.size, dtype=start.dtype))[0]
        return rows

    matrices = (np.asarray(matrix, np.float64) for matrix in map(jit(jacobian), starts))
    return (
        _logarithm([np.linalg.norm(_finite(matrix), 2) for matrix in matrices]) / dynamics.duration
    )


def lyapunov_exponent(dynamics: Dynamics, *, seed: int = 0, repeats: int = 1000) -> float:
    """The largest Lyapunov exponent, in the inverse of the system's unit of time.

    The system that `Classifier([dynamics], seed=seed)` draws is run `repeats` times end to end,
    from a random state. A covector is then pulled back along that path, and grows at the same rate
    as a perturbation would. A tenth at each end is left out, for the state and covector to settle.
    """
    if not isinstance(repeats, int) or repeats < 10:
        raise rcsub.must("repeats", "be a whole number from 10 up", repr(repeats), "Try 1000")
    evolve = dynamics.draw(rcsub.stream(seed, "dynamics", 0))

    def advance(state: Array) -> Array:
        return evolve(dynamics.project(state))

    def pull(covector: Array, state: Array) -> tuple[Array, Array]:
        (pulled,) = jax.vjp(advance, state)[1](covector)
        # Scaled by a power of two, the squares stay within the range of float32.
        _, power = jnp.frexp(jnp.abs(pulled).max())
        growth = jnp.ldexp(jnp.linalg.norm(jnp.ldexp(pulled, -power)), power)
        return pulled / jnp.where(growth > 0, growth, 1), growth

    def growths(start: Array, covector: Array) -> Array:
        path = jax.lax.scan(lambda x, _: (advance(x), x), start, length=repeats)[1]
        return jax.lax.scan(pull, covector, path, reverse=True)[1]

    rng = rcsub.stream(seed, "lyapunov")
    start, covector = jnp.asarray(rng.standard_normal((2, 1, dynamics.size), dtype=np.float32))
    _require_projection(dynamics, dynamics.project(start))
    factors = jit(growths)(start, covector)
    kept = _finite(np.asarray(factors, np.float64))[repeats // 10 : -(repeats // 10)]
    return float(_logarithm(kept).mean() / dynamics.duration)


def _require_projection(dynamics: Dynamics, states: Array) -> None:
    """Were `project` to move its own results, the exponents would be another system's."""
    again = np.asarray(dynamics.project(states))
    if not np.allclose(again, states, atol=1e-5, equal_nan=True):
        raise rcsub.must(
            f"{type(dynamics).__name__}.project",
            "leave an allowed state as it is",
            f"moving one by {np.abs(again - np.asarray(states)).max():.3g}",
            "Put a squashing function, such as tanh, in the evolution instead",
        )


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise rcsub.DivergenceError(
            "The growth of a perturbation must be finite, but it overflowed. Shorten the "
            "dynamics' time, depth or step."
        )
    return values


def _logarithm(growths: Floats | list[np.floating]) -> Floats:
    with np.errstate(divide="ignore"):  # a perturbation that vanishes has the exponent -inf
        return np.log(np.asarray(growths, np.float64))
