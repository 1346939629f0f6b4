"""Wall time of one study on two workers and on one. Run it on an otherwise idle machine."""

import time

import rcsub

TARGET = 1.8


def wall_seconds(jobs, **settings):
    start = time.perf_counter()
    result = rcsub.compare(tasks="narma10", jobs=jobs, show_progress=False, **settings)
    return time.perf_counter() - start, result.scores


def main():
    wall_seconds(1, seeds=1, tune=1)  # compiles; starting the workers still counts below
    (one, alone), (two, shared) = (wall_seconds(jobs, tune=30) for jobs in (1, 2))
    assert alone.equals(shared), "The scores must not depend on the number of workers."
    print(f"The line-up on NARMA10, 30 trials: {one:.0f} s on one worker, {two:.0f} s on two")
    print(f"{one / two:.2f} times as fast (target {TARGET})")


if __name__ == "__main__":
    main()
