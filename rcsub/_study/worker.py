"""What runs in a worker process around each job. It imports little, so workers start quickly."""

import functools
import importlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@functools.cache
def _thread_pools() -> Any:
    importlib.import_module("scipy.linalg")  # it loads a BLAS of its own
    return importlib.import_module("threadpoolctl").ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its sums depend on the thread count, and runs share the cores."""
    global _users
    with _lock:  # a cluster's worker runs jobs in several threads
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def serve(parent: int) -> None:
    """Set up a local worker: leave Ctrl-C and stdout to the parent, and end when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def mismatch(code: dict[str, str]) -> str | None:
    """Say how this process's code differs from `code`, which maps modules to their hashes."""
    from rcsub._source import core_digest, loaded_digests

    for module, expected in code.items():
        plugin = f"the plugin {module.partition('.')[0]}"
        try:
            importlib.import_module(module)
        except Exception as error:
            return f"it lacks {plugin} ({type(error).__name__}: {error})"
        if module == "rcsub" and core_digest() != expected:
            return "it has another version of rcsub"
        if module != "rcsub" and loaded_digests().get(module) != expected:
            return f"it has another version of {plugin}"
    return None


def call(code: dict[str, str], payload: bytes) -> tuple[str | None, Any]:
    """Run the function and argument that the driver pickled, if the code here is the same."""
    if fault := mismatch(code):
        return fault, None
    function, argument = pickle.loads(payload)
    with one_blas_thread():
        return None, function(argument)
