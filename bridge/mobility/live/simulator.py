"""Starting, reaching and stopping SUMO, and saying in its own words why it failed."""

import contextlib
import io
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bridge import sumo_install
from bridge.interrupts import SHIELDED
from bridge.mobility.live.clients import SumoApi
from clustering.errors import InputError, RunError

_POLL_S = 0.01
_CONNECT_WAIT_S = 5.0
_EXIT_WAIT_S = 5.0
_PORT_TRIES = 3


class Launch(NamedTuple):
    """How to start SUMO."""

    arguments: Sequence[str]
    backend: str | None
    gui: bool
    logs: Sequence[Path]
    """What it prints goes to the first; the others are where it notes errors."""


class Simulator:
    """A SUMO that answers. `errors` are the exception classes of its interface."""

    def __init__(
        self,
        api: SumoApi,
        interface: ModuleType,
        logs: Sequence[Path] = (),
        process: subprocess.Popen[bytes] | None = None,
    ) -> None:
        self.api, self.interface = api, interface.__name__
        self.errors = (interface.TraCIException, interface.FatalTraCIError, ConnectionError)
        self._logs, self._process = logs, process

    def reason(self, error: BaseException) -> str:
        """Why SUMO failed, given what its interface raised."""
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)  # Its log is whole only once it has gone.
        logged = _logged_errors(self._logs)
        if self._process and not logged and self._process.returncode is not None:
            status = self._process.returncode
            return crashed(status) if status else "Its window was closed."
        said = " ".join(str(error).split())
        vars(error).clear()  # libsumo's holds a C++ object, and Dask pickles an error with its context.
        return logged if logged and (self._process or said in logged or said == "Process Error") else said

    def close(self, orderly: bool = True) -> None:
        """`orderly` is false if a message may be under way, which SUMO would mistake the goodbye for."""
        with contextlib.suppress(*self.errors):
            if self.interface == "libsumo":
                with _output_to(self._logs[0]):
                    self.api.close()
            elif orderly:
                self.api.close(wait=False)
        if getattr(self.api, "_socket", None):
            self.api._socket.close()
        if self._process:
            _end(self._process, _EXIT_WAIT_S if orderly else 1)


def import_libsumo() -> ModuleType:
    with contextlib.redirect_stdout(io.StringIO()):  # It warns on stdout about pyarrow's version.
        import libsumo
    module: ModuleType = libsumo
    return module


def launch(how: Launch) -> Simulator:
    arguments, backend, gui, logs = how
    if gui:
        if backend == "libsumo":
            raise InputError("sumo-gui runs over traci only. Leave out --backend libsumo.")
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise InputError(
                "sumo-gui needs a display, and DISPLAY is not set. Leave out --gui, or run under xvfb-run."
            )
    elif backend != "traci":
        try:
            libsumo = import_libsumo()
        except ImportError as error:
            if backend == "libsumo":
                reason = sumo_install.explain_failure(str(error))
                raise InputError(f"libsumo cannot be loaded: {reason} Try --backend traci.") from None
        else:
            return _in_process(libsumo, arguments, logs)
    return _as_child("sumo-gui" if gui else "sumo", arguments, logs)


def reach(address: str, order: int | None) -> Simulator:
    """Connect to a SUMO that someone else started."""
    import traci

    host, _, port = address.rpartition(":")
    deadline = time.monotonic() + _CONNECT_WAIT_S
    while True:
        try:
            api = _open_connection(host, int(port))
            break
        except (OSError, OverflowError) as error:
            if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                raise InputError(
                    f"No SUMO answers at {address}: {error}. Start one with --remote-port {port}."
                ) from None
            time.sleep(10 * _POLL_S)
    simulator = Simulator(api, traci)
    try:
        api.getVersion() if order is None else api.setOrder(order)
    except simulator.errors as error:
        simulator.close(orderly=False)
        raise InputError(
            f"SUMO at {address} refused this client: {error} Each of several needs a --client-order."
        ) from None
    return simulator


def _open_connection(host: str, port: int) -> SumoApi:
    from traci.connection import Connection

    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_CONNECT_WAIT_S)  # traci has no time-out of its own.
    try:
        api = Connection(host, port, None, None, False)
    finally:
        socket.setdefaulttimeout(previous)
    api._socket.settimeout(None)
    return api


def _in_process(libsumo: ModuleType, arguments: Sequence[str], logs: Sequence[Path]) -> Simulator:
    if libsumo.simulation.isLoaded():
        raise RunError("libsumo already runs a simulation in this process. Close it, or use backend='traci'.")
    simulator = Simulator(libsumo, libsumo, logs)
    try:
        # At some junctions SUMO's traffic depends on the order of its objects' addresses. A new thread
        # allocates from an arena without this one's holes, so they lie as they do in a process of SUMO's own.
        with _output_to(logs[0]), _sumo_environment(), ThreadPoolExecutor(1) as loader:
            loader.submit(libsumo.start, ["sumo", *arguments]).result()
    except simulator.errors as error:
        simulator.close()
        said = simulator.reason(error)
        raise not_started(_logged_errors(logs) or said) from None
    except BaseException:
        simulator.close()
        raise
    return simulator


def _as_child(program: str, arguments: Sequence[str], logs: Sequence[Path]) -> Simulator:
    import traci

    for _ in range(_PORT_TRIES):  # Another process may take the port between our probe and SUMO's bind.
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        with logs[0].open("wb") as log:
            process = subprocess.Popen(
                [sumo_install.binary(program), *arguments, "--remote-port", str(port)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=sumo_install.environment(),
                **SHIELDED,  # So that SUMO's outputs end whole.
            )
        try:
            if api := _await_listener(process, port):
                return Simulator(api, traci, logs, process)
        except BaseException:
            _end(process, 0)
            raise
        if "Unable to create listening socket" not in _logged_errors(logs):
            break
    printed = sumo_install.explain_failure(logs[0].read_text("utf-8", "replace"))
    if "display" in printed.lower():
        raise InputError(f"sumo-gui cannot open its window: {printed} Check DISPLAY, or leave out --gui.")
    raise not_started(_logged_errors(logs) or printed or f"it ended with status {process.returncode}.")


def _await_listener(process: subprocess.Popen[bytes], port: int) -> SumoApi:
    while process.poll() is None:
        try:
            return _open_connection("127.0.0.1", port)
        except OSError:
            time.sleep(_POLL_S)
    return None


def crashed(status: int) -> str:
    return f"It crashed or was killed (status {status})."


def not_started(reason: str) -> InputError:
    return InputError(f"SUMO could not start: {reason}\nCorrect that file or option, and run again.")


def _logged_errors(logs: Sequence[Path]) -> str:
    text = "\n".join(log.read_text("utf-8", "replace") for log in logs if log.is_file())
    return sumo_install.explain_failure(text) if "Error: " in text else ""


def _end(process: subprocess.Popen[bytes], patience_s: float) -> None:
    """SUMO may ignore a request to end while it waits for a client, so killing comes last."""
    for wait_s, insist in ((patience_s, process.terminate), (1, process.kill)):
        try:
            process.wait(wait_s)
        except subprocess.TimeoutExpired:
            insist()
    process.wait()


@contextlib.contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """Catch what libsumo's C++ prints, which bypasses `sys.stdout` and `sys.stderr`."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("ab") as file:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
            yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


@contextlib.contextmanager
def _sumo_environment() -> Iterator[None]:
    """libsumo reads its schemas from `SUMO_HOME`, which may be stale."""
    before = dict(os.environ)
    with contextlib.suppress(InputError):  # libsumo can run without SUMO's programs.
        os.environ.update(sumo_install.environment())
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
