import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
import qutip
from hypothesis import given, settings
from hypothesis import strategies as st

import rcsub
from rcsub_quantum import Quantum
from rcsub_quantum._density import to_hermitian, to_real
from rcsub_quantum._device import IsingDevice

quick = settings(derandomize=True, deadline=None, max_examples=15)
NOISY = {"dephasing": 4e4, "damping": 7e4}
GROUND, EXCITED = np.array([1.0, 0, 0, 0]), np.array([0, 0, 0, 1.0])


def rng(seed=0):
    return np.random.default_rng(seed)


def signal(steps, channels=1, seed=1):
    return rng(seed).uniform(-1, 1, (steps, channels))


def respond(device, inputs, start=0):
    return device.run(device.initial_state(rng(start)), inputs, rng())[1]


def densities(device, state):
    systems = len(device.couplings)
    levels = round((state.size / systems) ** 0.5)
    return to_hermitian(state.reshape(systems, levels, levels))


def assert_valid(device, state):
    rho = densities(device, state)
    np.testing.assert_allclose(np.trace(rho, axis1=1, axis2=2), 1, rtol=0, atol=1e-13)
    assert np.linalg.eigvalsh(rho).min() > -1e-13


def pair(c, **parameters):
    """Two qubits with the coupling c, where inputs of -1 and 1 inject |0⟩ and |1⟩."""
    model = Quantum(systems=1, qubits=2, input_scale=0.5, **{"tau": 4, "field": 0.5} | parameters)
    return IsingDevice.assemble(model, np.array([[[0, c], [0, 0]]]), np.ones((1, 1, 1)))


def plain_qutip(model, couplings, populations, sigma, solver=False):
    """Evolve one whole density matrix in SI units. Returns the readings and the last σ."""
    n, driven = model.qubits, populations.shape[1]

    def on(operator, i):
        return qutip.tensor([operator if k == i else qutip.qeye(2) for k in range(n)])

    x, z = ([on(pauli, i) for i in range(n)] for pauli in (qutip.sigmax(), qutip.sigmaz()))
    pairs = list(combinations(range(n), 2))
    h = model.coupling * (
        model.field * sum(z) + sum(couplings[p] * x[p[0]] * x[p[1]] for p in pairs)
    )
    observables = z + [z[i] * z[j] for i, j in pairs if model.correlations]
    zero, one = qutip.basis(2, 0), qutip.basis(2, 1)
    jumps = [(model.dephasing / 2) ** 0.5 * each for each in z]
    jumps += [model.damping**0.5 * on(zero * one.dag(), i) for i in range(n)]
    dt = model.tau / model.coupling / model.virtual_nodes
    if solver:
        options = {"atol": 1e-13, "rtol": 1e-13, "method": "vern9"}

        def step(rho):
            return qutip.mesolve(h, rho, [0, dt], jumps, options=options).final_state
    elif model.is_open:
        step = (qutip.liouvillian(h, jumps) * dt).expm()
    else:
        u = (-1j * h * dt).expm()

        def step(rho):
            return u * rho * u.dag()

    def inject(s):
        if model.injection == "pure":
            return ((1 - s) ** 0.5 * zero + s**0.5 * one).proj()
        return (1 - s) * zero.proj() + s * one.proj()

    sigma, readings = qutip.Qobj(sigma, dims=[[2] * (n - driven)] * 2), []
    for row in populations:
        rho = qutip.tensor(*map(inject, row), sigma)
        for _ in range(model.virtual_nodes):
            rho = step(rho)
            readings.append(np.real(qutip.expect(observables, rho)))
        sigma = rho.ptrace(list(range(driven, n)))
    return np.reshape(readings, (len(populations), -1)), sigma.full()


def distance_from_qutip(model, inputs, solver=False):
    device = model.device(inputs.shape[1], seed=3)
    start = device.initial_state(rng())
    end, readings = device.run(start, inputs, rng())
    offset = model.input_scale if model.input_offset is None else model.input_offset
    errors = []
    for n, read in enumerate(np.split(readings, model.systems, axis=1)):
        populations = np.clip(offset + inputs @ device.gains[n].T, 0, 1)
        sigma = densities(device, start)[n]
        expected, sigma = plain_qutip(model, device.couplings[n], populations, sigma, solver)
        errors += [np.abs(read - expected).max(), np.abs(densities(device, end)[n] - sigma).max()]
    return np.max(errors)


@pytest.mark.parametrize("injection", ["pure", "mixed"])
@pytest.mark.parametrize("noise", [{}, NOISY], ids=["closed", "open"])
@pytest.mark.parametrize(
    ("channels", "shape"),
    [
        (1, {"qubits": 2}),
        (1, {"qubits": 4, "input_scale": 0.7, "input_offset": 0.4}),
        (2, {"qubits": 4}),
        (2, {"qubits": 4, "input_qubits": 3}),
        (7, {"qubits": 3}),
    ],
)
def test_matches_plain_qutip(injection, noise, channels, shape):
    model = Quantum(
        systems=2, virtual_nodes=3, correlations=True, injection=injection, **shape, **noise
    )
    assert distance_from_qutip(model, signal(40, channels)) < 1e-11


def test_default_system_matches_plain_qutip():
    assert distance_from_qutip(Quantum(systems=1), signal(200)) < 1e-11


def test_open_system_matches_the_master_equation_solver():
    model = Quantum(systems=1, qubits=3, virtual_nodes=2, **NOISY)
    assert distance_from_qutip(model, signal(10), solver=True) < 1e-9


def test_two_qubits_follow_their_closed_forms():
    c, field, tau = 0.7, 0.5, 1.3
    device = pair(c, field=field, tau=tau, virtual_nodes=4)
    t, w = tau * np.arange(1, 5) / 4, np.hypot(c, 2 * field)
    both = 1 - 2 * (c / w * np.sin(w * t)) ** 2
    swap = np.cos(2 * c * t)
    for u, expected, last in [(-1.0, [both, both], 0.3424514), (1.0, [-swap, swap], 0.2466323)]:
        readings = device.run(GROUND, np.array([[u]]), rng())[1].reshape(4, 2)
        np.testing.assert_allclose(readings.T, expected, rtol=0, atol=1e-14)
        assert readings[-1, 0] == pytest.approx(last, abs=1e-7)


def test_without_coupling_the_input_qubit_reads_the_input_and_nothing_remembers_it():
    inputs = signal(20)
    readings = pair(0.0, virtual_nodes=1).run(GROUND, inputs, rng())[1]
    np.testing.assert_allclose(readings[:, 0], -inputs[:, 0], atol=1e-14)  # 1 - 2s
    np.testing.assert_allclose(readings[:, 1], 1, atol=1e-14)


def test_parity_is_kept_between_inputs():
    device = Quantum(systems=1, qubits=2, correlations=True).device()
    readings = respond(device, signal(20))
    parity = readings[:, [label.endswith("Z0Z1") for label in device.labels]]
    assert parity.shape[1] == 10
    assert np.ptp(parity, axis=1).max() < 1e-14 < parity.std()


def test_damping_is_one_over_t1():
    device = pair(0.0, virtual_nodes=1, damping=5e4)
    excited = (1 - device.run(EXCITED, signal(20), rng())[1][:, 1]) / 2
    np.testing.assert_allclose(excited, np.exp(-5e4 * 4e-6 * np.arange(1, 21)), rtol=1e-12)


def test_coherence_decays_at_dephasing_plus_half_the_damping():
    device = pair(0.0, **NOISY)
    state, _ = device.run(np.full(4, 0.5), signal(5), rng())
    seconds = 5 * device.duration
    expected = 0.5 * np.exp(-(4e4 + 7e4 / 2) * seconds - 2j * 0.5e6 * seconds)
    assert densities(device, state)[0, 0, 1] == pytest.approx(expected, abs=1e-13)


def test_coupling_sets_the_time_scale():
    fast = Quantum(systems=1, qubits=3, damping=1e5).device()
    slow = Quantum(systems=1, qubits=3, damping=1e2, coupling=1e3).device()
    assert (fast.duration, slow.duration) == (17e-6, 17e-3)
    np.testing.assert_allclose(respond(fast, signal(9)), respond(slow, signal(9)), atol=1e-13)


def test_virtual_nodes_only_sample_the_evolution():
    coarse, fine = (Quantum(systems=1, virtual_nodes=v).device() for v in (1, 8))
    np.testing.assert_allclose(
        respond(coarse, signal(50)), respond(fine, signal(50))[:, -5:], atol=1e-12
    )


def test_mixed_injection_is_affine_in_each_input_and_pure_is_not():
    def curvature(injection):
        device = Quantum(systems=1, injection=injection).device()
        inputs, ends = signal(8), []
        for inputs[4] in (-0.9, 0.0, 0.9):
            ends.append(respond(device, inputs)[-1])
        return np.abs(ends[0] - 2 * ends[1] + ends[2]).max()

    assert curvature("mixed") < 1e-14
    assert curvature("pure") > 1e-4


@quick
@given(
    seed=st.integers(0, 1000),
    qubits=st.integers(2, 4),
    channels=st.integers(1, 5),
    injection=st.sampled_from(["pure", "mixed"]),
    damping=st.sampled_from([0.0, 1e5]),
)
def test_states_stay_valid_and_never_move_apart(seed, qubits, channels, injection, damping):
    model = Quantum(systems=1, qubits=qubits, injection=injection, damping=damping, input_scale=0.5)
    device = model.device(channels, seed)
    a, b = device.initial_state(rng(1)), device.initial_state(rng(2))
    distances = []
    for row in 1.5 * signal(12, channels, seed):
        assert_valid(device, a)
        distances.append(np.abs(np.linalg.eigvalsh(densities(device, a - b))).sum())
        a, b = (device.run(state, row[None], rng())[0] for state in (a, b))
    assert distances[0] > 0.01
    assert np.diff(distances).max() < 1e-13


def test_a_long_run_stays_a_density_matrix():
    device = Quantum(systems=1).device()
    assert_valid(device, device.run(device.initial_state(rng()), signal(20_000), rng())[0])


@pytest.mark.parametrize("parameters", [{}, NOISY, {"shots": 100}], ids=str)
def test_pieces_equal_the_whole(parameters):
    device = Quantum(systems=2, qubits=4, **parameters).device()
    inputs, state, noise = signal(100), device.initial_state(rng()), rng()
    end, whole = device.run(state, inputs, rng())
    pieces = []
    for piece in np.split(inputs, [1, 2, 45]):
        state, readings = device.run(state, piece, noise)
        pieces.append(readings)
    np.testing.assert_array_equal(state, end)
    np.testing.assert_allclose(np.concatenate(pieces), whole, rtol=0, atol=1e-14)


@pytest.mark.parametrize("channels", [2, 3, 12])
def test_every_channel_reaches_every_system(channels):
    device = Quantum(systems=3).device(channels)
    rest = respond(device, np.zeros((1, channels)))
    effects = np.array([respond(device, row[None])[0] - rest[0] for row in np.eye(channels)])
    assert np.abs(effects).reshape(channels, 3, -1).max(axis=2).min() > 1e-3
    assert np.linalg.matrix_rank(device.gains.reshape(-1, channels)) == min(channels, 6)
    corners = np.sign(device.gains.reshape(-1, channels))
    assert device.clipped(np.concatenate([corners, -corners])) == 0


def test_a_few_channels_get_a_qubit_each():
    gains = Quantum(systems=1, input_qubits=3).device(2).gains
    np.testing.assert_array_equal(gains, [[[0.1, 0], [0, 0.1], [0.1, 0]]])


def test_inputs_out_of_range_are_clipped_and_reported():
    device = Quantum(systems=1, input_scale=0.5).device()
    inputs = np.array([[-3.0], [-1.0], [0.2], [1.0], [1.5]])
    assert device.clipped(inputs) == 0.4
    np.testing.assert_array_equal(respond(device, inputs), respond(device, inputs.clip(-1, 1)))


@pytest.mark.parametrize("parameters", [{}, NOISY, {"shots": 10}], ids=str)
def test_nan_is_not_hidden(parameters):
    device = Quantum(systems=1, qubits=3, **parameters).device()
    readings = respond(device, np.array([[0.0], [np.nan], [0.0]]))
    assert np.isfinite(readings[0]).all()
    assert np.isnan(readings[1:]).all()


@pytest.mark.parametrize("noise", [{}, NOISY], ids=["closed", "open"])
def test_shots_have_the_mean_and_covariance_of_a_joint_measurement(noise):
    shared = {"systems": 1, "qubits": 2, "virtual_nodes": 1, "correlations": True, **noise}
    inputs, shots = np.full((6000, 1), 0.8), 20
    z0, z1, zz = exact = respond(Quantum(**shared).device(seed=1), inputs)[-1]
    sampled = respond(Quantum(shots=shots, **shared).device(seed=1), inputs)[1000:]
    products = np.array([[1, zz, z1], [zz, 1, z0], [z1, z0, 1]])
    covariance = products - np.outer(exact, exact)
    assert np.abs(covariance[np.triu_indices(3, 1)]).max() > 0.1
    np.testing.assert_allclose(sampled.mean(axis=0), exact, atol=0.013)  # four standard errors
    np.testing.assert_allclose(shots * np.cov(sampled.T), covariance, atol=0.05)


def test_one_shot_reads_one_bit_string():
    model = Quantum(systems=1, qubits=2, correlations=True, shots=1)
    z0, z1, zz = respond(model.device(), signal(50)).reshape(-1, 3).T
    assert set(z0) == {-1, 1}
    np.testing.assert_array_equal(z0 * z1, zz)


def test_runs_from_two_states_come_to_share_their_shot_noise():
    device = Quantum(systems=1, qubits=3, shots=1000, damping=1e5).device()
    a, b = (respond(device, signal(200), start) for start in (1, 2))
    assert not np.array_equal(a[0], b[0])
    np.testing.assert_array_equal(a[100:], b[100:])


@quick
@given(seed=st.integers(0, 1000), size=st.sampled_from([1e-9, 1e-3, 0.1]))
def test_perturb_moves_by_the_size_asked_even_from_a_pure_state(seed, size):
    device = Quantum(systems=2, qubits=3).device()
    pure = np.tile(np.eye(16)[0], 2)
    moved = device.perturb(pure, size, rng(seed))
    assert_valid(device, moved)
    assert np.linalg.norm(moved - pure) == pytest.approx(size, rel=1e-6)


@quick
@given(seed=st.integers(0, 1000), size=st.sampled_from([1e-3, 0.3, 10.0]))
def test_project_finds_the_nearest_density_matrix(seed, size):
    device, random = Quantum(systems=2, qubits=3).device(), rng(seed)
    outside = device.initial_state(random) + size * random.standard_normal(32)
    nearest = device.project(outside)
    assert_valid(device, nearest)
    np.testing.assert_allclose(device.project(nearest), nearest, atol=1e-13)
    for _ in range(20):  # the mark of a projection onto a convex set
        assert (outside - nearest) @ (device.initial_state(random) - nearest) < 1e-12


def test_the_real_form_keeps_traces_of_products():
    a, b = (qutip.rand_herm(4, density=1, seed=seed).full() for seed in (1, 2))
    np.testing.assert_allclose(to_hermitian(to_real(a)), a, atol=1e-15)
    assert np.sum(to_real(a) * to_real(b)) == pytest.approx(np.trace(a @ b).real)


def test_sizing_counts_systems():
    assert Quantum().sized(101).systems == 3
    model = Quantum(systems=2, qubits=4, virtual_nodes=3, correlations=True)
    assert len(set(model.device().labels)) == model.n_readings == 60


@pytest.mark.parametrize(
    "parameters",
    [
        {"qubits": 7},
        {"qubits": 8, "systems": 1, "virtual_nodes": 1},
        {"qubits": 6, "systems": 1, "shots": 10},
        {"qubits": 5, "systems": 1, "damping": 1e4},
    ],
    ids=str,
)
def test_the_memory_estimate_is_honest(parameters):
    respond(Quantum(qubits=2).device(), signal(1))  # imports and compilation are not the device's
    model = Quantum(**parameters)
    tracemalloc.start()
    respond(model.device(), signal(40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= model.working_bytes() <= 2 * peak


@pytest.mark.parametrize(
    "parameters", [{"qubits": 20}, {"qubits": 10**9}, {"qubits": 10, "damping": 1.0}], ids=str
)
def test_what_cannot_fit_in_memory_is_refused_before_any_work(parameters):
    with pytest.raises(rcsub.UsageError, match=r"memory.*qubits"):
        Quantum(**parameters).device()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"input_qubits": 5}, r"input_qubits must be less than qubits \(5\), but it is 5\. Leave"),
        (
            {"field": 5e5, "tau": 4},
            r"at most 1e\+06 .* but it is 2e\+06\. Give tau in units of 1/coupling",
        ),
        ({"tau": 4e-6}, r"tau must be at least 0\.001 .* but it is 4e-06\. Give it in units of 1/"),
        ({"qubits": 1}, "qubits must be greater than or equal to 2"),
        ({"shots": 0}, "shots must be greater than or equal to 1"),
    ],
)
def test_bad_parameters_are_explained(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Quantum(**parameters)


def test_the_wrong_number_of_channels_is_refused():
    with pytest.raises(rcsub.UsageError, match="as many channels as it was built for"):
        respond(Quantum(systems=1, qubits=2).device(), signal(3, channels=2))


def test_importing_the_plugin_leaves_qutip_and_numba_alone():
    code = "import sys, rcsub_quantum; print({'qutip', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
