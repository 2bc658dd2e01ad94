"""Jobs that are killed, that collide, or that run out of room."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import photoz
from photoz.formats import write_table
from photoz.workflows.predict import Job
from photoz.workflows.predict import predict as run_job
from photoz.workflows.predict_parts import BLOCK_ROWS

PARTS = 48


@pytest.fixture(scope="module")
def large(resample, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    write_table(resample(PARTS * BLOCK_ROWS - 5), path)
    return path


@pytest.fixture(scope="module")
def expected(models, large):
    return pq.read_table(run_job(Job(str(models("pdfnet")), str(large), f"{large.parent}/unbroken.parquet")).output)


@pytest.fixture
def start(models, large, pytestconfig):
    """Start the command, and return once that many of its parts are finished."""
    jobs = []

    def run(output, parts, *overrides):
        command = [sys.executable, "-m", "photoz", "predict", f"run={models('pdfnet')}", f"input={large}"]
        command += [f"output={output}", "chunk_rows=1", *overrides]
        jobs.append(job := subprocess.Popen(command, cwd=pytestconfig.rootpath, stderr=subprocess.PIPE, text=True))
        while len(finished(output)) < parts and job.poll() is None:
            time.sleep(0.001)
        return job

    yield run
    for job in jobs:
        job.kill()
        job.communicate(timeout=60)  # the pipe closes only when the workers have gone too


def finished(output):
    try:
        return {path.name: path.stat().st_mtime_ns for path in output.parent.glob(f"{output.name}.partial/part-*")}
    except FileNotFoundError:
        return {}


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_kills_at_random_moments_change_nothing(start, predict, large, expected, tmp_path, name):
    output, rng, kept = tmp_path / name, np.random.default_rng(len(name)), {}
    for workers in (1, 2, 1, 2):
        job = start(output, len(kept) + 1, f"workers={workers}")
        time.sleep(rng.uniform(0, 0.015))
        job.kill()
        job.communicate(timeout=60)
        assert job.returncode == -signal.SIGKILL and not output.exists()
        assert kept.items() <= finished(output).items()  # none was made again
        kept = finished(output)
    # Neither the size of a part nor the number of workers need be repeated.
    done = predict(large, output, "workers=2")
    assert f"({len(kept) * BLOCK_ROWS:,} from an earlier run)" in done.out
    assert f"flag_missing_band: {expected['flag_missing_band'].to_numpy().sum():,} " in done.out
    assert pq.read_table(output).equals(expected)
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_a_crash_at_every_rename_or_deletion(models, resample, tmp_path, name):
    """The steps that publish the output are too brief for a random kill to find."""
    for shard in (1, 2):
        write_table(resample(10, shard), tmp_path / "in" / f"{shard}.parquet")
    arguments = str(models("pdfnet")), str(tmp_path / "in")
    expected = pq.read_table(run_job(Job(*arguments, str(tmp_path / "unbroken.parquet"))).output)
    for step in range(200):
        output = tmp_path / str(step) / name
        if not (child := os.fork()):
            left = iter(range(step))
            sys.addaudithook(
                lambda event, _, left=left: (
                    event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
                    and next(left, None) is None
                    and os._exit(9)
                )
            )
            try:
                run_job(Job(*arguments, str(output), workers=1))
                os._exit(0)
            finally:
                os._exit(1)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) == 0:
            break
        assert code == 9
        if appeared := output.exists():
            assert pq.read_table(output).equals(expected)
        try:
            run_job(Job(*arguments, str(output), workers=1))
        except photoz.PhotozError as error:
            assert appeared and "already exists" in str(error) and not finished(output)
        assert pq.read_table(output).equals(expected)
    assert 15 < step < 199


def test_a_running_job_is_left_alone_and_only_the_same_job_resumes(start, predict, large, survey, expected, tmp_path):
    output = tmp_path / "out.parquet"
    job = start(output, 2, "workers=1")
    job.send_signal(signal.SIGSTOP)
    predict(large, output).fails_with("Another job is writing")
    predict(survey, output, "overwrite=true").fails_with("Another job is writing")
    job.terminate()
    job.send_signal(signal.SIGCONT)
    assert "Interrupted" in job.communicate(timeout=60)[1] and job.returncode == 130

    kept = finished(output)
    predict(large, output, model="lgbm").fails_with("another model.")
    predict(survey, output).fails_with("another input.")
    predict(large, output, "carry=[ra]").fails_with("another choice of columns.")
    predict(large, output, "catalog.not_observed=[99]").fails_with("another catalog.")
    times = large.stat().st_atime_ns, large.stat().st_mtime_ns
    large.touch()
    predict(large, output).fails_with("another input.")
    os.utime(large, ns=times)
    assert finished(output) == kept

    os.truncate(tmp_path / "out.parquet.partial" / min(kept), 100)  # as a power cut can leave it
    assert f"({(len(kept) - 1) * BLOCK_ROWS:,} from an earlier run)" in predict(large, output).out
    assert pq.read_table(output).equals(expected)


@pytest.mark.parametrize(("suffix", "megabytes"), [("parquet", 3), ("fits", 3), ("csv", 5), ("hdf5", 3)])
def test_running_out_of_room_keeps_the_finished_parts(python, predict, models, survey, tmp_path, suffix, megabytes):
    """A limit on the size of files fails a write in the same place as a full disk, and needs no privileges."""
    output = tmp_path / f"out.{suffix}"
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({megabytes << 20},) * 2)"
    script = f"{limit}; from photoz.cli import main; main()"
    arguments = [f"run={models('pdfnet')}", f"input={survey}", f"output={output}", "chunk_rows=1", "workers=2"]
    failed = python("-c", script, "predict", *arguments, PYTHONDONTWRITEBYTECODE="1")
    failed.fails_with("cannot be written: File too large", "finished parts are kept", "resume")
    assert failed.code == 1 and not output.exists()

    usable = pa.concat_tables(table for table, _ in photoz.read_predictions(f"{output}.partial"))
    whole = photoz.load(models("pdfnet")).predict(survey).set_index("id")
    assert len(usable) >= BLOCK_ROWS
    np.testing.assert_array_equal(usable["z_phot"], whole["z_phot"][usable["id"].to_numpy()])
    if suffix == "parquet":
        assert "from an earlier run" in predict(survey, output).out
        np.testing.assert_array_equal(pq.read_table(output)["z_phot"], whole["z_phot"])
