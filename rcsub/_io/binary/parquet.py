"""Parquet, read by pyarrow."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rcsub._io.binary.extra import extra
from rcsub._io.field import Contents, Field, require_size
from rcsub._io.objects import fields_in, with_index


def read(path: Path) -> Contents:
    with extra("pyarrow.parquet").ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        sizes = (max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
        require_size(sum(sizes), "its contents")
        frame = with_index(file.read().to_pandas())

    def fields() -> Iterator[Field]:
        for name, column in frame.items():
            listed = len(column) and isinstance(column.iloc[0], np.ndarray)
            if listed and len({np.shape(cell) for cell in column}) == 1:  # a row of readings each
                column = np.stack(column.to_list())
            yield from fields_in("", {name: column})

    return Contents.of(fields())
