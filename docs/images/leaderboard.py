"""Draw leaderboard.png and print the tables of docs/leaderboard.md.

python docs/images/leaderboard.py leaderboard.zarr
"""

import sys
from pathlib import Path

from matplotlib.ticker import FuncFormatter, NullFormatter

import rcsub

LOOKS = {
    None: {"label": "tuned for ideal readings", "color": "#0072B2", "marker": "o"},
    40: {"label": "tuned for 40 dB", "color": "#D55E00", "marker": "D", "markersize": 4.5},
}

result = rcsub.load(sys.argv[1])
tables = {(table.task, table.snr): table for table in result.tables}
tasks = list(result.study.tasks)
names = [row.record.contender for row in tables[tasks[0], 40].rows if row.competes]


def draw(axis, table):
    look, shift = LOOKS[table.snr], 0.16 if table.snr else -0.16
    for row in table.rows:
        if row.competes:
            y = names.index(row.record.contender) + shift
            axis.plot([row.low, row.high], [y, y], color=look["color"], linewidth=1.2)
            [mark] = axis.plot(row.median, y, linestyle="", **{"markersize": 5} | look)
        elif row.record.role == "baseline":
            axis.axvline(row.median, color=look["color"], linewidth=0.8, linestyle=":")
    return mark


def cell(table, name):
    [row] = [row for row in table.rows if row.record.contender == name]
    text = f"{row.median:#.3g}".rstrip(".") if row.median else "0"
    text = f"**{text}**" if row.rank == 1 else text
    verdict = {"better": " +", "worse": " −"}.get(row.versus_baseline, "")
    return text + verdict + " †" * (row.no_echo > row.scores.size / 10)


def outranked(table):
    """How many other substrates the leader is significantly better than."""
    leader = table.rows[0].record.contender
    wins = [p for p in table.pairs if (p.first, p.verdict) == (leader, "better")]
    return f"{sum(pair.second in names for pair in wins)} of {len(names) - 1}"


figure, [axes] = rcsub.new_figure(1, len(tasks), size=(11, 4.4), sharey=True)
for axis, task in zip(axes, tasks, strict=True):
    marks = [draw(axis, tables[task, snr]) for snr in LOOKS]
    metric = tables[task, None].metric
    if not metric.higher_is_better:
        axis.set_xscale("log")
        axis.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.xaxis.set_minor_formatter(NullFormatter())
    axis.set_xlabel(f"{metric.name}, {'higher' if metric.higher_is_better else 'lower'} is better")
    axis.set_title(task, loc="left")
    axis.grid(linewidth=0.4, alpha=0.4)
axes[0].set_yticks(range(len(names)), names)
axes[0].invert_yaxis()
marks += axes[0].plot([], [], ":", color="black", label="linear filter")
figure.legend(handles=marks, loc="outside lower center", ncols=3, frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)

for snr in LOOKS:
    print(f"\n| | {' | '.join(f'`{task}`' for task in tasks)} |\n|---|{'---|' * len(tasks)}")
    for name in (*names, "linear"):
        print(f"| `{name}` | {' | '.join(cell(tables[task, snr], name) for task in tasks)} |")
    wins = (outranked(tables[task, snr]) for task in tasks)
    print(f"| The leader is better than | {' | '.join(wins)} |")
