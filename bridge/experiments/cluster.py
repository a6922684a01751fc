"""Workers on a Dask cluster. They share no disk with us, so each job travels with its files."""

import contextlib
import dataclasses
import functools
import io
import queue
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bridge.experiments.job import Job, differing_software, software
from bridge.experiments.packing import stored
from bridge.experiments.pool import Pool
from bridge.experiments.worker import Worker
from bridge.named_files import USED_BY
from clustering.errors import InputError, RunError

_CONNECT_WAIT_S = 10
_WORKER_WAIT_S = 60
_LEAST_IN_FLIGHT = 16
_MAY_DIFFER = ("python", "platform")
_IDLE: "queue.SimpleQueue[Worker]" = queue.SimpleQueue()
"""On a Dask worker: its processes that wait for a next cell."""


class Cluster:
    """Any thread may call `run`. The local `pool` builds and packs the scenarios."""

    def __init__(self, address: str, pool: Pool, jobs: Iterable[Job]) -> None:
        for name in {name for job in jobs for name in job.inputs if f".py{USED_BY}" in name}:
            raise InputError(
                f"A cluster is sent single-file plug-ins only, so not {name}. "
                "Move that code into the plug-in, or use --jobs."
            )
        self._pool = pool
        self._software = {name: value for name, value in software().items() if name not in _MAY_DIFFER}
        with contextlib.ExitStack() as stack:
            self._client = stack.enter_context(_connect(address))
            try:
                self._client.wait_for_workers(1, timeout=_WORKER_WAIT_S)
            except TimeoutError:
                raise InputError(f"{address} has no workers. Start some: dask worker {address}") from None
            self._store = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            # More than there are workers, so that none waits for us and those that join later get work.
            self.size = max(2 * sum(self._client.nthreads().values()), _LEAST_IN_FLIGHT)
            self.close = stack.pop_all().close

    def run(self, job: Job, out: Path) -> None:
        packed = self._pool.pack(job, self._store)
        assert packed.packed
        files = [stored(self._store, name, digest) for name, digest in packed.packed["files"].items()]
        arguments = dataclasses.asdict(packed), _zipped(self._store, files), self._software
        try:
            error, folder = self._client.submit(run_remotely, *arguments, pure=False).result()
        except Exception as failure:  # Dask has no common class for a lost worker or scheduler.
            raise RunError(f"The cluster could not run it: {type(failure).__name__}: {failure}") from None
        _unzip(folder, out)
        if error:
            raise RunError(error)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install this package again with its extra [dask]."
        ) from None
    try:
        return distributed.Client(address, timeout=_CONNECT_WAIT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Give its address, as tcp://HOST:8786."
        ) from None


def run_remotely(job: dict[str, Any], files: bytes, wanted: Mapping[str, str]) -> tuple[str | None, bytes]:
    """On a Dask worker: why the job failed, if it did, and its run folder, zipped.

    It runs in a child process, so the Dask worker may have many threads, and outlives a crash of SUMO.
    """
    with tempfile.TemporaryDirectory() as scratch:
        store, out, error = Path(scratch, "store"), Path(scratch, "run"), None
        if differences := differing_software(wanted, _software_at_start()):
            return f"The worker has {'; '.join(differences)}. Install the same there.", _zipped(out, [])
        _unzip(files, store)
        try:
            worker = _IDLE.get_nowait()
        except queue.Empty:
            worker = Worker()
        try:
            worker.do("run", job=job | {"folder": str(store)}, out=str(out))
        except (InputError, RunError) as failure:
            error = str(failure)
        finally:
            _IDLE.put(worker)
        return error, _zipped(out, out.rglob("*"))


_software_at_start = functools.cache(software)


def _zipped(folder: Path, files: Iterable[Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in set(files):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def _unzip(data: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.extractall(folder)
