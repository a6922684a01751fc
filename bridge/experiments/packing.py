"""Making a job self-contained, for a bundle or a cluster. A store holds each file once, as HASH/NAME."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bridge.experiments.inputs import sumo_scenario
from bridge.experiments.job import Job
from bridge.mobility.sources import is_trace
from bridge.named_files import companions, installed_engines, with_files_renamed
from bridge.scenarios import staging
from bridge.scenarios.cache import file_hash
from bridge.settings.scenario import BUILD_SETTINGS
from clustering.errors import InputError


def refuse_unpackable(settings: Mapping[str, Any]) -> None:
    for name in installed_engines(settings):
        raise InputError(
            f"The engine {name!r} is part of an installed package, which cannot be sent along. "
            "Give it as file.py:Class."
        )


def pack(job: Job, store: Path, reads: Iterable[str]) -> Job:
    """Copy all that `job` reads into `store`. Paths start at the current folder.

    `reads` are the files that its plug-ins opened, by a path from either their own folder or this one.
    """
    refuse_unpackable(job.settings)
    files: dict[str, str] = {}
    folders: dict[Path, str] = {}

    def keep(path: Path, name: str) -> str:
        files[name] = file_hash(path)
        target = stored(store, name, files[name])
        if not target.is_file() or file_hash(target) != files[name]:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="unfinished-", dir=store) as draft:
                shutil.copyfile(path, Path(draft, "file")).replace(target)
        return name

    def keep_named(name: str) -> str:
        path = Path(name).expanduser().resolve()
        folder = folders.setdefault(path.parent, f"files{len(folders)}")
        for other in companions(path):
            if not other.is_relative_to(path.parent):
                raise InputError(
                    f"{name} uses {other}, which cannot be sent along. Put it in the same folder."
                )
            keep(other, f"{folder}/{other.relative_to(path.parent).as_posix()}")
        return keep(path, f"{folder}/{Path(name).name}")

    settings = with_files_renamed(job.settings, keep_named)
    for path, name in _placed(reads, [*folders.items(), (Path.cwd(), ".")]):
        keep(path, name)
    if scenario := sumo_scenario(job.settings):
        with tempfile.TemporaryDirectory(prefix="vanet-bridge-") as exported:
            staging.export(scenario, Path(exported))
            for path in sorted(Path(exported).iterdir()):
                keep(path, f"scenario/{path.name}")
        settings = {name: value for name, value in settings.items() if name not in BUILD_SETTINGS}
        settings["scenario"] = f"scenario/{staging.CONFIG_NAME}"
        if scenario.generated:
            settings |= {"warmup": scenario.warmup_s, "duration": scenario.duration_s}
    elif is_trace(settings["scenario"]):
        settings["scenario"] = keep_named(job.settings["scenario"])
    return dataclasses.replace(job, folder=str(store), packed={"settings": settings, "files": files})


def _placed(reads: Iterable[str], roots: list[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Each file with its name under each root that holds it. A root is a folder and its own new name."""
    return [
        (path, Path(prefix, path.relative_to(root)).as_posix())
        for path in (Path(name).resolve() for name in reads)
        for root, prefix in roots
        if path.is_relative_to(root)
    ]


def stored(store: Path, name: str, digest: str) -> Path:
    """Where `store` holds a packed job's file."""
    if re.search(r"[\\:]", name) or {"", ".."} & set(name.split("/")) or not digest.isalnum():
        raise InputError(
            f"A bundle cannot hold the file {name!r}. Use no backslash, colon or '..' in its name."
        )
    return store / digest[:12] / Path(name).name


def keep_only(jobs: Iterable[Job], store: Path) -> None:
    """Drop the files of earlier jobs, such as a plug-in's drafts, which are not for others to see."""
    files = [item for job in jobs for item in (job.packed or {}).get("files", {}).items()]
    wanted = {stored(store, name, digest).parent for name, digest in files}
    for folder in set(store.iterdir()) - wanted:
        if re.fullmatch(r"[0-9a-f]{12}|unfinished-\w+", folder.name):
            shutil.rmtree(folder)


def verify(job: Job) -> None:
    """Fail unless a packed job's files are all as they were stored."""
    for name, digest in (job.packed or {}).get("files", {}).items():
        path = stored(Path(job.folder), name, digest)
        if not path.is_file() or file_hash(path) != digest:
            fault = "was changed" if path.is_file() else "is missing"
            raise InputError(
                f"The bundle's {path} {fault}. Get the bundle again, with no line ends converted."
            )


def unpack(job: Job, folder: Path) -> None:
    """Lay a packed job's files out in `folder`, from which its packed settings run."""
    for name, digest in (job.packed or {}).get("files", {}).items():
        source = stored(Path(job.folder), name, digest)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
