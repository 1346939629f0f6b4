"""NumPy's .npy and .npz, and SciPy's sparse matrices in the latter."""

import re
from pathlib import Path

import numpy as np

from rcsub._base.errors import UsageError, must
from rcsub._io.field import Contents, require_size
from rcsub._io.objects import fields_in


def read(path: Path) -> Contents:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if not isinstance(loaded, np.ndarray):
                require_size(sum(item.file_size for item in loaded.zip.infolist()), "its contents")
                loaded = dict(loaded)
    except ValueError as error:
        if isinstance(error, UsageError) or not re.search("pickle|object", str(error), re.I):
            raise
        found = "a pickle or holds Python objects, which could run any code"
        raise must(
            "It", "hold plain arrays", found, "Save numeric arrays with numpy.savez"
        ) from None
    if isinstance(loaded, dict) and len(loaded) > 3 and {"format", "shape", "data"} < loaded.keys():
        import scipy.sparse

        loaded = scipy.sparse.load_npz(path)
    return Contents.of(fields_in("", loaded))
