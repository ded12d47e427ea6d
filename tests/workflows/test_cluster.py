"""A real scheduler and two worker processes, on loopback, with no display."""

import os
import pickle
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from napari_ovarian import OvarianError, classify, train
from napari_ovarian.workflows.batches import cluster as clusters
from napari_ovarian.workflows.count_cells import count_cells
from tests.nodules import RECIPE

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client

    folder = tmp_path_factory.mktemp("cluster")
    contact = "--scheduler-file", str(folder / "scheduler.json")
    headless = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
    with ExitStack() as cleanup:

        def start(role, *options):
            command = sys.executable, "-m", f"distributed.cli.dask_{role}", *options
            process = subprocess.Popen([*command, *LOOPBACK, *contact], cwd=folder, env=headless)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = Client(scheduler_file=contact[1], timeout=60, set_as_default=False)
        cleanup.enter_context(client)
        client.wait_for_workers(2, timeout=60)
        yield SimpleNamespace(
            address=client.scheduler.address, client=client, scheduler=scheduler, workers=workers
        )


def test_cell_counts_equal_the_local_ones(cluster, data, tmp_path):
    fields = [data / "breast-cells" / name for name in ("000.jpg", "008.jpg")]
    results = count_cells(fields, mpp=0.5, out=tmp_path, scheduler=cluster.address)
    assert [r.figures for r in results] == [count_cells(f, mpp=0.5).figures for f in fields]
    assert all(Path(result.cells_csv).is_file() for result in results)


def test_results_and_models_equal_the_local_ones_though_a_worker_is_killed(
    cluster, phantoms, nodules, little, tmp_path
):
    cohort, recipe = little
    model = train(cohort, recipe=recipe, tumour_model="none", scheduler=cluster.address)
    assert model.checksum == train(cohort, recipe=recipe, tumour_model="none").checksum
    settings = {"recipe": RECIPE, "tumour_model": nodules.finder, "scheduler": cluster.address}
    assert train(nodules.cohort, **settings).checksum == nodules.model.checksum

    def kill(stage, done, total):
        if done == 1:
            cluster.workers[0].kill()

    paths = [*sorted(phantoms.cohort.parent.glob("1*.tif")), tmp_path / "missing.tif"]
    far, near = (
        classify(paths, phantoms.model, out=tmp_path / name, heatmaps=(), **settings)
        for name, settings in [
            ("far", {"scheduler": cluster.address, "progress": kill}),
            ("near", {}),
        ]
    )
    assert cluster.workers[0].wait(10) != 0
    assert [result.status for result in far] == [*(r.status for r in near[:-1]), "failed"]
    for ours, theirs in zip(near[:-1], far, strict=False):
        assert replace(theirs, patches_csv=None) == replace(ours, patches_csv=None)
        assert Path(theirs.patches_csv).read_bytes() == Path(ours.patches_csv).read_bytes()
    loaded = cluster.client.run(lambda: list(__import__("sys").modules), on_error="ignore")
    assert loaded and not any({"qtpy", "napari"} & set(names) for names in loaded.values())

    cluster.client.close()
    with pytest.raises(OvarianError, match="stopped answering; restart it"):
        classify(paths, scheduler=cluster.address, progress=lambda *_: cluster.scheduler.kill())


def test_a_task_that_kills_its_workers_gets_a_stand_in_and_a_bystander_is_tried_again():
    from distributed import KilledWorker

    tries = []

    def submit(function, *arguments, pure):
        def result():
            tries.append(item := pickle.loads(arguments[-1]))
            if item == "culprit" or tries == ["bystander"]:
                raise KilledWorker("task", None, 3)
            return pickle.dumps(item)

        return SimpleNamespace(result=result)

    client = SimpleNamespace(submit=submit, nthreads=dict, scheduler=SimpleNamespace(address=""))
    answers = clusters._mapped(client, str.upper, str, ["bystander", "culprit", "sound"])
    assert list(answers) == ["bystander", "CULPRIT", "sound"]


def test_an_address_without_a_scheduler_gets_a_sentence(phantoms, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours, pytest.raises(OvarianError, match="No dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        classify(phantoms.slides["CC"], scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_without_a_scheduler_no_socket_is_opened(phantoms, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    (result,) = classify([phantoms.slides["CC"]], phantoms.model, out=tmp_path)
    assert result.diagnosis == "CC"
