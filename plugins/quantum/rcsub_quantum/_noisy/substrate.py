"""The parameters of the noisy qubits, and the random draws that make a device of them."""

import math
from typing import Any

import numpy as np

import rcsub
from rcsub import Range, param
from rcsub_quantum._references import KUBOTA2022


class NoisyQubits(rcsub.Substrate):
    """Pairs of qubits in a circuit, which compute only because they decay (after Kubota).

        ρ ← (D_p ⊗ D_q)(U ρ U†),    U = exp(-iψ Z Z / 2) (RX(ψ) ⊗ RX(ψ)),    ψ = b + a s    (rad)

    Each input s runs this layer once on every pair. D_p is amplitude damping: |1⟩ falls to |0⟩ with
    the probability p. A pair has its own b, a and p, and q = damping_ratio × p. The readings are
    each qubit's ⟨Z⟩ after the layer, without back-action. A layer has no physical duration.
    """

    name = "noisy-qubits"
    references = (KUBOTA2022,)
    figure_colour = "#EE3377"
    family = "Quantum systems"
    size_parameters = ("pairs",)

    pairs: int = param(50, "Uncoupled pairs that share the input, each drawn anew.", ge=1)
    bias: float = param(
        1.9,
        "The largest angle b without input; each is uniform from 0 to this.",
        unit="rad",
        ge=0,
        le=2 * math.pi,
        search=Range(0.2, 3.14),
    )
    input_scale: float = param(
        0.28,
        "The largest angle a for a unit of input; each is at least half of it, of either sign.",
        unit="rad",
        ge=0,
        le=2 * math.pi,
        search=Range(0.02, 2.0, log=True),
    )
    damping: float = param(
        0.45,
        "The largest probability p of decay in one layer; each is at least a third of it.",
        ge=0,
        le=1,
        search=Range(0.1, 0.9, log=True),
    )
    damping_ratio: float = param(
        0.25,
        "The second qubit's probability of decay, over the first's.",
        ge=0,
        le=1,
        search=Range(0.1, 0.9),
    )
    shots: int | None = param(
        None, "Measurements averaged after each input. If none, exact averages.", ge=1, le=1e15
    )

    @property
    def n_readings(self) -> int:
        return 2 * self.pairs

    def idle_parameters(self) -> dict[str, str]:
        return {} if self.damping else {"damping_ratio": "damping=0"}

    def own_noise(self) -> dict[str, Any]:
        return {"shots": 10_000}

    def working_bytes(self) -> int:
        return 8000 * self.pairs

    def starting_points(self) -> list[dict[str, Any]]:
        """A faint input that lasts, a strong one that fades soon, and one that flips qubits."""
        flipping = {"bias": 1.57, "input_scale": 1.5, "damping": 0.45}
        return [
            {"input_scale": 0.05, "damping": 0.25},
            {"input_scale": 0.5, "damping": 0.7},
            flipping,
        ]

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from rcsub_quantum._noisy.device import Circuit

        biases = self.bias * rng.uniform(0, 1, self.pairs)
        decay = self.damping * rng.uniform(1 / 3, 1, self.pairs)
        draws = rng.uniform(-0.5, 0.5, (n_inputs, self.pairs))
        gains = self.input_scale * (draws + np.copysign(0.5, draws))
        return Circuit.assemble(biases, gains, np.outer(decay, [1, self.damping_ratio]), self.shots)
