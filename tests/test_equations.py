"""Substrates that are given by their equations."""

import json
import math
import pickle
import textwrap
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import lambertw

import rcsub
from rcsub import param
from rcsub.testing import assert_conforms, check_substrate
from toys import Toy, python, quick

RNG = np.random.default_rng
SPRING = SimpleNamespace(stiffness=1.0)


class Duffing(rcsub.Equations):
    """A stiffening resonator under a carrier."""

    name = "duffing"

    slot: float = param(2.0, "Time.", gt=0, search=rcsub.Range(0.5, 3))
    damping: float = param(0.3, "Friction.")
    input_offset: float = param(1.0, "Offset.")
    carrier: float = param(0, "Its frequency.")

    def start(self, p, rng):
        return rng.normal(0, 0.1), 0.0

    @staticmethod
    def rhs(t, x, u, p):
        return x[1], 0.3 * u * math.cos(p.carrier * t) - p.damping * x[1] - spring(x[0])

    @staticmethod
    def read(x):
        return x[0]


def spring(x):
    return x + x**3


class Linear(rcsub.Equations):
    """z' = a z + b z(t - delay) + noise, beside a real x with noise that follows it."""

    name, labels = "linear-equation", ("re", "im", "x")

    hold: float = param(1.0, "Time.")
    delay: float = param(1.0, "Delay.")
    a: float = param(0, "Rate.")
    b: float = param(0, "Delayed rate.")
    heat: float = param(0, "Noise.")

    def start(self, p, rng):
        return complex(*rng.normal(size=2)), 1.0

    @staticmethod
    def rhs(x, u, past, p):
        return p.a * x[0] + p.b * past[0] + u, 0.0

    @staticmethod
    def read(x):
        return x

    @staticmethod
    def noise(x, p):
        return p.heat, 0.1 * p.heat * x[1]

    def own_noise(self):
        return {"heat": 0.5}


class Ring(rcsub.Equations):
    """Unit complex numbers that turn, and pull each other. Their common phase is neutral."""

    name, solver = "ring", rcsub.HEUN
    size_parameters = ("size", "nodes")

    size: int = param(4, "Oscillators.", ge=2)
    hold: float = param(0.5, "Time.")

    labels = property(lambda self: [f"lag {i}" for i in range(1, self.size)])
    ports = property(lambda self: self.size)

    def constants(self, rng):
        return {"speed": 1 + 0.1 * rng.normal(size=self.size)}

    def start(self, p, rng):
        return np.exp(0.3j * rng.normal(size=p.size))

    @staticmethod
    def rhs(out, x, u, p):
        for i in range(p.size):
            out[i] = 1j * x[i] * (p.speed[i] + 0.2 * u[i] + (x[i - 1] / x[i]).imag)

    @staticmethod
    def read(out, x):
        for i in range(len(out)):
            out[i] = (x[i + 1] / x[0]).imag

    @staticmethod
    def constrain(out, x):
        for i in range(len(x)):
            out[i] = x[i] / abs(x[i])

    def neutral(self, x, p):
        return [1j * x]


def with_solver(base, chosen):
    return type(base.__name__, (base,), {"solver": chosen, "__module__": __name__})


def readings(substrate, inputs, start=None, seed=0):
    device = substrate.device()
    state = device.initial_state(RNG(0)) if start is None else device._held(start)
    return device.run(state, np.reshape(inputs, (len(inputs), -1)), RNG(seed))[1]


@pytest.mark.parametrize("solver", [rcsub.RK4, rcsub.HEUN], ids=lambda solver: solver.name)
def test_each_solver_shows_its_order_against_scipy(solver):
    u, model = np.array([0.5, -1.0, 0.3]), with_solver(Duffing, solver)(nodes=2, carrier=1.3)
    mask, x, exact = model.device().weights[0, :, 0], [0.4, 0.0], []
    for value in u:
        for slot, factor in enumerate(mask):

            def rates(t, x, force=0.3 * factor * (value + 1)):
                return x[1], force * np.cos(1.3 * t) - 0.3 * x[1] - x[0] - x[0] ** 3

            x = solve_ivp(rates, (2 * slot, 2 * slot + 2), x, rtol=1e-12, atol=1e-14).y[:, -1]
            exact.append(x[0])
    coarse, fine = (
        readings(model.replace(step=h), u, (0.4, 0.0)).ravel() - exact for h in (0.04, 0.02)
    )
    assert np.log2(np.linalg.norm(coarse) / np.linalg.norm(fine)) == pytest.approx(
        solver.order, abs=0.2
    )


def by_steps(t, b, delay):
    """The solution of z' = b z(t - delay) from z = 1, by the method of steps."""
    terms = (b * (t - (k - 1) * delay) for k in range(int(t / delay) + 2))
    return sum(term**k / math.factorial(k) for k, term in enumerate(terms))


@pytest.mark.parametrize("solver", [rcsub.RK4, rcsub.HEUN], ids=lambda solver: solver.name)
def test_a_delay_equation_has_its_known_solution_at_the_solvers_order(solver):
    model = with_solver(Linear, solver)(b=-1.3)
    exact = [by_steps(t, -1.3, 1) for t in range(1, 9)]
    coarse, fine = (
        readings(model.replace(step=h), np.zeros(8), (1 + 0j, 1.0))[:, 0] - exact
        for h in (0.1, 0.05)
    )
    assert np.log2(np.linalg.norm(coarse) / np.linalg.norm(fine)) == pytest.approx(
        solver.order, abs=0.2
    )


@pytest.mark.parametrize("delay", [0.7371, 0.003])
def test_a_delay_need_not_be_whole_steps(delay):
    z = readings(Linear(b=-0.4, delay=delay, step=0.05), np.zeros(40), (1 + 0j, 1.0))[:, 0]
    assert np.log(z[-1] / z[-2]) == pytest.approx(lambertw(-0.4 * delay).real / delay, rel=1e-6)


def test_noise_has_the_closed_form_variance_and_stratonovichs_meaning():
    re, im, x = readings(Linear(a=-2, heat=0.5, step=0.05), np.zeros(40_000)).T
    assert [re.var(), im.var()] == pytest.approx([0.5**2 / (2 * 2) / 2] * 2, rel=0.03)
    steps = np.diff(np.log(x))  # Itô's would drift by -0.00125
    assert steps.var() == pytest.approx(0.05**2, rel=0.03) and abs(steps.mean()) < 7e-4


def test_noise_that_is_off_draws_nothing():
    device, rng = Linear(a=-1).device(), RNG(0)
    device.run(device.initial_state(RNG(1)), np.zeros((3, 1)), rng)
    assert rng.random() == RNG(0).random()


@pytest.mark.parametrize(
    "substrate", [Duffing(nodes=5), Linear(a=-1, b=0.3, delay=1.37), Ring()], ids=str
)
def test_they_conform(substrate):
    assert_conforms(substrate)


def test_they_are_sized_tuned_multiplexed_pickled_and_closed_into_loops():
    slots = rcsub.substrate("multiplex", inner=Duffing(input_offset=0), input_offset=1.0)
    result = quick({"own": Duffing, "wrapped": slots}, features=20, tune=2, searches=1, seeds=1)
    assert max(row.median for row in result.rows[:2]) < 0.9 and result.best("own").nodes == 20
    for name, tuned in (("own", result.best("own")), ("wrapped", result.best("wrapped").inner)):
        assert result.best(name).device().duration == pytest.approx(20 * tuned.slot)
    sine = np.sin(np.arange(700) / 2)
    generator = rcsub.teach(Duffing(nodes=10, damping=1, slot=0.1), sine[:600], noise=0.02)
    assert rcsub.aligned_error(generator.run(100).output[-40:], sine[:60, None]) < 0.2
    device = Ring().device()
    start, u = device.initial_state(RNG(0)), np.ones((3, 1))
    np.testing.assert_array_equal(
        *(d.run(start, u, RNG(0))[1] for d in (device, pickle.loads(pickle.dumps(device))))
    )


def test_channels_add_and_each_couples_as_one_alone():
    weights = Ring().device(3).weights
    np.testing.assert_array_equal(weights[:1], Ring().device(1).weights)
    assert weights.max(axis=(1, 2)).tolist() == [1, 1, 1]


def test_a_neutral_phase_does_not_count_in_the_exponent():
    class Blind(Ring):
        def neutral(self, x, p):
            return []

    u = RNG(0).uniform(-1, 1, 400)
    assert abs(rcsub.lyapunov_exponent(Blind().device(), u)) < 1e-3
    for model in (
        Ring(),
        rcsub.substrate("parallel", parts=[Ring(), rcsub.substrate("delayed", inner=Ring())]),
    ):
        assert rcsub.lyapunov_exponent(model.device(), u) == pytest.approx(-0.5, abs=0.1)


def failures(substrate):
    return {check.name: check.problem for check in check_substrate(substrate).failures}


def test_the_kit_names_a_step_that_changes_the_readings():
    assert (
        "Half the step (step=0.5) changes"
        in failures(Duffing(nodes=5, damping=0.1, step=1))["step"]
    )
    assert "step" in failures("laser:step=0.005,nodes=20")


def test_the_kit_does_not_blame_chaos_on_the_step():
    @dataclass(frozen=True, kw_only=True, eq=False)
    class Logistic(rcsub.Device):
        error: float

        def initial_state(self, rng):
            return rng.uniform(0.2, 0.8, 1)

        def run(self, state, inputs, rng):
            path = [
                state := (3.95 + 0.01 * u.mean() + self.error) * state * (1 - state) for u in inputs
            ]
            return state, np.array(path)

    class Stepped(Toy):
        step: float = param(1e-4, "Its error.")

        def build(self, n_inputs, rng):
            return Logistic(labels=["x"], error=-self.step)

    assert "step" not in failures(Stepped(size=1)) and "step" in failures(Stepped(size=1, step=0.3))


def broken(**members):
    static = {
        k: staticmethod(v) if k in ("rhs", "read", "noise") else v for k, v in members.items()
    }
    return type("Broken", (Duffing,), {"__module__": __name__, **static})


def uses_an_object(x):
    return x[1], -SPRING.stiffness * x[0]


def calls_scipy(x):
    pull = lambertw(x[0]).real
    return x[1], -pull


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"rhs": calls_scipy}, r"test_equations.py, line \d+, `pull = lambertw.*lambertw"),
        (
            {"rhs": uses_an_object},
            r"compile with numba.* line \d+, `return x.*Untyped global name .SPRING",
        ),
        ({"rhs": lambda x: (x[1], x[2])}, "IndexError in .* line"),
        ({"rhs": lambda x, p: (x[1], p.dampng)}, "AttributeError .*dampng"),
        (
            {"rhs": lambda x: (x[1], 1j)},
            r"form of the state, \(real, real\), but it is \(real, complex\)",
        ),
        ({"rhs": lambda x: x[0]}, "form of the state"),
        ({"rhs": lambda x: None}, "be returned or written"),
        ({"rhs": lambda out, x: None}, "takes `out`.* numbers"),
        ({"rhs": lambda self, x: x}, "Mark it with @staticmethod"),
        ({"rhs": lambda x, past: x}, "Declare a parameter or a property `delay`"),
        ({"read": lambda x: x}, "number of readings must be 1"),
        ({"hold": property(lambda self: 1.0)}, "one of hold and slot"),
    ],
)
def test_faults_are_named(members, message):
    with pytest.raises(rcsub.UsageError, match=message):
        broken(**members)().device()


SCRIPT = """
import json, numpy as np, rcsub
from helpers import decay, halve

class Leak(rcsub.Equations):
    name, solver = "leak", rcsub.HEUN
    hold: float = rcsub.param(1.0, "Time.")
    def start(self, p, rng): return 1.0
    @staticmethod
    def rhs(x): return decay(x)
    @staticmethod
    def read(x): return x

def closure(function):
    @rcsub.jit
    def kernel(x): return function(x) + 1
    return kernel

@rcsub.jit
def given(function, x): return function(x) + 2

@rcsub.jit
def double(x): return 2 * x

device = Leak(step=1e-3).device()
kernels = [device._kernel, closure(halve), closure(double), given]
values = [device.run(np.ones(1), np.zeros((1, 1)), None)[0][0], kernels[1](8.0), kernels[2](8.0)]
values += [given(halve, 8.0), given(double, 8.0), given(halve, 8.0)]
misses = [sum(kernel.stats.cache_misses.values()) for kernel in kernels]
print(json.dumps([values, misses, len(given.signatures)]))
"""
HELPERS = """
import rcsub
RATE = {rate}
def decay(x): return -RATE * x
@rcsub.jit
def halve(x): return x / 2 / RATE
"""


def test_kernels_load_in_a_new_process_and_are_never_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    for rate, misses in ((1, [1, 1, 1, 2]), (1, [0, 0, 0, 0]), (2, [1, 1, 0, 1])):
        (tmp_path / "helpers.py").write_text(HELPERS.format(rate=rate))
        done = python(tmp_path / "script.py")
        assert done.returncode == 0, done.stderr
        values, *counts = json.loads(done.stdout)
        assert values == pytest.approx(
            [np.exp(-rate), 4 / rate + 1, 17, 4 / rate + 2, 18, 4 / rate + 2], rel=1e-5
        )
        assert counts == [misses, 2]
