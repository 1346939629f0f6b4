"""The rules of the substrate contract, each a small function with its remedy."""

import json
import math
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError
from rcsub._base.seeds import stream
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.states import checked_states
from rcsub._devices.substrate import Substrate, operating_conditions
from rcsub._model.model import owner, submodels
from rcsub._registry.plugins import NAME
from rcsub._store.groups import encode

Rule = Callable[[Substrate], None]

CHECKS: dict[str, tuple[Rule, str]] = {}
_STEPS, _CUT, _SETTLING = 60, 23, 200
_MOST_CHANGE, _FEWEST_ROWS = 0.05, 3


class Breach(Exception):
    """How a substrate broke a rule."""


def _check(name: str, remedy: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        CHECKS[name] = rule, remedy
        return rule

    return register


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise Breach(problem)


def _inputs(channels: int = 1, seed: int = 0) -> Floats:
    return stream(seed, "data").uniform(-1, 1, (_STEPS, channels))


def _start(device: Device, seed: int = 0) -> Floats:
    return device.initial_state(stream(seed, "initial state"))


def _run(device: Device, inputs: Floats) -> tuple[Floats, Floats]:
    state, readings = device.run(_start(device), inputs.copy(), stream(0, "noise"))
    return np.array(state), np.array(readings)


def _close(a: Floats, b: Floats) -> bool:
    """Equal but for round-off, which may depend on how many rows a matrix product has."""
    return a.shape == b.shape and bool(np.all(np.abs(a - b) <= 1e-9 * np.abs(b).max(initial=0)))


@_check("schema", "Return a flat float state and readings (time, reading), with one label each.")
def _schema(substrate: Substrate) -> None:
    _require(NAME.fullmatch(substrate.name), f"The name {substrate.name!r} cannot be typed.")
    device = substrate.device()
    start = _start(device)
    state, readings = device.run(start.copy(), _inputs(), stream(0, "noise"))
    for thing, array in (("initial state", start), ("state after a run", state)):
        flat = isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype == np.float64
        _require(flat, f"The {thing} is not a flat float64 array.")
    _require(
        state.shape == start.shape, f"A run turned {start.size} state values into {state.size}."
    )
    shape = (_STEPS, len(device.labels))
    _require(np.shape(readings) == shape, f"The readings are {np.shape(readings)}, not {shape}.")
    _require(len(set(device.labels)) == shape[1], "Some labels are repeated.")
    units = isinstance(device.units, str) or len(device.units) == shape[1]
    _require(units, "There is neither one unit nor one for each reading.")
    scales = device.each_full_scale()
    sound = len(scales) == shape[1] and all(s is None or 0 < s < math.inf for s in scales)
    _require(sound, "There is neither one positive full scale nor one for each reading.")
    _require(device.duration is None or device.duration > 0, f"duration is {device.duration}.")
    encode(checked_states(substrate.simulate(Drive(_inputs()))))


@_check("determinism", "Draw every random number from the `rng` that is passed in.")
def _determinism(substrate: Substrate) -> None:
    first, second = (_run(substrate.device(), _inputs())[1] for _ in range(2))
    _require(np.array_equal(first, second), "One seed gave two different sets of readings.")


@_check("distinct initial states", "Draw the initial state from `rng`, as a real device varies.")
def _distinct_starts(substrate: Substrate) -> None:
    device = substrate.device()
    same = np.array_equal(_start(device, 0), _start(device, 1))
    _require(not same, "Two generators gave one initial state, so no echo state test could fail.")


@_check("causality", "Compute row t from inputs up to t alone: no filter or scale over the block.")
def _causality(substrate: Substrate) -> None:
    inputs = _inputs()
    changed = np.concatenate([inputs[:_CUT], _inputs(seed=1)[_CUT:] / 2])
    first, second = (_run(substrate.device(), series)[1] for series in (inputs, changed))
    _require(_close(first[:_CUT], second[:_CUT]), "Later inputs changed earlier readings.")


@_check("pieces equal the whole", "Keep all memory in the state, and draw noise in time order.")
def _pieces(substrate: Substrate) -> None:
    inputs = _inputs()
    final, whole = _run(substrate.device(), inputs)
    device = substrate.device()
    state, rng, pieces = _start(device), stream(0, "noise"), []
    for piece in np.split(inputs, [1, 2, _CUT]):
        state, readings = device.run(state, piece, rng)
        pieces.append(np.array(readings))
    _require(_close(np.concatenate(pieces), whole), "Running in pieces gave other readings.")
    _require(_close(state, final), "Running in pieces gave another final state.")


@_check("no hidden state", "Change nothing on the device, and return new arrays from each run.")
def _no_hidden_state(substrate: Substrate) -> None:
    device = substrate.device()
    returned = device.run(_start(device), _inputs(), stream(0, "noise"))
    copies = [np.array(array) for array in returned]
    _run(device, _inputs(seed=1))
    _require(all(map(np.array_equal, returned, copies)), "A later run overwrote earlier results.")
    again = _run(device, _inputs())[1]
    _require(np.array_equal(again, copies[1]), "The same state and input gave other readings.")


@_check("input untouched", "Copy the inputs and the state before changing them.")
def _untouched(substrate: Substrate) -> None:
    device, inputs = substrate.device(), _inputs()
    state = _start(device)
    before = state.copy()
    device.run(state, inputs, stream(0, "noise"))
    _require(np.array_equal(inputs, _inputs()), "run changed the inputs that it was given.")
    _require(np.array_equal(state, before), "run changed the state that it was given.")


@_check("several channels", "Give each of the `n_inputs` channels its own input weights.")
def _channels(substrate: Substrate) -> None:
    try:
        count = 3
        substrate.device(count)
    except UsageError:
        if not substrate.arrays():
            raise
        count = 1  # the user's own matrices fix the number of channels
    inputs, promised = _inputs(count), substrate.count_readings(count)
    readings = _run(substrate.device(count), inputs)[1]
    _require(readings.shape[1] >= promised, f"{count} channels gave under {promised} readings.")
    for channel in range(count):
        changed = inputs.copy()
        changed[:, channel] *= -1
        felt = not np.array_equal(_run(substrate.device(count), changed)[1], readings)
        _require(felt, f"Channel {channel} of {count} has no effect on the readings.")


def _can_be_sized(substrate: Substrate) -> bool:
    """By a count of its own, or by a `sized` of its own that reaches the counts of its parts."""
    own_way = type(substrate).sized is not Substrate.sized and not substrate.size_is_fixed()
    return bool(substrate.size_parameters) or own_way


@_check("sizing", "List the count that sets the width first in size_parameters; mend n_readings.")
def _sizing(substrate: Substrate) -> None:
    sizable = _can_be_sized(substrate) and not substrate.arrays()
    for variant in [substrate, *(substrate.sized(n) for n in (7, 120) if sizable)]:
        fewest = min(len(variant.device(seed=seed).labels) for seed in range(3))
        promised = variant.n_readings
        _require(fewest >= promised, f"{variant} promises {promised} readings, but drew {fewest}.")


@_check("parameter round trip", "Declare parameters with rcsub.param, as plain values or arrays.")
def _round_trip(substrate: Substrate) -> None:
    fields = type(substrate).model_fields
    bare = [key for key, field in fields.items() if not field.description]
    _require(not bare, f"These parameters have no description: {', '.join(bare)}.")
    for part in (p for p in submodels(substrate).values() if isinstance(p, Substrate)):
        _round_trip(part)
    stored = json.loads(json.dumps(substrate.record(), allow_nan=False))["parameters"]
    whole = {key.partition(".")[0] for key in (*substrate.arrays(), *submodels(substrate))}
    given = {key: value if key in whole else stored[key] for key, value in substrate.given.items()}
    _require(type(substrate)(**given) == substrate, "Its stored parameters make another substrate.")
    _require(cloudpickle.loads(cloudpickle.dumps(substrate)) == substrate, "It changes in transit.")
    for preset in substrate.presets:
        type(substrate)(preset=preset)


@_check("search ranges", "Keep each search range within its bounds, and off the width.")
def _search_ranges(substrate: Substrate) -> None:
    for key, span in substrate.search_space().items():
        _require(len(set(span.ends)) > 1, f"The range of {key}, {span}, cannot be searched.")
        part, name = owner(substrate, key)
        for value in () if name in getattr(part, "size_parameters", ()) else span.ends:
            width = substrate.replace(**{key: value}).n_readings
            _require(width == substrate.n_readings, f"Tuning {key} would change the width.")
    for key in (key for point in substrate.starting_points() for key in point):
        owner(substrate, key)


@_check("own noise", "Let own_noise() give values that switch on noise, drawn from `rng` in `run`.")
def _own_noise(substrate: Substrate) -> None:
    if conditions := operating_conditions(substrate):
        noisy = substrate.replace(**conditions)
        device = noisy.device()
        _require(
            list(device.labels) == list(substrate.device().labels),
            "The noise changes the readings' labels.",
        )
        first, second = (
            device.run(_start(device), _inputs(), stream(n, "noise"))[1] for n in (0, 1)
        )
        _require(not np.array_equal(first, second), f"{conditions} gives no noise.")
        _pieces(noisy)


@_check("step", "Shorten its default step, or give it a solver of a higher order.")
def _step(substrate: Substrate) -> None:
    for part in (p for p in submodels(substrate).values() if isinstance(p, Substrate)):
        _step(part)
    if (finer := substrate.halved_step()) is None:
        return
    coarse, fine = _by_both_steps(substrate.device(), finer.device())
    varying = fine.std(axis=0) > 1e-9 * np.abs(fine).max()
    if varying.any():  # the other checks name a blow-up
        errors = np.sqrt(np.square(coarse - fine).mean(axis=0)[varying]) / fine.std(axis=0)[varying]
        setting = ", ".join(
            f"{key}={value:.3g}"
            for key, value in finer.given.items()
            if isinstance(value, int | float) and value != getattr(substrate, key)
        )
        _require(
            np.median(errors) <= _MOST_CHANGE,
            f"Half the step ({setting}) changes the readings by {100 * np.median(errors):.3g} % "
            f"of their standard deviation, and {100 * _MOST_CHANGE:g} % is allowed.",
        )


def _by_both_steps(coarse: Device, fine: Device) -> tuple[Floats, Floats]:
    """Their readings from one settled state; or each from its own, if a delay line differs in size.

    Two steps draw different noise, so a noisy device gives only zeros. Chaos would blow up any
    error, so the readings end where a small push has grown tenfold.
    """
    settling = stream(1, "data").uniform(-1, 1, (_SETTLING, 1))
    state = coarse.run(_start(coarse), settling, stream(0, "noise"))[0]
    nudged = coarse.perturb(state.copy(), 1e-8 * float(np.linalg.norm(state)), stream(0, "push"))
    first, again, pushed = (
        coarse.run(start.copy(), _inputs(), stream(noise, "noise"))[1]
        for start, noise in ((state, 0), (state, 1), (nudged, 0))
    )
    gaps = np.linalg.norm(pushed - first, axis=1)
    calm = int(
        np.cumprod(gaps <= 10 * gaps[:_FEWEST_ROWS].max() + 1e-9 * np.abs(first).max()).sum()
    )
    alike = state.shape == _start(fine).shape
    if not np.array_equal(first, again) or (calm < _STEPS and not alike):
        return np.zeros((2, 1)), np.zeros((2, 1))
    state = state if alike else fine.run(_start(fine), settling, stream(0, "noise"))[0]
    return first[:calm], fine.run(state, _inputs(), stream(0, "noise"))[1][:calm]


@_check("perturbation", "Let project keep an allowed state, and perturb move it by about `size`.")
def _perturbation(substrate: Substrate) -> None:
    device = substrate.device()
    state = _run(device, _inputs())[0]
    _require(_close(device.project(state.copy()), state), "project moved a state that a run gave.")
    size = 1e-6 * (np.linalg.norm(state) or 1)
    moved = (
        np.linalg.norm(device.perturb(state.copy(), float(size), stream(0, "push")) - state) / size
    )
    _require(0.01 < moved < 10, f"perturb moved the state by {moved:.2g} times the size asked for.")
