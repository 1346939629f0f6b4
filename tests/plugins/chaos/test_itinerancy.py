import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import rcsub
from rcsub_chaos import Itinerant, Itinerary, TrainingError, embed, follow_matrix, follow_sequence
from rcsub_chaos._experiments import itinerancy, itinerancy_figures
from rcsub_chaos._itinerancy import calibration, chain, embedding, markov, sequence
from rcsub_chaos._itinerancy.classifier import fit_classifier
from rcsub_chaos._itinerancy.loop import Copies

UNIFORM = itinerancy.MATRICES["uniform"]
SKEWED = np.array([[0, 0.75, 0.25], [0.5, 0, 0.5], [1, 0, 0]])
DWELL = np.array([1.5, 1.5, 2.0])
SMALL = Itinerant(size=200, density=0.1, gain=2.6, input_size=120, window=0.4, dt=0.002)
QUIET = {"show_progress": False}


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.fixture(scope="module")
def embedded():
    return embed(itinerancy.lissajous(), SMALL, epochs=10, tolerance=0.03, **QUIET)


@pytest.fixture(scope="module")
def wandering(embedded):
    return follow_matrix(embedded, SKEWED, DWELL, tolerance=0.2, **QUIET)


@pytest.fixture(scope="module")
def arbitrary():
    """A small network in which every array is random, so that the symbol keeps changing."""
    shapes = {
        "weights": (13, 13),
        "input_weights": (13, 2),
        "input_network": (6, 6),
        "symbol_weights": (6, 3),
        "kick_readout": (6, 3),
        "kick_weights": (13, 3),
        "output_weights": (14, 2),
        "classifier": (20, 3),
        "offsets": (3, 3),
        "gates": (20, 3),
    }
    draw = rng(1)
    arrays = {key: draw.normal(0, 0.6, shape) for key, shape in shapes.items()}
    arrays |= {"offsets": arrays["offsets"] - 30 * np.eye(3), "timeouts": [0.005, 0.009, 0.007]}
    return Itinerant(input_size=6, **arrays)


def test_the_loop_follows_its_equations(arbitrary):
    net, device = arbitrary, arbitrary.device(2)
    state, inputs = device.initial_state(rng()), rng().uniform(-1, 1, (60, 2))
    x, h, symbol, age = state[:13], state[13:19], int(state[-2]), round(1000 * state[-1])
    causes = set()
    readings = device.run(state, inputs, rng())[1]
    for u, read in zip(inputs, readings, strict=True):
        drive = net.kick_weights @ (h @ net.kick_readout) + net.input_weights @ u
        x = x + 0.1 * (np.tanh(net.weights @ x + drive) - x)
        h = h + 0.1 * (np.tanh(net.input_network @ h + net.symbol_weights[:, symbol]) - h)
        expected = np.r_[x, np.r_[x, 1] @ net.output_weights, symbol]
        np.testing.assert_allclose(read, expected, atol=1e-11)
        age += 1
        is_open = np.r_[x, h, 1] @ net.gates[:, symbol] > 0
        if is_open or age >= (5, 9, 7)[symbol]:
            symbol, age = np.argmax(np.r_[x, h, 1] @ net.classifier + net.offsets[symbol]), 0
            causes.add("gate" if is_open else "timeout")
    assert causes == {"gate", "timeout"}


def test_copies_side_by_side_equal_single_runs(arbitrary):
    loop = arbitrary.loop()
    start = loop.started(np.arange(11) % 3, rng())
    _, symbols, units = loop.free(start, 40, 4)
    for copy in range(11):
        one = Copies(start.units[:, [copy]], start.symbol[[copy]], start.age[[copy]])
        alone = loop.free(one, 40, 4)
        np.testing.assert_array_equal(alone[1][:, 0], symbols[:, copy])
        np.testing.assert_allclose(alone[2][0], units[copy], atol=1e-11)


def test_a_held_symbol_gives_one_kick_that_dies_away(embedded):
    loop = embedded.loop()
    start, _ = loop.held(loop.started(np.array([0]), rng()), np.array([0]), 300)
    kicks = loop.held(start, np.array([2]), 1000, 1)[1][0, :, 200:] @ embedded.kick_readout
    ms = 2.0 * np.arange(1, 1001)
    wanted = ms * np.exp(-(ms**2) / (2 * 50**2))
    np.testing.assert_allclose(kicks, np.outer(wanted / wanted.max(), [0, 0, 1]), atol=0.05)
    assert np.abs(kicks[200:]).max() < 2e-3


def test_the_classifier_equals_scikit_learns():
    states = rng().normal(size=(300, 6)) * np.logspace(0, -2, 6) + 1
    labels = np.argmax(states[:, :3] + rng(1).normal(0, 0.3, (300, 3)), axis=1)
    theirs = LogisticRegression(C=2, solver="newton-cholesky", tol=1e-12).fit(states, labels)
    ours = fit_classifier(states, labels, 3, penalty=0.5)
    np.testing.assert_allclose(ours[:-1], theirs.coef_.T, atol=1e-4)
    np.testing.assert_allclose(ours[-1], theirs.intercept_, atol=1e-4)


def test_an_itinerary_leaves_out_the_visits_that_are_cut_off():
    run = np.repeat([2, 0, 1, 0, 1, 2], [9, 2, 3, 4, 5, 9])
    itinerary = Itinerary.of_steps([run, np.zeros(5, int)], 0.5, 3)
    assert itinerary.counts.tolist() == [[0, 2, 0], [1, 0, 0], [0, 0, 0]]
    np.testing.assert_array_equal(itinerary.mean_dwell, [1.5, 2, np.nan])
    assert np.isnan(itinerary.matrix[2]).all()


def as_run(symbols):
    time = 0.5 * np.arange(len(symbols))
    return xr.Dataset({"symbol": ("time", symbols)}, {"time": time}, {"symbols": 3})


def test_stacked_runs_are_pooled_without_a_transition_between_them():
    steps = [[2, 0, 0, 1, 2], [0, 2, 1, 1, 0]]
    stacked = xr.concat(map(as_run, steps), "seed").transpose("time", "seed")
    for itinerary in (Itinerary.of(stacked), Itinerary.of_steps(steps, 0.5, np.int64(3))):
        assert itinerary.counts.tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 0]]
        assert itinerary.mean_dwell.tolist() == [1, 0.75, 0.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: Itinerary.of(xr.concat([run, run], "time")), "steps of -2.5 to 0.5 s"),
        (lambda run: Itinerary.of(run.isel(time=[0, 3, 4, 5])), "rise in equal steps"),
        (lambda run: Itinerary.of(run.isel(time=slice(None, None, -1))), "rise in equal steps"),
        (lambda run: Itinerary.of(run.drop_vars("time")), "the coordinate `time`"),
        (lambda run: Itinerary.of(run["symbol"]), "must be a dataset"),
        (lambda run: Itinerary.of(run.drop_attrs()), "attribute `symbols`"),
        (lambda run: Itinerary.of(run.where(run["time"] > 1)), "Run 0 must be finite"),
        (lambda run: Itinerary.of_steps([[1, 2, 3]], 1, 3), "from 0 to 2, but it is 3"),
        (lambda run: Itinerary.of_steps([0, 1, 2], 1, 3), "list of runs, even of one"),
        (lambda run: Itinerary.of_steps([[0, 1]], -1, 3), "dt must be above 0"),
        (lambda run: Itinerary.of(run).entropy(2.0), "history must be a whole number"),
    ],
)
def test_runs_that_would_give_wrong_statistics_are_refused(call, message):
    with pytest.raises(rcsub.UsageError, match=message):
        call(as_run([0, 1, 0, 2, 0, 1]))


def test_an_entropy_from_too_few_visits_warns():
    itinerary = Itinerary.of_steps([markov.sample(UNIFORM, 0, 300, rng())], 1, 3)
    assert itinerary.entropy(0) == pytest.approx(np.log2(3), abs=0.02)
    assert itinerary.entropy(3) == pytest.approx(1, abs=0.06)
    with pytest.warns(UserWarning, match="far too low.*history of 8 symbols"):
        assert itinerary.entropy(8) < 0.4


def test_a_sequence_that_stops_switching_does_not_pass():
    order, dwells = np.array([0, 1]), np.array([1.0, 3.0])
    steps = np.tile(np.repeat(order, [2, 6]), 11)[3:83]
    sequence._require_periodic(Itinerary.of_steps([steps], 0.5, 2), order, dwells, 0.02)
    steps[56:] = 1
    with pytest.raises(TrainingError, match="keep switching for 10 periods"):
        sequence._require_periodic(Itinerary.of_steps([steps], 0.5, 2), order, dwells, 0.02)


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 99))
def test_a_true_chain_shows_its_matrix_and_entropy(seed):
    matrix = rng(seed).uniform(0.1, 1, (3, 3)) * (1 - np.eye(3))
    matrix /= matrix.sum(axis=1, keepdims=True)
    itinerary = Itinerary.of_steps([markov.sample(matrix, 0, 4000, rng(seed))], 1, 3)
    np.testing.assert_allclose(itinerary.matrix, matrix, atol=0.06)
    assert itinerary.entropy() == pytest.approx(markov.entropy_rate(matrix), abs=0.05)


def recorded(order):
    """A run in which each entry of `order` lasts one step."""
    left = order[:-1][np.diff(order) != 0]
    return calibration.Record(order[:, None], left, np.empty((len(left), 3)))


def test_a_periodic_orbit_with_the_right_odds_is_rejected(wandering):
    run = recorded(np.tile([0, 1, 0, 2], 100))
    assert chain._Design(itinerancy.MATRICES["branched"], np.full(3, 2.0), 0.1).miss(run, 2) is None
    with pytest.raises(TrainingError, match=r"entropy of the next symbol.*0\.00 bits"):
        chain._require_itinerancy(wandering, run.itinerary(2.0), rng())
    with pytest.raises(TrainingError, match="only their timeout ends"):
        chain._require_itinerancy(wandering, run.itinerary(6.0), rng())


@pytest.mark.parametrize(
    ("order", "odds", "message"),
    [
        (np.tile([0, 1, 0, 2], 20), 0.5, "Row 0 .* 2 standard errors to spare"),
        (np.tile([0, 1, 0, 2], 500), 0.59, "Row 0 .* 2 standard errors to spare"),
        (np.tile([0, 1], 500), 0.95, "Row 0 .* hold every transition"),
        (np.r_[np.tile([0, 1, 0, 2], 500), np.zeros(500, int)], 0.5, "mean dwell in symbol 0"),
    ],
    ids=["too short to tell", "within by luck", "a transition missing", "stuck at the end"],
)
def test_a_doubtful_run_does_not_pass(order, odds, message):
    design = chain._Design(np.array([[0, odds, 1 - odds], [1, 0, 0], [1, 0, 0]]), np.ones(3), 0.1)
    with pytest.raises(TrainingError, match=message):
        raise design.miss(recorded(order), 1.0)


@pytest.mark.parametrize("odds", [[0, 0.8, 0.1, 0, 0.1, 0], [0.2, 0.2, 0, 0.2, 0.2, 0.2]])
@pytest.mark.parametrize("width", [1, 1e-3])
def test_offsets_give_the_odds_though_visits_end_in_tight_clusters(odds, width):
    centres = rng().normal(size=(3, 6))
    fitted, fresh = (
        np.tile(centres, (1000, 1)) + rng(k).normal(0, width, (3000, 6)) for k in (1, 2)
    )
    chosen = np.argmax(fresh + calibration.offsets_for(np.array(odds), fitted), axis=1)
    np.testing.assert_allclose(np.bincount(chosen, minlength=6) / 3000, odds, atol=0.03)


def test_kicks_do_not_depend_on_the_symbol_before_among_five():
    network = Itinerant(symbols=5, size=4, dt=0.002, min_exponent=None).drawn()
    loop, before = network.loop(), np.arange(1, 5)
    start, _ = loop.held(loop.started(before, rng()), before, 300)
    kicks = loop.held(start, np.zeros(4, int), 150, 1)[1][..., 4:] @ network.kick_readout
    assert np.ptp(kicks, axis=0).max() < 3e-3


def test_a_network_whose_chaos_ends_is_rejected(arbitrary):
    resting = arbitrary.replace(weights=0.1 * arbitrary.weights)
    assert "over by then in 32 of them" in str(embedding._passing_chaos(resting, rng()))


def test_each_symbol_draws_its_pattern(embedded):
    order = markov.sample(UNIFORM, 0, 30, rng())
    patterns = itinerancy._patterns(embedded, embedded.play(order, 0.9, seed=5))
    assert itinerancy._error(patterns) < 0.05
    assert len(itinerancy_figures.patterns(patterns).axes) == 3


def test_a_sequence_that_needs_history(embedded):
    looped = follow_sequence(embedded, [1, 2, 1, 0], **QUIET)
    period = itinerancy._period("A-B-C-B", Itinerary.of(looped.run(20, seed=9)), embedded.window)
    assert period.measured < 2


def test_chaos_follows_the_matrix_and_the_dwells(wandering):
    run = wandering.run(600, seed=4)
    itinerary = Itinerary.of(run)
    assert not itinerary.counts[SKEWED == 0].any()
    np.testing.assert_allclose(itinerary.matrix, SKEWED, atol=0.25)
    np.testing.assert_allclose(itinerary.mean_dwell, DWELL, rtol=0.25)
    assert itinerary.entropy() > 0.7 * markov.entropy_rate(SKEWED)


def test_nothing_is_sampled(wandering):
    device, silence = wandering.device(), np.zeros((5000, 1))
    start = device.initial_state(rng())
    first, second = (device.run(start, silence, rng(seed))[1] for seed in (1, 2))
    np.testing.assert_array_equal(first, second)
    assert len(set(first[:, -1])) > 1


def test_a_saved_network_gives_the_same_run_and_takes_the_diagnostics(wandering, tmp_path):
    path = rcsub.save_substrate(wandering, tmp_path / "net.zarr")
    xr.testing.assert_identical(rcsub.open_substrate(path).run(20), wandering.run(20))
    assert rcsub.diagnose(path, only="lyapunov").to_dict()["lyapunov"] > 0


def test_failed_designs_are_errors(embedded):
    with pytest.raises(TrainingError, match=r"NMSE of pattern 0 must fall below 0\.01.*smooth"):
        embed(list(rng().normal(size=(3, 100))), embedded, epochs=1, **QUIET)
    with pytest.raises(TrainingError, match=r"relative variance.*Lengthen the dwell"):
        follow_matrix(embedded, UNIFORM, embedded.window, **QUIET)
    with pytest.raises(TrainingError, match=r"A free run's order must repeat \[0, 1\].*penalty"):
        follow_sequence(embedded, [0, 1], penalty=1e9, **QUIET)


@pytest.mark.parametrize(
    ("matrix", "dwell", "message"),
    [
        ([[0, 0.5, 0.4], [1, 0, 0], [1, 0, 0]], 2, r"Row 0 .* sum to 1.*0\.9\. Divide each row"),
        ([[0, 2, -1], [1, 0, 0], [1, 0, 0]], 2, "Row 0 .* hold probabilities"),
        (np.full((3, 3), 1 / 3), 2, "0 on the diagonal.*longer dwell"),
        ([[0, 1, 0], [1, 0, 0], [1, 0, 0]], 2, "without a way from 0 to 2"),
        ([[0, 0.999, 0.001], [1, 0, 0], [1, 0, 0]], 2, "symbol 2 must be at least 0.01"),
        ([[0, 1], [1, 0]], 2, r"shape \(3, 3\)"),
        ([[0, 1], [1]], 2, "must be real numbers"),
        (UNIFORM, 0.3, r"no shorter than a pattern, which ends 0\.6 s.*Lengthen the dwell"),
        (UNIFORM, [2, 2], "one number, or 3"),
    ],
)
def test_bad_matrices_and_dwells(arbitrary, matrix, dwell, message):
    with pytest.raises(rcsub.UsageError, match=message):
        follow_matrix(arbitrary, matrix, dwell)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: follow_sequence(net, [0, 1, 0]), "from its last to its first"),
        (lambda net: follow_sequence(net, [0, 3]), "symbols from 0 to 2"),
        (lambda net: follow_sequence(net, [0, 1], 0.1), "no shorter than a pattern"),
        (lambda net: follow_sequence(Itinerant(), [0, 1]), "have its patterns embedded"),
        (lambda net: embed([[0, 1]] * 2, net), "curves must be 3, one a symbol"),
        (lambda net: follow_matrix(net, UNIFORM, 2, tolerance=0), "tolerance must be above 0"),
        (lambda net: follow_sequence(net, [0, 1], tolerance=2), "below 1.*0.02 for 2 %"),
        (lambda net: follow_sequence(net, [0, 1], tolerance=None), "tolerance must be above 0"),
        (lambda net: follow_sequence(net, [0, 1], np.timedelta64(900, "ms")), "timedelta64"),
        (lambda net: follow_matrix(UNIFORM, net, 2), "type Itinerant, but it is of type ndarray"),
        (lambda net: embed(net, [[0, 1]] * 3), "curves must be a list.*order of the arguments"),
        (lambda net: embed(np.eye(200, 2)), "patterns must be from 2 to 16, but it is 200"),
        (lambda net: embed([[0, 1]] * 3, net, every=1000), "every must be at most 225"),
        (lambda net: net.exponent(0.004), r"length of a run must be at least 0\.01 s"),
        (lambda net: net.replace(gates=None), "timeouts must be left out without gates"),
        (lambda net: net.run(0), "length of a run must be at least"),
        (lambda net: net.replace(window=0.2), "twice the kick"),
        (lambda net: net.replace(offsets=np.eye(2)), r"offsets must be \(3, 3\)"),
        (lambda net: net.replace(kick_readout=None), "Give all three or none"),
        (lambda net: Itinerant(weights=net.weights, input_size=4).drawn(), "Raise input_size"),
    ],
)
def test_other_refusals(arbitrary, call, message):
    with pytest.raises(rcsub.UsageError, match=message):
        call(arbitrary)
