"""Diagnoses and sweeps as data and as table cells."""

import math
from collections.abc import Mapping
from typing import Any

import xarray as xr

from rcsub._report.wording import noise, number
from rcsub._store.records import MetricRecord


def diagnosis_data(found: xr.Dataset) -> dict[str, Any]:
    attrs, ipc = found.attrs, None
    if "ipc" in attrs:
        by_degree = {str(n + 1): float(c) for n, c in enumerate(found["by_degree"].values)}
        ipc = attrs["ipc"] | {"by_degree": by_degree}

    def exponent(key: str) -> float | None:
        return float(found[key]) if key in found and math.isfinite(found[key]) else None

    ranks = ("rank", "rank_40db", "generalisation_rank", "generalisation_rank_40db")
    return {
        "contender": attrs["contender"],
        "memory_capacity": attrs.get("memory_capacity"),
        "ipc": ipc,
        "echo_state": attrs.get("echo_state"),
        "washout": attrs.get("washout"),
        **{key: exponent(key) for key in ("lyapunov", "lyapunov_per_second")},
        **{key: attrs.get(key) for key in (*ranks, "consistency", "snr", "noise")},
        "notes": diagnosis_notes(attrs),
    }


def diagnosis_notes(attrs: Mapping[Any, Any]) -> list[str]:
    notes = [*attrs.get("notes", []), *(f"no {k}: {why}" for k, why in attrs["skipped"].items())]
    if (ipc := attrs.get("ipc")) and ipc["total"] < 0.9 * ipc["rank"]:
        notes.append(
            "the processing capacity is well below the rank: the rest lies in higher degrees or "
            "longer delays than were searched, or in noise or chaos"
        )
    return notes


def diagnosis_rows(found: xr.Dataset) -> list[list[str]]:
    data, rows = diagnosis_data(found), []
    if data["memory_capacity"] is not None:
        delays = f"delays 1 to {found.sizes['lag']}"
        rows.append(["memory capacity", number(data["memory_capacity"]), delays])
    if ipc := data["ipc"]:
        method = f"of rank {ipc['rank']}; {ipc['rows']} rows; threshold {ipc['threshold']:.2g}"
        rows.append(["processing capacity", number(ipc["total"]), method])
        for (degree, capacity), delays in zip(ipc["by_degree"].items(), ipc["delays"], strict=True):
            rows.append([f"  degree {degree}", number(capacity), f"{delays} delays from 0"])
    if data["consistency"] is not None:
        rows.append(["consistency", f"{data['consistency']:.4f}", "of the median reading"])
        below = "" if data["snr"] is None else f"; {data['snr']:.1f} dB below the signal"
        rows.append(["noise", number(data["noise"]), f"in the readings' unit{below}"])
    for key, name in (("echo", "echo states"), ("lyapunov", "Lyapunov exponent")):
        if found.attrs["skipped"].get(key, "").startswith("not measurable"):
            rows.append([name, "not measurable", ""])
    if data["echo_state"]:
        rows.append(["echo states", "yes", f"starts agree after {data['washout']} steps"])
    elif data["echo_state"] is not None:
        rows.append(["echo states", "NO", "starts still differ in the last quarter of the run"])
    if "lyapunov" in found:
        rate = data["lyapunov_per_second"]
        unit = "a step" + (f"; {rate:.3g} a second" if rate is not None else "")
        rows.append(["Lyapunov exponent", f"{float(found['lyapunov']):.3g}", unit])
    for key, name in (("rank", "kernel rank"), ("generalisation_rank", "generalisation rank")):
        if data[key] is not None:
            remark = f"of {found.attrs['readings']} readings; {data[f'{key}_40db']} at 40 dB"
            rows.append([name, str(data[key]), remark])
    return rows


def sweep_noise(found: xr.Dataset) -> str:
    return noise(found.attrs.get("floor"), found.attrs.get("snr"))


def sweep_medians(found: xr.Dataset) -> xr.Dataset:
    worst = MetricRecord(**found.attrs["metric"]).worst_value
    return xr.Dataset(
        {
            "score": found["score"].fillna(worst).median("seed"),
            "lyapunov": found["lyapunov"].fillna(math.inf).median("seed"),
            "failed": found["score"].isnull().sum("seed"),
        }
    )
