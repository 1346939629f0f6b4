"""The folded sheet against closed forms, and against the gradient of an energy written apart."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.distance import pdist

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_origami import Origami

SMALL = Origami(rows=3, columns=4, crease=0.3, motor=0.8, facet=1.5, driven=0.5, amplitude=0.4)


def rng(seed=0):
    return np.random.default_rng(seed)


def at_rest(device):
    points = device.constants["points"]
    return np.concatenate([points.ravel(), np.zeros(points.size)])


def ends_of(label):
    return tuple(int(end) for end in label.removeprefix("crease").removeprefix("facet").split("-"))


def hessian(sheet):
    p = SimpleNamespace(**sheet.device().constants)

    def force(shift):
        out = np.zeros((2, *p.points.shape))
        x = p.points + shift.reshape(-1, 3), np.zeros_like(p.points)
        Origami.rhs(x, np.zeros(sheet.ports), p, out)
        return sheet.mass * out[1].ravel()

    return np.array([force(-e) - force(e) for e in 1e-7 * np.eye(p.points.size)]) / 2e-7


class Reference:
    """Only the vertices and the motors come from the device. Forces are complex-step gradients."""

    def __init__(self, sheet, device):
        self.sheet, self.rest = sheet, device.constants["points"]
        grid, triangles = np.arange(len(self.rest)).reshape(sheet.rows, -1), []
        for i, j in np.ndindex(sheet.rows - 1, sheet.columns - 1):
            (a, b), (c, d) = grid[i : i + 2, j : j + 2]
            first, second = (
                np.linalg.norm(self.rest[p] - self.rest[q]) for p, q in ((a, d), (b, c))
            )
            triangles += [{a, d, b}, {a, d, c}] if first < second else [{b, c, a}, {b, c, d}]
        self.bars = np.array(sorted({e for t in triangles for e in combinations(sorted(t), 2)}))
        wings = {
            tuple(sorted(s & t)): sorted(s ^ t)
            for s, t in combinations(triangles, 2)
            if len(s & t) == 2
        }
        order = [ends_of(label) for label in device.labels]
        assert sorted(order) == sorted(wings)
        self.hinges = np.array([[*ends, *wings[ends]] for ends in order]).T
        p, q, wing, _ = self.rest[self.hinges]
        self.upwards = np.sign(np.cross(q - p, wing - p)[:, 2])
        self.stroke = device.constants["stroke"] > 0
        self.weights = device.weights[:, 0, device.constants["port"]] * self.stroke
        along_the_grid = np.isin(self.hinges[1] - self.hinges[0], [1, sheet.columns])
        k = np.where(self.stroke, sheet.motor, np.where(along_the_grid, sheet.crease, sheet.facet))
        self.stiffness = k * np.linalg.norm(q - p, axis=1)
        self.rest_lengths, self.rest_angles = self.lengths(self.rest), self.angles(self.rest)

    def lengths(self, r):
        return np.sqrt(((r[..., self.bars[:, 0], :] - r[..., self.bars[:, 1], :]) ** 2).sum(-1))

    def angles(self, r):
        def unit(v):
            return v / np.sqrt((v * v).sum(-1, keepdims=True))

        p, q, *tips = (r[..., corner, :] for corner in self.hinges)
        axis = unit(q - p)
        a, b = (unit(t - p - axis * ((t - p) * axis).sum(-1, keepdims=True)) for t in tips)
        return 2 * self.upwards * np.arctan((np.cross(axis, a) * b).sum(-1) / (1 - (a * b).sum(-1)))

    def energy(self, r, s):
        bend = self.angles(r) - self.rest_angles - self.sheet.amplitude * s @ self.weights
        stretch = self.lengths(r) - self.rest_lengths
        return (self.sheet.stretch * (stretch**2).sum(-1) + (self.stiffness * bend**2).sum(-1)) / 2

    def readings(self, state, inputs):
        def slope(_, state, s):
            r, v = np.split(state, 2)
            probes = (r + 1e-30j * np.eye(len(r))).reshape(len(r), -1, 3)
            force = -self.energy(probes, s).imag / 1e-30
            return np.concatenate([v, force / self.sheet.mass - self.sheet.drag * v])

        rows, span = [], (0, self.sheet.hold)
        for s in inputs:
            state = solve_ivp(slope, span, state, "DOP853", args=(s,), rtol=1e-11, atol=1e-14).y[
                :, -1
            ]
            rows.append(self.angles(state.reshape(2, -1, 3)[0]))
        return np.array(rows)


def test_it_converges_at_fourth_order_to_an_independent_solution():
    sheet, inputs = SMALL.replace(hold=0.016), rng().uniform(-1, 1, (4, 2))
    device = sheet.device(2)
    start = device.initial_state(rng())
    expected = Reference(sheet, device).readings(start, inputs)
    errors = [
        np.linalg.norm(sheet.replace(step=step).device(2).run(start, inputs, rng())[1] - expected)
        for step in (4e-4, 2e-4, 1e-4)
    ]
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 4, atol=0.15)
    assert errors[-1] < 2e-7
    assert np.ptp(expected, axis=0).max() > 0.05


@pytest.mark.parametrize(("sector", "fold"), [(48, 60), (70, 25), (30, 85), (48, 0)])
def test_it_rests_at_the_angles_of_the_closed_form(sector, fold):
    device = Origami(rows=4, columns=5, sector=sector, fold=fold).device()
    state, (angles,) = device.run(at_rest(device), np.zeros((1, 1)), rng())
    np.testing.assert_allclose(state, at_rest(device), atol=1e-14)
    gamma, theta = np.radians([sector, fold])
    straight = 2 * np.arctan(np.tan(theta) * np.cos(gamma))
    for label, angle in zip(device.labels, angles, strict=True):
        start, end = ends_of(label)
        row, column = divmod(start, 5)
        valleys = {1: (-1) ** row * 2 * theta, 5: -((-1) ** (row + column)) * straight}
        assert angle == pytest.approx(valleys.get(end - start, 0), abs=1e-12), label
        assert label.startswith("crease") == (end - start in valleys)


def test_its_facets_are_the_parallelograms_that_were_asked_for():
    grid = (
        Origami(side_a=0.02, side_b=0.03, sector=55).device().constants["points"].reshape(7, 7, 3)
    )
    a, b = np.diff(grid, axis=0)[:, :-1], np.diff(grid, axis=1)[:-1]
    np.testing.assert_allclose(np.linalg.norm(a, axis=2), 0.02)
    np.testing.assert_allclose(np.linalg.norm(b, axis=2), 0.03)
    np.testing.assert_allclose(np.abs((a * b).sum(axis=2)), 6e-4 * np.cos(np.radians(55)))


def test_its_six_zero_modes_are_its_neutral_directions():
    sheet = Origami()
    matrix, device = hessian(sheet), sheet.device()
    modes = np.linalg.eigvalsh(matrix)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-8 * modes[-1])
    assert np.abs(modes[:6]).max() < 1e-8 * modes[-1] and modes[6] > 1e-4 * modes[-1]
    neutral = np.split(device.neutral_directions(at_rest(device)), 2, axis=1)[0]
    assert np.linalg.matrix_rank(neutral) == 6
    assert np.abs(neutral @ matrix).max() < 1e-8 * modes[-1]
    assert 0.8 < np.sqrt(modes[-1] / sheet.mass) * sheet.usual_step() <= 1


def test_it_refolds_to_its_rest_angles():
    flatter, steeper = (Origami(fold=fold).device() for fold in (45, 60))
    state, angles = flatter.run(at_rest(steeper), np.zeros((1500, 1)), rng())
    np.testing.assert_allclose(angles[-1], flatter.constants["angles"], atol=1e-12, rtol=0)
    assert np.abs(angles[-1]).max() == pytest.approx(np.pi / 2)
    distances = pdist(state.reshape(2, -1, 3)[0]), pdist(flatter.constants["points"])
    np.testing.assert_allclose(*distances, atol=1e-14, rtol=0)


def test_without_drag_it_keeps_its_energy_and_its_momenta():
    sheet = SMALL.replace(drag=0, step=5e-5, hold=0.02)
    device, s = sheet.device(), np.ones(1)
    start = device.initial_state(rng())
    r, v = device.run(start, np.tile(s, (50, 1)), rng())[0].reshape(2, -1, 3)
    reference, kinetic = Reference(sheet, device), sheet.mass * (v**2).sum() / 2
    before = reference.energy(start.reshape(2, -1, 3)[0], s)
    assert reference.energy(r, s) + kinetic == pytest.approx(before, rel=1e-7)
    assert kinetic > 0.05 * before
    assert np.abs(v.sum(axis=0)).max() < 1e-12 * np.abs(v).sum()
    assert np.abs(np.cross(r, v).sum(axis=0)).max() < 1e-7 * np.abs(np.cross(r, v)).sum()


@pytest.mark.parametrize("drag", [10, 300])
def test_the_lyapunov_exponent_is_that_of_the_slowest_mode(drag):
    sheet = SMALL.replace(drag=drag, hold=0.02)
    slowest = np.linalg.eigvalsh(hessian(sheet))[6] / sheet.mass
    rate = -drag / 2 + np.sqrt(max(drag**2 / 4 - slowest, 0))
    exponent = rcsub.lyapunov_exponent(sheet.device(), np.zeros(600))
    assert exponent == pytest.approx(rate * sheet.hold, rel=0.02)


def test_the_driven_sheet_forgets():
    assert rcsub.lyapunov_exponent(Origami().device(), rng().uniform(-1, 1, 300)) < -0.02


def test_the_usual_step_is_fine_enough():
    sheet, inputs = Origami(), rng().uniform(-1, 1, (150, 1))
    coarse, fine = (
        device.run(at_rest(device), inputs, rng())[1]
        for device in (sheet.device(), sheet.replace(step=sheet.usual_step() / 4).device())
    )
    assert np.median((coarse - fine).std(axis=0) / fine.std(axis=0)) < 0.02


def test_a_step_that_misses_the_fastest_mode_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"step must be below .* to resolve the fastest"):
        Origami(step=0.005, hold=0.02).device()


def test_folding_a_crease_beyond_shut_fails_the_run():
    sheet = SMALL.replace(fold=85, driven=1, amplitude=1)
    device, inputs = sheet.device(), rng().uniform(-1, 1, (50, 1))
    assert np.isfinite(device.run(at_rest(device), inputs, rng())[0]).all()
    with pytest.raises(rcsub.DivergenceError, match=r"crease\S+ must stay finite"):
        sheet.simulate(rcsub.Drive(inputs))


def test_only_creases_get_motors_and_a_mismatched_copy_has_the_same():
    sheet = Origami(driven=0.15)
    device = sheet.device()
    driven = np.array(device.labels)[device.constants["stroke"] > 0]
    assert len(driven) == 9 and all(label.startswith("crease") for label in driven)
    assert set(sheet.search_space()) - set(sheet.mismatched_parameters()) == {"driven"}


def test_a_closed_loop_sustains_a_sine():
    sine = np.sin(2 * np.pi * np.arange(1500) / 20)
    run = rcsub.free_run(Origami(), sine, 1000, washout=200, noise=0.05, ridge=1e-6)
    assert rcsub.aligned_error(run.output[-200:], sine[:400]) < 0.05


@parametrize_with_checks(Origami)
def test_conforms(check):
    check()
