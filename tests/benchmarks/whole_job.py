"""A tuned study in rcsub, beside the script that one would write with ReservoirPy and Optuna.

Both tune an ESN of 200 units on NARMA10 with 30 trials of 3 seeds, then score 10 seeds. Both
make one search, on ideal readings. The script tries 13 penalties. rcsub tries 33, and also scores
two yardsticks, restarts each device and stores every run. Times are CPU seconds on one thread.
"""

import time
import warnings

import numpy as np
import optuna
from reservoirpy.nodes import Reservoir, Ridge
from scipy.linalg import LinAlgWarning
from threadpoolctl import threadpool_limits

import rcsub

UNITS, TRIALS, SEEDS, TUNING_SEEDS, TARGET = 200, 30, 10, 3, 4
WASHOUT, TRAIN, TEST = 500, 4000, 2000
PENALTIES = 10.0 ** np.arange(-12, 1)


def series(seed):
    """rcsub's NARMA10, since ReservoirPy's own pairs other inputs and so is another task."""
    task = rcsub.task("narma10")
    u = task.drive(rcsub.stream(seed, "data")).input
    return 4 * u - 1, task.targets(u)[:, None]


def nmse(readout, x, y):
    return np.mean((readout.run(x) - y) ** 2) / y.var()


def score(reservoir, s, y, train, test, penalties=PENALTIES):
    end = WASHOUT + train
    x = reservoir.run(s[: end + test])
    x = (x - x[WASHOUT:end].mean(axis=0)) / x[WASHOUT:end].std(axis=0)
    cut = end - train // 5

    def validation(alpha):
        return nmse(Ridge(alpha).fit(x[WASHOUT:cut], y[WASHOUT:cut]), x[cut:end], y[cut:end])

    readout = Ridge(min(penalties, key=validation)).fit(x[WASHOUT:end], y[WASHOUT:end])
    return nmse(readout, x[end:], y[end : end + test])


def reservoir(seed, spectral_radius, leak, input_scale, bias):
    rng = np.random.default_rng(seed)
    return Reservoir(
        UNITS,
        sr=spectral_radius,
        lr=leak,
        rc_connectivity=0.1,
        Win=input_scale * rng.uniform(-1, 1, (UNITS, 1)),
        bias=bias * rng.uniform(-1, 1, UNITS),
        seed=seed,
    )


def script(trials=TRIALS, seeds=SEEDS):
    ranges = rcsub.substrate("esn", density=0.1).search_space()
    tuning = {seed: series(seed) for seed in range(100, 100 + TUNING_SEEDS)}

    def objective(trial):
        values = {k: trial.suggest_float(k, r.low, r.high, log=r.log) for k, r in ranges.items()}
        lengths = 3 * TRAIN // 4, TRAIN // 4
        errors = [score(reservoir(k, **values), *data, *lengths) for k, data in tuning.items()]
        return np.log10(errors).mean()

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, trials)
    best = study.best_params
    return np.median([score(reservoir(k, **best), *series(k), TRAIN, TEST) for k in range(seeds)])


def ours(trials=TRIALS, seeds=SEEDS, features=UNITS):
    settings = {"features": features, "tune": trials, "seeds": seeds, "searches": 1, "snr": "ideal"}
    result = rcsub.compare(
        {"esn": "esn:density=0.1"}, "narma10", jobs=1, show_progress=False, **settings
    )
    return float(result.scores.sel(contender="esn").median())


def disagreement():
    """The relative difference in NMSE for one network, series and penalty."""
    esn, (s, y) = rcsub.substrate("esn", size=UNITS), series(0)
    device = esn.device()
    theirs = Reservoir(W=device.weights, Win=device.input_weights, bias=device.bias)
    task = rcsub.task("custom", input=s, target=y, washout=WASHOUT, train=TRAIN, test=TEST)
    mine = rcsub.evaluate(rcsub.simulate(esn, s), task, ridge=1e-3, snr="ideal")
    return abs(score(theirs, s, y, TRAIN, TEST, [1e-3]) / mine - 1)


def timed(job):
    start = time.process_time()
    median = job()
    return time.process_time() - start, median


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", LinAlgWarning)  # the normal equations, at small penalties
    with threadpool_limits(1):
        difference = disagreement()
        assert difference < 1e-6, f"The two must agree, but they differ by {difference:.1e}."
        ours(1, 1, features=20), script(1, 1)  # imports and compiles
        (mine, my_score), (theirs, their_score) = timed(ours), timed(script)
    print(f"rcsub        {mine:6.1f} s   median NMSE {my_score:.4f}")
    print(f"ReservoirPy  {theirs:6.1f} s   median NMSE {their_score:.4f}")
    print(f"{theirs / mine:.1f} times as fast (target {TARGET}); they agree to {difference:.0e}")


if __name__ == "__main__":
    main()
