"""Registers the standard tasks, through the same hook as a plugin's."""

from rcsub._base.hooks import hookimpl
from rcsub._tasks import capacity, classify, generate, generative, narma, series, signals, speech
from rcsub._tasks.base import Task


@hookimpl
def rcsub_tasks() -> list[type[Task]]:
    return [
        narma.Narma2,
        narma.Narma5,
        narma.Narma10,
        narma.Narma20,
        narma.Narma30,
        narma.NarmaSines,
        narma.Volterra,
        capacity.Memory,
        capacity.BinaryMemory,
        capacity.Parity,
        signals.Channel,
        signals.SineSquare,
        series.MackeyGlass,
        series.Forecast,
        classify.Classify,
        speech.SpokenDigits,
        generative.Lorenz,
        generative.MackeyGlassFree,
        generative.LimitCycle,
        generative.KuramotoSivashinsky,
        generate.Generate,
        series.Custom,
        series.StoredTarget,
    ]
