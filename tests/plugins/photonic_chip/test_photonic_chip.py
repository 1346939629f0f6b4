"""The chip against the algebra of passive linear optics."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_photonic_chip import PhotonicChip

INSTANT = 1e15  # Hz


def rng(seed=0):
    return np.random.default_rng(seed)


def from_darkness(device, inputs):
    return device.run(0 * device.initial_state(rng()), inputs, rng())


def test_the_swirl_turns_clockwise():
    joined = PhotonicChip(side=4).device().matrix != 0
    rim = [0, 1, 2, 3, 7, 11, 15, 14, 13, 12, 8, 4]
    assert joined[np.roll(rim, -1), rim].all()
    assert joined[[6, 10, 9, 5], [5, 6, 10, 9]].all()
    assert joined.sum() == 24
    assert not (joined & joined.T).any()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 9), st.floats(0, 300), st.floats(0.001, 0.99), st.integers(0, 99))
def test_the_network_is_passive_and_connected(side, loss, tap, seed):
    matrix = PhotonicChip(side=side, loss=loss, tap=tap).device(seed=seed).matrix
    assert np.linalg.norm(matrix, 2) <= (1 - tap) * 10 ** (-loss * 0.02 / 20) + 1e-12
    assert connected_components(matrix != 0, connection="strong")[0] == 1


@pytest.mark.parametrize("modulation", ["amplitude", "phase"])
@pytest.mark.parametrize(("hold", "delay"), [(1, 1), (3, 2), (2, 5)])
def test_the_field_is_the_sum_over_all_paths(modulation, hold, delay):
    chip = PhotonicChip(
        modulation=modulation, hold_ticks=hold, delay_ticks=delay, bandwidth=INSTANT, depth=0.8
    )
    device, inputs = chip.device(2), rng().uniform(-1, 1, (30, 2))
    carrier = np.exp(0.4j * np.pi * inputs) if modulation == "phase" else 0.6 + 0.4 * inputs
    fed = np.repeat(carrier, hold, axis=0) @ device.feeds * np.sqrt(chip.tap * chip.power / 16)
    fields = [
        sum(
            np.linalg.matrix_power(device.matrix, hops) @ fed[tick - hops * delay]
            for hops in range(tick // delay + 1)
        )
        for tick in range(hold - 1, len(fed), hold)
    ]
    expected = chip.responsivity * chip.tap * np.abs(fields) ** 2
    np.testing.assert_allclose(from_darkness(device, inputs)[1], expected, rtol=1e-11)


def test_a_ring_has_airys_transmission():
    chip = PhotonicChip(side=2)
    device = replace(chip.device(), feeds=np.array([[1, 0, 0, 0]], complex))
    trip = ((1 - chip.tap) * 10 ** (-chip.loss * chip.length / 20)) ** 4
    phase = np.angle(device.matrix[device.matrix != 0]).sum()
    expected = chip.tap**2 * chip.power / 4 / (1 + trip**2 - 2 * trip * np.cos(phase))
    assert from_darkness(device, np.ones((400, 1)))[1][-1, 0] == pytest.approx(expected, rel=1e-12)


def test_a_photodiode_rises_with_its_bandwidth():
    device = PhotonicChip(bandwidth=2e9, delay_ticks=20, hold_ticks=1).device()
    assert 20 * device.duration == pytest.approx(280.2e-12, rel=1e-3)
    rise = -np.expm1(-2 * np.pi * 2e9 * device.duration * np.arange(1, 21))
    currents = from_darkness(device, np.ones((20, 1)))[1]  # before any light comes round
    np.testing.assert_allclose(currents[:, 3], device.amperes * rise, rtol=1e-12)


def test_finer_ticks_change_nothing():
    inputs = rng().uniform(-1, 1, (50, 1))
    coarse, fine = (
        from_darkness(
            PhotonicChip(delay_ticks=2 * n, hold_ticks=3 * n, bandwidth=1e9).device(), inputs
        )[1]
        for n in (1, 7)
    )
    np.testing.assert_allclose(coarse, fine, rtol=1e-12)


@pytest.mark.parametrize("tap", [0.01, 0.5, 0.99])
def test_the_photodiodes_get_no_more_than_the_laser_gives(tap):
    chip = PhotonicChip(loss=0, tap=tap, modulation="phase", bandwidth=INSTANT, hold_ticks=1)
    currents = from_darkness(chip.device(1), np.ones((500, 1)))[1]
    assert 0 < currents.sum(axis=1).mean() <= chip.power * chip.responsivity


def test_fields_superpose():
    device, (a, b) = PhotonicChip(depth=2).device(), rng().uniform(-1, 1, (2, 40, 1))
    first, second, both = (from_darkness(device, s)[0][16:] for s in (a, b, a - 2 * b))
    np.testing.assert_allclose(both, first - 2 * second, atol=1e-13)


def test_amplitude_coding_has_no_term_above_the_second_degree():
    device, (a, b) = PhotonicChip().device(), rng().uniform(-1, 1, (2, 40, 1))
    along_a_line = [from_darkness(device, a + n * b)[1] for n in range(4)]
    assert np.abs(np.diff(along_a_line, 3, axis=0)).max() < 1e-13 * np.max(along_a_line)


def test_it_does_xor_and_no_longer_parity():
    score = rcsub.evaluate(rcsub.simulate("photonic-chip:side=10", task="parity"), "parity")
    assert score.by_target[0] > 0.999
    assert not score.by_target[1:].any()


def test_the_lyapunov_exponent_is_that_of_the_slowest_mode():
    device = PhotonicChip(hold_ticks=4).device()
    expected = 2 * np.log(np.abs(np.linalg.eigvals(device.matrix)).max())
    exponent = rcsub.lyapunov_exponent(device, rng().uniform(-1, 1, 3000))
    assert exponent == pytest.approx(expected, rel=0.01)


def test_a_length_in_centimetres_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"loss of one waveguide.*Give length in m"):
        PhotonicChip(length=0.5, loss=100)
    with pytest.raises(rcsub.UsageError, match="length must be at most 1 m"):
        PhotonicChip(length=2)


def test_a_state_of_the_wrong_size_is_refused():
    with pytest.raises(rcsub.UsageError, match="shape of the state"):
        PhotonicChip().device().run(np.zeros(3), np.zeros((1, 1)), rng())


@parametrize_with_checks("photonic-chip:modulation=phase,hold_ticks=3")
def test_its_variants_conform(check):
    check()


def test_the_default_beats_the_linear_baseline(judged_alone):
    tasks, split = ["parity", "narma2"], (100, 900, 300)
    result = rcsub.compare("photonic-chip", tasks, split=split, jobs=1, show_progress=False)
    assert [table.rows[0].versus_baseline for table in result.tables] == ["better", "better"]


def test_tuning_can_send_inputs_faster_than_light_crosses_a_waveguide():
    space = PhotonicChip().search_space()
    fastest = PhotonicChip(
        delay_ticks=space["delay_ticks"].high, hold_ticks=space["hold_ticks"].low
    )
    assert 280e-12 / fastest.device().duration == pytest.approx(12, rel=1e-3)


def test_tuning_keeps_an_input_rate_that_was_given():
    assert "delay_ticks" not in PhotonicChip(hold_ticks=3).search_space()
