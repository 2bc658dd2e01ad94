"""Claiming a folder for a run, and filling it so that it looks finished only when it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from photoz.errors import PhotozError
from photoz.files import check_overwrite, remove, uninterrupted, write_json
from photoz.runs.run import CONTENTS, FORMAT_VERSION, RECORD, Run

LOCK = ".lock"
# What an unfinished run has made so far. Its presence also shows that the folder's contents are photoz's to replace.
UNFINISHED = ".unfinished"
STAGE = "stage"


class Draft:
    """A run being written. Its files go in `stage`; whatever helps an interrupted job resume goes in `scratch`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / UNFINISHED
        self.stage = self.scratch / STAGE
        remove(self.stage)
        self.stage.mkdir(parents=True)

    def finish(self, record: dict[str, Any]) -> Run:
        """Replace any earlier run with the staged files, and write run.json last."""
        pending = self.scratch / "record.json"  # under its own name, it would make `scratch` look like a run
        write_json({"format_version": FORMAT_VERSION} | record, pending)
        with uninterrupted():
            for name in CONTENTS:
                remove(self.folder / name)
            for path in list(self.stage.iterdir()):
                path.rename(self.folder / path.name)
            pending.rename(self.folder / RECORD)
            remove(self.scratch)
        return Run.open(self.folder)


@contextmanager
def claim(folder: Path, overwrite: bool) -> Iterator[Draft]:
    """Hold `folder` for one run. An earlier run in it stays whole until the new one is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise PhotozError(f"Another run is writing to {folder}. Wait for it, or set another run_dir.") from None
    except NotImplementedError:
        raise PhotozError(
            f"The file system of {folder} has no file locks. Set run_dir to a folder on one that has."
        ) from None
    try:
        _check_free(folder, overwrite)
        yield Draft(folder)
    finally:
        lock.release()


def _check_free(folder: Path, overwrite: bool) -> None:
    if (folder / RECORD).exists():
        check_overwrite(folder, overwrite, "run_dir", "holds a finished run")
    elif not (folder / UNFINISHED).is_dir() and (taken := [name for name in CONTENTS if (folder / name).exists()]):
        raise PhotozError(
            f"{folder} is not a run, but holds {', '.join(taken)}, which a run writes. Set another run_dir."
        )
