"""The one message for a missing JAX."""

from importlib.util import find_spec

import rcsub


def require_jax(user: str) -> None:
    """Refuse to go on without the `deep` extra. `user` is what needs it."""
    if missing := [name for name in ("jax", "optax") if find_spec(name) is None]:
        raise rcsub.must(
            f"The `deep` extra, which {user} needs,",
            "be installed",
            f"missing {' and '.join(missing)}",
            'In a checkout of rcsub, run: pip install ".[deep]"',
        )
