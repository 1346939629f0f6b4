"""The parameters and the equations of motion of a folded sheet."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import rcsub
from rcsub import Floats, Range, param
from rcsub_origami._mechanics import (
    arms,
    dot,
    fold_gradient,
    fold_of,
    pull,
    rest_angles,
    span,
    stiffest_mode,
)
from rcsub_origami._references import BHOVAD2021
from rcsub_origami._sheet import Sheet, count_creases, miura

CRUMPLE = 0.01
"""Standard deviation of each coordinate at the start, as a share of a facet's lesser height."""
PATCH = 7
"""Vertices along each side of a piece whose fastest mode is nearly that of any larger sheet."""
USUAL_TURN, LONGEST_TURN = 1.0, 1.5
"""How far the fastest mode may advance in one step, in rad."""


class Origami(rcsub.Equations):
    """A sheet folded in the Miura-ori pattern, with motors in some of its creases.

        m r'' = -∇U - m drag r'    (N)
        U = Σ bars stretch (l - l0)² / 2 + Σ hinges k ℓ (φ - φ0)² / 2    (J)

    Each vertex r (m) is a mass, and each edge is a bar of length l. Each facet is split along its
    short diagonal, and each inner edge is also a hinge of rest length ℓ. A motor adds
    amplitude × w × s to the rest angle φ0 of its crease. The sheet floats freely.
    The readings are the hinges' angles φ (rad), which are 0 when flat and positive in a valley.
    """

    name, family, units = "origami", "Bodies and fluids", "rad"
    references = (BHOVAD2021,)
    figure_colour = "#117733"
    full_scale = math.pi  # a hinge that is folded shut
    size_parameters = ("nodes", "rows", "columns")

    rows: int = param(7, "Vertices along each straight line of creases.", ge=3)
    columns: int = param(7, "Vertices along each zigzag line of creases.", ge=3)
    side_a: float = param(0.016, "A facet's side on a straight line.", unit="m", gt=0)
    side_b: float = param(0.010, "A facet's side on a zigzag line.", unit="m", gt=0)
    sector: float = param(48.0, "A facet's acute angle γ.", unit="°", gt=0, lt=90)
    fold: float = param(60.0, "The facets' tilt θ at rest; 0 is flat.", unit="°", ge=0, lt=90)
    mass: float = param(0.007, "Of each vertex.", unit="kg", gt=0)
    stretch: float = param(100.0, "Stiffness of each bar.", unit="N/m", gt=0)
    crease: float = param(
        0.2525,
        "k of a crease without a motor.",
        unit="N/rad",
        gt=0,
        search=Range(0.005, 1, log=True),
    )
    motor: float = param(1.0, "k of a crease with a motor.", unit="N/rad", gt=0)
    facet: float = param(1.0, "k of a facet's diagonal.", unit="N/rad", gt=0)
    drag: float = param(
        38.0, "Rate at which a vertex slows.", unit="1/s", ge=0, search=Range(5, 120, log=True)
    )
    driven: float = param(
        0.3, "Share of the creases that have a motor.", gt=0, le=1, search=Range(0.05, 1, log=True)
    )
    amplitude: float = param(
        0.2,
        "Largest change of a rest angle for a unit of input.",
        unit="rad",
        ge=0,
        lt=math.pi,
        search=Range(0.02, 0.8, log=True),
    )
    hold: float = param(
        0.014, "Time that one input is held.", unit="s", gt=0, search=Range(0.001, 0.035, log=True)
    )

    @property
    def labels(self) -> list[str]:
        sheet = self._sheet(self.rows, self.columns)
        return [
            f"{'crease' if h < sheet.creases else 'facet'}{start}-{end}"
            for h, (start, end) in enumerate(sheet.hinges[:, :2].tolist())
        ]

    @property
    def n_readings(self) -> int:
        diagonals = (self.rows - 1) * (self.columns - 1)
        return self.nodes * (count_creases(self.rows, self.columns) + diagonals)

    @property
    def ports(self) -> int:
        return max(1, round(self.driven * count_creases(self.rows, self.columns)))

    def mismatched_parameters(self) -> list[str]:
        """A copy of a sheet has the same motors."""
        return [key for key in super().mismatched_parameters() if key != "driven"]

    def working_bytes(self) -> int:
        return super().working_bytes() + 4000 * self.rows * self.columns

    def starting_points(self) -> list[dict[str, Any]]:
        """A sheet with few motors that rings for long, a limp one that is driven fast, and a
        damped one that is folded hard."""
        keys = "crease", "drag", "driven", "amplitude", "hold"
        points = (
            (0.11, 7.5, 0.06, 0.1, 0.008),
            (0.006, 30, 0.15, 0.8, 0.001),
            (0.5, 50, 0.6, 0.6, 0.025),
        )
        return [dict(zip(keys, point, strict=True)) for point in points]

    def constants(self, rng: np.random.Generator) -> Mapping[str, Any]:
        sheet = self._sheet(self.rows, self.columns)
        hinges, angles = np.arange(len(sheet.hinges)), rest_angles(sheet)
        motors = rng.permutation(sheet.creases)[: self.ports]
        stiffness = np.where(hinges < sheet.creases, self.crease, self.facet)
        port, stroke = np.zeros(len(hinges), np.uint32), np.zeros(len(hinges))
        stiffness[motors], port[motors], stroke[motors] = (
            self.motor,
            range(self.ports),
            self.amplitude,
        )
        return {
            "points": sheet.points,
            "bars": sheet.bars,
            "lengths": sheet.lengths(sheet.bars),
            "hinges": sheet.hinges,
            "angles": angles,
            "cosines": np.cos(angles),
            "sines": np.sin(angles),
            "stiffness": stiffness * sheet.lengths(sheet.hinges),
            "port": port,
            "stroke": stroke,
        }

    def usual_step(self) -> float:
        """Whichever creases have the motors, none is stiffer than is assumed here."""
        patch = self._sheet(min(self.rows, PATCH), min(self.columns, PATCH))
        creases = np.arange(len(patch.hinges)) < patch.creases
        stiffness = np.where(creases, max(self.crease, self.motor), self.facet)
        largest = stiffest_mode(patch, self.stretch, stiffness * patch.lengths(patch.hinges))
        return USUAL_TURN / max(math.sqrt(largest / self.mass), self.drag)

    def longest_step(self) -> float:
        return self.usual_step() * LONGEST_TURN / USUAL_TURN

    def start(self, p: Any, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The positions and the velocities, each as (vertex, 3)."""
        height = min(self.side_a, self.side_b) * math.sin(math.radians(self.sector))
        return rng.normal(p.points, CRUMPLE * height), np.zeros_like(p.points)

    @staticmethod
    def rhs(x: Any, u: Any, p: Any, out: Any) -> None:
        (points, velocities), (moving, forces), bars, hinges = x, out, p.bars, p.hinges
        for b in range(len(bars)):
            bar = span(points, bars[b, 0], bars[b, 1])
            tension = p.stretch * (1 - p.lengths[b] / math.sqrt(dot(bar, bar)))
            pull(forces, bars[b, 0], bars[b, 1], tension, bar)
        for h in range(len(hinges)):
            edge, left, right = arms(points, hinges, h)
            bend = fold_of(edge, left, right, p.cosines[h], p.sines[h])
            moment = p.stiffness[h] * (bend - p.stroke[h] * u[p.port[h]])
            by_edge, by_left, by_right = fold_gradient(edge, left, right)
            pull(forces, hinges[h, 0], hinges[h, 1], moment, by_edge)
            pull(forces, hinges[h, 0], hinges[h, 2], moment, by_left)
            pull(forces, hinges[h, 0], hinges[h, 3], moment, by_right)
        lightness = 1 / p.mass
        for v in range(len(points)):
            for axis in range(3):
                moving[v, axis] = velocities[v, axis]
                forces[v, axis] = lightness * forces[v, axis] - p.drag * velocities[v, axis]

    @staticmethod
    def read(x: Any, p: Any, out: Any) -> None:
        """Facets that have passed through each other are no sheet, so that fails the run."""
        for h in range(len(p.hinges)):
            edge, left, right = arms(x[0], p.hinges, h)
            angle = p.angles[h] + fold_of(edge, left, right, p.cosines[h], p.sines[h])
            out[h] = rcsub.where(abs(angle) <= math.pi, angle, math.nan)

    def neutral(self, x: Any, p: Any) -> list[tuple[Floats, Floats]]:
        """Three shifts and three turns of the whole sheet. A turn takes the velocities with it."""
        points, velocities = x
        shifts = [(np.zeros_like(points) + axis, np.zeros_like(points)) for axis in np.eye(3)]
        return shifts + [(np.cross(axis, points), np.cross(axis, velocities)) for axis in np.eye(3)]

    def _sheet(self, rows: int, columns: int) -> Sheet:
        sector, fold = math.radians(self.sector), math.radians(self.fold)
        return miura(rows, columns, self.side_a, self.side_b, sector, fold)
