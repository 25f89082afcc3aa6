import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from cds_service.cohort import running, spill, workers
from cds_service.cohort.workers import CohortError, start_workers


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(generated, tmp_path, number):
    source, out = tmp_path / "source", tmp_path / "out"
    source.mkdir()
    for copy in range(300):
        (source / f"{copy}.ndjson").symlink_to(generated / "Observation.ndjson")
    command = [Path(sys.executable).with_name("riskcards"), "cohort", source, "--out", out]
    with subprocess.Popen(
        [*command, "--workers", "2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(out.glob(f"{spill.PREFIX}*/*"))) < 4:
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, list(out.iterdir())) == (128 + number, [])


def test_what_a_killed_run_left_is_removed_by_the_next(cohort, generated, tmp_path):
    (left := tmp_path / "out" / f"{spill.PREFIX}earlier").mkdir(parents=True)
    (left / "spilled").touch()
    assert not list(cohort(generated).out.glob(".*"))


def test_a_killed_process_is_a_plain_error():
    with pytest.raises(CohortError, match="was killed"), start_workers(2) as pool:
        list(pool.map(os._exit, [1], 1))


def test_a_cluster_that_loses_one_of_two_workers(cohort, generated, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = cohort(generated, out=tmp_path / "alone").results
    killed = []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path / "dask"),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        processes = client.run(os.getpid)

        def kill_a_busy_worker(stage, done, total):
            busy = [name for name, tasks in client.processing().items() if tasks]
            if done and busy and not killed:
                os.kill(processes[busy[0]], signal.SIGKILL)
                killed.append(stage)

        monkeypatch.setattr(
            running, "shown_progress", contextmanager(lambda: (yield kill_a_busy_worker))
        )
        run = cohort(generated, "--scheduler", cluster.scheduler_address)
    assert killed
    assert (run.status, run.results) == (0, expected)
    assert not list(run.out.glob(".*"))


@pytest.mark.parametrize(("lost", "said"), [("workers", "no workers"), ("all", "lost touch")])
def test_a_cluster_with_nothing_left_gives_up(tmp_path, monkeypatch, lost, said):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "SCHEDULER_SECONDS", 2)
    with (
        distributed.LocalCluster(
            n_workers=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path),
        ) as cluster,
        pytest.raises(CohortError, match=said),
        start_workers(scheduler=cluster.scheduler_address) as pool,
    ):
        assert list(pool.map(abs, [-1], 1)) == [1]
        cluster.scale(0)
        while cluster.workers:
            time.sleep(0.02)
        if lost == "all":
            threading.Timer(0.3, cluster.close).start()
        list(pool.map(abs, [-2], 1))


@pytest.mark.parametrize("address", ["nothing://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_scheduler_address(cohort, generated, address):
    pytest.importorskip("distributed")
    run = cohort(generated, "--scheduler", address)
    assert (run.status, "could not reach the scheduler" in run.stderr) == (1, True)
