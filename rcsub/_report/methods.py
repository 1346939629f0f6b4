"""The methods section, written from what ran."""

from collections.abc import Iterable, Sequence

from rcsub._ranking.tables import Table, interval_method
from rcsub._readout.readout import VALIDATION_SHARE
from rcsub._report import wording
from rcsub._run.run import TUNING_SEEDS
from rcsub._store.records import StudyRecord


def _listed(items: Iterable[object]) -> str:
    *others, last = map(str, dict.fromkeys(items))
    return f"{', '.join(others)} and {last}" if others else last


def methods(study: StudyRecord, tables: Sequence[Table]) -> list[str]:
    parts = _data(study, tables), _readout(study), _tuning(study), _statistics(study, tables)
    return [part for part in parts if part]


def _data(study: StudyRecord, tables: Sequence[Table]) -> str:
    rows = [row for row in study.rows if row.role in ("substrate", "recording")]
    sentences = [
        f"We compared {_listed(row.contender for row in rows)}, "
        f"using rcsub {study.versions['rcsub']}, on readouts of "
        f"{_listed(row.features for row in rows)} features."
    ]
    first = " in the first trial" * (study.resampled == "trials")
    for label, record in study.tasks.items():
        lengths = record.task.parameters
        sentences.append(
            f"The task {label} (protocol version {record.task.version}) was scored by "
            f"{record.metric.name}, with {lengths['washout']} washout, {lengths['train']} training "
            f"and {lengths['test']} test examples{first}; its baseline is {record.baseline}."
        )
        if record.metric.name == "capacity" and (delay := lengths.get("max_delay")):
            lost = delay - lengths["washout"]
            sentences.append(
                f"Its delays ran to {delay}"
                + " at the largest width" * (len({row.features for row in rows}) > 1)
                + f", which used up {lost} of the training examples" * (lost > 0)
                + "."
            )
        if redraws := max(row.redraws for t in tables if t.task == label for row in t.rows):
            sentences.append(f"{redraws} of its input series diverged and had to be redrawn.")
    if any(record.metric.name in ("NMSE", "NRMSE") for record in study.tasks.values()):
        sentences.append("NMSE is the mean squared error over the target's variance.")
    if not study.recorded:
        seeds = f"Each of {len(study.seeds)} seeds" if len(study.seeds) > 1 else "One seed"
        sentences.append(
            f"{seeds} drew a device, an initial state and, where the task generates its data, a "
            "series that all contenders shared."
        )
    elif any(row.role == "substrate" for row in rows):
        sentences.append("Simulated substrates were driven by the recorded input.")
    return " ".join(sentences)


def _readout(study: StudyRecord) -> str:
    settings = study.settings
    penalty = (
        f"The penalty was chosen on the last {VALIDATION_SHARE:.0%} of the training rows (by free "
        "runs in closed-loop tasks), and the readout was then refitted on all of them."
        if settings["ridge"] is None
        else f"The penalty was fixed at {settings['ridge']:g}."
    )
    sentences = [
        "Readings were standardised on the training rows and fitted by ridge regression with an "
        f"intercept. {penalty}",
        f"The input itself was {'' if settings['include_input'] else 'not '}a feature.",
    ]
    if levels := [f"{row.snr:g}" for row in study.rows if row.snr is not None]:
        some = " Other tables have none." * (len(levels) < len(study.rows))
        sentences.append(f"White noise was added to the readings at {_listed(levels)} dB.{some}")
    if settings["bits"]:
        sentences.append(
            f"Readings passed an ADC of {settings['bits']} bits spanning their training range."
        )
    sentences.append(
        f"Each score is also given at 40 dB{' instead' * bool(levels)}, which is noise of 1% of "
        "each reading's standard deviation, with the readout refitted."
    )
    return " ".join(sentences)


def _tuning(study: StudyRecord) -> str:
    trials, searches = study.settings["tune"], wording.searches(study)
    if not searches:
        return "No parameter was tuned: each substrate ran with its preset and the values given."
    return (
        f"For each task, each substrate with free parameters had {trials} Optuna trials with a "
        "Gaussian-process sampler, the first being its preset. "
        f"A trial was scored on {TUNING_SEEDS} seeds other "
        "than the reported ones, on the last quarter of the training rows; no test row was used. "
        + (
            f"The search was made {searches} times."
            if searches > 1
            else "The search was made once, so the intervals leave out its luck."
        )
    )


def _statistics(study: StudyRecord, tables: Sequence[Table]) -> str:
    searches = wording.searches(study) > 1
    test = (
        "a t-test that pools the paired jackknife over those blocks with the spread over devices"
        + " and searches" * searches
        if study.resampled == "blocks of test rows"
        else "Wilcoxon's signed-rank test"
        + ", and also by Welch's test over searches, taking the larger p" * searches
    )
    noisy = any(table.judged_noisy for table in tables)
    failed = sum(row.failed for table in tables for row in table.rows)
    return (
        f"We give medians with {interval_method(study)}. Pairs were compared by {test}"
        ", at 5% after Holm's correction over all pairs in a table."
        + " Beside a recording, tables without added noise are judged at 40 dB." * noisy
        + (f" {failed} runs failed and count as the worst score." if failed else " No run failed.")
    )
