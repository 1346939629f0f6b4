"""Archives on a web server, which is the test's own and listens on loopback."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rcsub
from toys import Toy, quick, toy_recording


@contextmanager
def serving(folder, ranges=True):
    """Yield the folder's address, and a list of the sizes of what was sent."""
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if not (file := folder / self.path.lstrip("/")).is_file():
                return self.send_error(404)
            start, size = 0, file.stat().st_size
            asked = ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            start, stop = (int(asked[1]), min(int(asked[2]) + 1, size)) if asked else (0, size)
            self.send_response(206 if asked else 200)
            if asked:
                self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{size}")
            self.send_header("Content-Length", str(stop - start))
            self.end_headers()
            return file, start, stop

        def do_GET(self):
            if found := self.do_HEAD():
                file, start, stop = found
                with file.open("rb") as opened:
                    opened.seek(start)
                    sent.append(self.wfile.write(opened.read(stop - start)))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", sent
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    quick("esn:size=4", keep_states=True, out=folder / "study")
    rcsub.pack(folder / "study", folder / "study.zip")
    rcsub.pack(rcsub.save_states(toy_recording(), folder / "lab"), folder / "lab.zip")
    return folder


@pytest.mark.parametrize("ranges", [True, False])
def test_commands_take_an_address(site, cli, ranges):
    with serving(site, ranges) as (address, _):
        study, kept = f"{address}/study.zip", rcsub.Store(site / "study").names("states")[0]
        assert cli("show", study, "--json").json == cli("show", site / "study", "--json").json
        assert cli("verify", study).code == cli("report", study).code == 0
        for remote, here in (
            ("lab.zip", "lab"),
            (f"study.zip/states/{kept}", f"study/states/{kept}"),
        ):
            scores = [quick({"x": spec}).scores for spec in (f"{address}/{remote}", site / here)]
            xr.testing.assert_identical(*scores)
        for missing in ("none.zip", "study", "study/zarr.json"):
            refused = cli("show", f"{address}/{missing}")
            assert refused.code == 2 and "must be a zip archive" in refused.err


def test_a_server_that_has_gone_is_not_called_damage(site, cli):
    with serving(site) as (address, _):
        pass
    refused = cli("show", f"{address}/study.zip")
    assert refused.code == 2 and "damaged" not in refused.err and address in refused.err


def test_the_summary_of_a_large_archive_costs_little_traffic(tmp_path):
    quick(Toy(size=200), seeds=10, split=(50, 3300, 100), keep_states=True, out=tmp_path / "a")
    assert rcsub.pack(tmp_path / "a", tmp_path / "a.zip").stat().st_size > 50e6
    with serving(tmp_path) as (address, sent):
        result = rcsub.load(f"{address}/a.zip")
        assert np.isfinite(result.store.get("summary")["score"]).all() and str(result)
    assert sum(sent) < 1e6


@pytest.mark.parametrize("out", ["memory://x", "s3://bucket/x", "http://127.0.0.1/x.zip"])
def test_an_address_is_no_place_to_write(site, cli, out):
    for command in (
        ["compare", "esn", "--out", out],
        ["simulate", "esn", "--task", "narma2", "--out", out],
        ["report", site / "study", "--out", out],
        ["pack", site / "study", out],
    ):
        refused = cli(*command)
        assert refused.code == 2 and "path on this machine" in refused.err
    assert not list(Path().iterdir())
