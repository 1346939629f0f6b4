"""Any substrate as a scikit-learn estimator. This needs the extra `sklearn`.

Each scales its input by the training data, and reads the device exactly. A substrate's parameters
are nested ones, as in `substrate__leak`.
"""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rcsub._base.errors import must, unknown

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('rcsub.sklearn needs scikit-learn: pip install ".[sklearn]"') from error

from rcsub._base.arrays import Floats, as_series
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive
from rcsub._devices.response import advance, respond
from rcsub._model.model import Model, submodels
from rcsub._readout.fitting import MIN_ROWS, solve, solve_by_folds
from rcsub._readout.pooling import example_edges, pooled
from rcsub._readout.validation import folds_of
from rcsub._registry import specs
from rcsub._registry.specs import SubstrateLike
from rcsub._tasks.examples import LEAD_IN, alike, resting_input

__all__ = ["ReservoirClassifier", "ReservoirRegressor", "ReservoirTransformer"]

_NESTED = "substrate__"
_LONGEST_WASHOUT = 500


class _Reservoir(BaseEstimator):  # type: ignore[misc]
    substrate: SubstrateLike
    seed: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own: dict[str, Any] = super().get_params(deep=False)
        return own | _nested(specs.substrate(self.substrate), _NESTED) if deep else own

    def set_params(self, **params: Any) -> Self:
        """Nested parameters make `substrate` a substrate with those values."""
        own = {key: v for key, v in params.items() if not key.startswith(_NESTED)}
        for key, value in own.items():
            if key not in (known := self.get_params(deep=False)):
                raise unknown("parameter", key, known, f"A substrate's are named {_NESTED}KEY")
            setattr(self, key, value)
        if len(own) < len(params):
            held = self.get_params()
            changed = {
                key.removeprefix(_NESTED).replace("__", "."): value
                for key, value in params.items()
                if key not in own and not (key in held and np.array_equal(held[key], value))
            }
            self.substrate = (
                specs.substrate(self.substrate, **changed) if changed else self.substrate
            )
        return self

    def _build(self, training: Floats, **fields: Any) -> None:
        """`drive_` holds the input's range, and none of its rows."""
        self.drive_ = Drive.spanning(training, slice(None), **fields).head(1)
        self.device_ = specs.substrate(self.substrate).device(training.shape[1], self.seed)

    def _first_series(self, X: Floats) -> Floats:
        """The readings from a random start. Later series go on from where this one ends."""
        self._build(X)
        start = self.device_.initial_state(stream(self.seed, "initial state", 0))
        self.state_, readings = advance(
            self.device_, start, self.drive_.scale(X), stream(self.seed, "noise")
        )
        return readings

    def _next_series(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        inputs = self.drive_.scale(validate_data(self, X, reset=False, dtype=np.float64))
        return advance(self.device_, self.state_, inputs, stream(self.seed, "later noise"))[1]

    def _examples(self, X: Any, pool: Literal["mean", "last"], fitting: bool) -> Floats:
        """The pooled readings of each example, all from the same rest."""
        if pool not in ("mean", "last"):
            raise unknown("way to pool", str(pool), ("mean", "last"))
        if not fitting:
            check_is_fitted(self)
        listed = isinstance(X, list | tuple) or (getattr(X, "dtype", None) == "O" and X.ndim == 1)
        shapes = {np.shape(each) for each in X} if listed else set()
        if len(shapes) > 1 or len(next(iter(shapes), ())) > 1 or getattr(X, "ndim", 0) > 2:
            if fitting:
                self.channels_ = list(getattr(X[0], "columns", ()))
            places = [f"X[{index}]" for index in range(len(X))]
            each = alike(X, places, getattr(self, "channels_", None))
        else:  # a table, whose columns are the steps of one channel
            each = list(validate_data(self, X, reset=fitting, dtype=np.float64)[..., None])
        if not fitting and each[0].shape[1] != (wanted := self.drive_.n_channels):
            thing, remedy = "The number of channels in X[0]", "Give each as (time, channel)"
            raise must(thing, f"be {wanted}", each[0].shape[1], remedy)
        frames, trial = np.concatenate(each), np.repeat(range(len(each)), list(map(len, each)))
        if fitting:
            self._build(frames, rest=resting_input(frames), lead_in=LEAD_IN)
        readings = respond(self.device_, replace(self.drive_, input=frames, trial=trial), self.seed)
        return pooled(readings, pool, example_edges(pool, trial, len(trial)))


def _nested(model: Model, prefix: str) -> dict[str, Any]:
    found = {prefix + key: value for key, value in model.parameters.items()}
    for place, part in submodels(model).items():
        found |= _nested(part, f"{prefix}{place.replace('.', '__')}__")
    return found


def _require_samples(count: int) -> None:
    if count < MIN_ROWS:
        raise must("n_samples", f"be at least {MIN_ROWS}", f"n_samples = {count}", "Use more data")


class ReservoirRegressor(RegressorMixin, _Reservoir):  # type: ignore[misc]
    """Predicts row t of y from the readings after row t of X, which is one series in time.

    `predict` takes X to follow the training rows, and goes on from the state in which they left
    the device. In case X does not, its first `washout_` predictions are kept within the range of
    the training targets.

    Args:
        substrate: A substrate, its typed form such as "esn:size=200", or a saved one's path.
        washout: Rows left out of the fit; by default a tenth, and at most 500.
        ridge: The penalty. By default it is chosen on the last fifth of the rows.
        seed: Of the device, its initial state and its noise.
    """

    def __init__(
        self,
        substrate: SubstrateLike = "esn",
        *,
        washout: int | None = None,
        ridge: float | None = None,
        seed: int = 0,
    ) -> None:
        self.substrate, self.washout, self.ridge, self.seed = substrate, washout, ridge, seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = validate_data(
            self, X, y, multi_output=True, y_numeric=True, dtype=np.float64
        )
        _require_samples(len(inputs))
        most = len(inputs) - MIN_ROWS
        usual = min(len(inputs) // 10, _LONGEST_WASHOUT, most)
        self.washout_ = usual if self.washout is None else self.washout
        if not 0 <= self.washout_ <= most:
            raise must(
                "washout", f"be from 0 to {most}", self.washout_, "Lower it, or use more rows"
            )
        kept = as_series(targets, "y")[self.washout_ :]
        readout = solve(self._first_series(inputs)[self.washout_ :], kept, self.ridge)
        self.readout_ = replace(readout, nodes=tuple(self.device_.labels), flat=targets.ndim == 1)
        self.target_range_ = kept.min(axis=0), kept.max(axis=0)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        readings = self._next_series(X)
        outputs = self.readout_(readings)
        outputs[: self.washout_] = outputs[: self.washout_].clip(*self.target_range_)
        return outputs[:, 0] if self.readout_.flat else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class ReservoirClassifier(ClassifierMixin, _Reservoir):  # type: ignore[misc]
    """Names the class of each sequence, as the task `classify` does.

    X is (example, time), (example, time, channel), or a list of arrays (time, channel).

    Args:
        pool: Whether the readout sees the "mean" of an example's readings, or the "last".
        ridge: The penalty. By default it is chosen on five folds of the examples.
    """

    def __init__(
        self,
        substrate: SubstrateLike = "esn",
        *,
        pool: Literal["mean", "last"] = "mean",
        ridge: float | None = None,
        seed: int = 0,
    ) -> None:
        self.substrate, self.pool, self.ridge, self.seed = substrate, pool, ridge, seed

    def fit(self, X: Any, y: ArrayLike) -> Self:
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        values = self._examples(X, self.pool, fitting=True)
        check_consistent_length(values, labels)
        _require_samples(len(values))
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise must("y", "hold two classes or more", "one class", "Add examples of another")
        targets = np.eye(len(self.classes_))[numbers]
        readout = (
            solve_by_folds(values, targets, folds_of(targets, None, 5))
            if self.ridge is None
            else solve(values, targets, self.ridge)
        )
        nodes, outputs = tuple(self.device_.labels), tuple(map(str, self.classes_))
        self.readout_ = replace(readout, pool=self.pool, nodes=nodes, outputs=outputs)
        return self

    def decision_function(self, X: Any) -> Floats:
        """A score for each class; with two classes, the second's lead over the first."""
        values = self._examples(X, self.pool, fitting=False)
        scores = self.readout_(values)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        winners = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class ReservoirTransformer(TransformerMixin, _Reservoir):  # type: ignore[misc]
    """Turns a series into its readings, row for row, or each sequence into one row of readings.

    A series goes on from the state in which the training rows left the device. So do the training
    rows themselves: a transformer cannot drop a washout, and this way none holds a random start.

    Args:
        pool: None for a series. With "mean" or "last", X is as for `ReservoirClassifier`.
    """

    def __init__(
        self,
        substrate: SubstrateLike = "esn",
        *,
        pool: Literal["mean", "last"] | None = None,
        seed: int = 0,
    ) -> None:
        self.substrate, self.pool, self.seed = substrate, pool, seed

    def fit(self, X: Any, y: None = None) -> Self:
        if self.pool is None:
            self._first_series(validate_data(self, X, dtype=np.float64))
        else:
            self._examples(X, self.pool, fitting=True)
        return self

    def transform(self, X: Any) -> Floats:
        return self._next_series(X) if self.pool is None else self._examples(X, self.pool, False)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.device_.labels, object)
