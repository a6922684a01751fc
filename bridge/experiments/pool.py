"""Workers on this machine."""

import dataclasses
import queue
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bridge.experiments.job import Job
from bridge.experiments.worker import Worker


class Pool:
    """Any thread may call its methods, which wait for a free worker."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers = [Worker() for _ in range(size)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def inspect(self, jobs: list[Job], portable: bool = False) -> None:
        """Check the jobs, and fill in their `inputs`. `portable` ones must be fit to pack."""
        found = self._do("inspect", jobs=[dataclasses.asdict(job) for job in jobs], portable=portable)
        for job, hashes in zip(jobs, found, strict=True):
            job.inputs = hashes

    def pack(self, job: Job, store: Path, reads: Iterable[str] = ()) -> Job:
        return Job(**self._do("pack", job=dataclasses.asdict(job), store=str(store), reads=list(reads)))

    def run(self, job: Job, out: Path) -> None:
        self._do("run", job=dataclasses.asdict(job), out=str(out))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _do(self, task: str, **arguments: object) -> Any:
        worker = self._idle.get()
        try:
            return worker.do(task, **arguments)
        finally:
            self._idle.put(worker)
