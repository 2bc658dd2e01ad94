"""VOTable. astropy has no streaming reader for it, so the table is held in memory."""

import warnings
from pathlib import Path

from astropy.io import votable

from photoz.formats.memory import MemorySource
from photoz.formats.options import ReadOptions
from photoz.formats.source import Source, choose_table


def open_votable(path: Path, name: str, options: ReadOptions) -> Source:
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        tables = list(votable.parse(file, verify="ignore").iter_tables())
        labels = [table.name or table.ID or str(index) for index, table in enumerate(tables)]
        table = tables[choose_table(dict(enumerate(labels)), options.table, name)]
        return MemorySource(table.to_table(use_names_over_ids=True), name, [path])
