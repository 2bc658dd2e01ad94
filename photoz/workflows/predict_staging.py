"""OUTPUT.partial, where a prediction's finished parts wait until all of them are there.

part-FILE-NUMBER.SUFFIX   finished parts, in the order of the input's rows
_job.json                 what is being predicted, so that only the same job resumes
_state/                   a record of each part and task, the tasks' locks, and files still being written
"""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from photoz.errors import PhotozError
from photoz.files import check_overwrite, remove, uninterrupted, write_json

JOB, STATE = "_job.json", "_state"
LOCK_SECONDS = 2  # the workers of a job that was just killed hold its lock a moment longer
_OURS = re.compile(rf"part-\d+-\d+\.[\w.]+|{JOB}|{STATE}")


@dataclass(frozen=True)
class Staging:
    """One task's share of the folder. `suffix` is that of the parts, and `joined` says that the output is one file."""

    output: Path
    suffix: str
    joined: bool
    task: int = 0
    tasks: int = 1

    @property
    def folder(self) -> Path:
        return self.output.with_name(f"{self.output.name}.partial")

    @property
    def scratch(self) -> Path:
        """For this task's unfinished files."""
        return self.folder / STATE / f"task-{self.task}"

    def part(self, file: int, number: int) -> Path:
        return self.folder / f"part-{file:06}-{number:06}{self.suffix}"

    def parts(self) -> list[Path]:
        return list(self.folder.glob("part-*"))

    def keep(self, draft: Path, counts: Counter[str]) -> None:
        """Make a file in `scratch` a finished part."""
        write_json({"bytes": draft.stat().st_size, "counts": counts}, self.folder / STATE / f"{draft.name}.json")
        draft.replace(self.folder / draft.name)

    def kept(self, part: Path) -> Counter[str] | None:
        """The counts of a finished part. None if it is absent, or was cut short when a machine went down."""
        record = _read(self.folder / STATE / f"{part.name}.json")
        return Counter(record["counts"]) if part.is_file() and part.stat().st_size == record.get("bytes") else None

    @contextmanager
    def claim(self, job: dict[str, Any], chunk_rows: int, overwrite: bool) -> Iterator[int | None]:
        """Start or resume `job`. Yields the rows in a part, which its first run chose; None if it has finished."""
        job = json.loads(json.dumps(job))
        lock = FileLock(self.scratch.with_suffix(".lock"))
        with self._gate():
            finished = self._has_finished(job, overwrite)
            if not finished:
                self._check_output(overwrite)
                chunk_rows = self._begin(job, chunk_rows, overwrite)
                self._acquire(lock)
        try:
            if not finished:
                remove(self.scratch)
                self.scratch.mkdir()
            yield None if finished else chunk_rows
        finally:
            with self._gate():
                lock.release()
                if self.tasks == 1 and not finished and not self.parts():
                    remove(self.folder)

    def publish(self, counts: Counter[str]) -> bool:
        """End this task. Returns whether it was the last, which gives the output its name."""
        with self._gate():
            if self.joined:
                draft = self.scratch / self.output.name
                job = _read(self.folder / JOB)["job"]
                write_json({"output": stamp(draft), "job": job}, self.folder / STATE / "joined.json")
                draft.replace(self.output)
                for part in self.parts():  # first, so that a job killed here still knows that it has finished
                    part.unlink()
                return True
            write_json(counts, self.scratch.with_suffix(".json"))
            records = list((self.folder / STATE).glob("task-*.json"))
            if len(records) < self.tasks:
                return False
            total: Counter[str] = sum((Counter(_read(record)) for record in records), Counter())
            write_json(_read(self.folder / JOB) | {"counts": total}, self.folder / JOB)
            self._check_output(overwrite=True)
            with uninterrupted():
                remove(self.output)
                self.folder.rename(self.output)
            shutil.rmtree(self.output / STATE, ignore_errors=True)  # NFS keeps the locks that are still open
            return True

    @contextmanager
    def _gate(self) -> Iterator[None]:
        """Held while a task starts or ends. filelock starts again if the file that it waited for was deleted."""
        path = self.output.with_name(f".{self.output.name}.lock")
        try:
            held = FileLock(path).acquire()
        except NotImplementedError:
            raise PhotozError(f"The file system of {self.output} has no file locks. Write to one that has.") from None
        with held:
            try:
                yield
            finally:
                path.unlink()

    def _acquire(self, lock: BaseFileLock) -> None:
        try:
            lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise PhotozError(f"Another job is writing {self.output}. Wait for it, or set another output.") from None

    def _has_finished(self, job: dict[str, Any], overwrite: bool) -> bool:
        if self.joined:
            joined = _read(self.folder / STATE / "joined.json")
            if self.output.is_file() and joined == {"output": stamp(self.output), "job": job}:
                remove(self.folder)
                return True
            return False
        record = _read(self.output / JOB)
        whole = record.get("job") == job and record.get("counts", {}).get("parts") == len([*self.output.glob("part-*")])
        # Every task of an array has the same `overwrite`, and a late one must not undo the others' work.
        return whole and (self.tasks > 1 or not overwrite)

    def _check_output(self, overwrite: bool) -> None:
        if not self.output.exists() or (not self.joined and not any(self.output.iterdir())):
            return
        if not self.joined and not ((self.output / JOB).is_file() and _only_ours(self.output)):
            raise PhotozError(f"{self.output} holds files that are not predictions. Set output to a new folder.")
        check_overwrite(self.output, overwrite)

    def _begin(self, job: dict[str, Any], chunk_rows: int, overwrite: bool) -> int:
        record = _read(self.folder / JOB)
        if record.get("job") == job:
            return record["chunk_rows"]
        if self.folder.exists():
            if not (self.folder.is_dir() and _only_ours(self.folder)):
                raise PhotozError(f"{self.folder} is in the way, and not photoz's. Move it, or set another output.")
            for path in (self.folder / STATE).glob("*.lock"):
                self._acquire(other := FileLock(path))
                other.release()
            if self.parts() and not overwrite:
                changed = " and ".join(key for key in job if record.get("job", {}).get(key) != job[key])
                raise PhotozError(
                    f"{self.folder} holds the unfinished work of a job with another {changed}. Repeat that job "
                    f"({JOB} there describes it), set another output, or add overwrite=true to start again."
                )
            remove(self.folder)
        (self.folder / STATE).mkdir(parents=True)
        write_json({"job": job, "chunk_rows": chunk_rows}, self.folder / JOB)
        return chunk_rows


def stamp(path: Path) -> list[int]:
    """What tells one version of a file from another without reading it."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _only_ours(folder: Path) -> bool:
    return all(_OURS.fullmatch(path.name) or path.name.endswith(f".{JOB}") for path in folder.iterdir())


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
