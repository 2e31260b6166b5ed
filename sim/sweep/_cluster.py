"""A Dask cluster: this machine's processes, or the user's."""

import logging
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import dask.config
from distributed import Client, Nanny, Scheduler, SpecCluster, Worker

from ...spec.errors import InputError, ToolError
from ._analysis import explain
from ._isolation import Outcome, Runner
from ._keys import code_digest

_CONNECT_SECONDS = 10
_HOST = "127.0.0.1"
# Dask's watching of itself, which nobody sees here, would take a twentieth of a core.
_LOCAL = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_threads = threading.local()


def work(
    code: str, analysis: str, timeout: float | None, job: Callable[..., Any], *inputs: Outcome
) -> Outcome:
    """The one kind of task. `inputs` are the outcomes of others, whose values `job` takes.

    `code` is the digest of Gridloom, and `analysis` that of any other code that `job` runs.
    """
    if code != code_digest():
        return Outcome(error="its worker has another version of Gridloom than the client")
    if failed := [one for one in inputs if one.error]:
        return failed[0]
    if not hasattr(_threads, "runner"):
        _threads.runner, _threads.analysis = Runner(), ""
    if analysis and _threads.analysis not in ("", analysis):
        # The runner has outlived a sweep, and would keep the modules that it imported then.
        _threads.runner.close()
        _threads.runner = Runner()
    _threads.analysis = analysis or _threads.analysis
    outcome: Outcome = _threads.runner.call(partial(job, *(one.value for one in inputs)), timeout)
    return replace(outcome, warnings=[text for one in (*inputs, outcome) for text in one.warnings])


class _WithoutHttp:
    """Dask serves HTTP even without a dashboard, and has no setting against it."""

    http_server: Any

    def start_http_server(self, routes: Any, *_: Any, **__: Any) -> None:
        super().start_http_server([], f"{_HOST}:0")  # type: ignore[misc]
        self.http_server.stop()


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        # Ctrl-C reaches the whole process group. The client then closes the cluster.
        signal.signal(signal.SIGINT, lambda *_: None)
        super().__init__(*arguments, **options)


@contextmanager
def connected(address: str | None, workers: int) -> Iterator[Client]:
    """A client of the cluster at `address`, or else of so many local processes."""
    with ExitStack() as stack:
        # What matters of Dask's log and warnings is reported with the point that it concerns.
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"distributed\.")
        if address is None:
            stack.enter_context(dask.config.set(_LOCAL))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gridloom-"))
            cluster = stack.enter_context(_local_cluster(workers, folder))
            yield stack.enter_context(Client(cluster, set_as_default=False))
            return
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            cause = "no Dask scheduler answers" if isinstance(error, OSError) else error
            raise InputError(f"cannot use the cluster at '{address}': {cause}") from None
        stack.enter_context(client)
        _check_installation(client)
        yield client


def _local_cluster(workers: int, folder: str) -> SpecCluster:
    scheduler = {"host": _HOST, "port": 0, "dashboard": False, "allowed_failures": 1}
    worker = {"host": _HOST, "nthreads": 1, "memory_limit": 0, "local_directory": folder}
    worker |= {"worker_class": _Worker, "silence_logs": logging.CRITICAL}
    try:
        return SpecCluster(
            scheduler={"cls": _Scheduler, "options": scheduler},
            workers={number: {"cls": Nanny, "options": worker} for number in range(workers)},
            silence_logs=logging.CRITICAL,
        )
    except (RuntimeError, OSError) as error:
        raise ToolError(
            f"cannot start the local workers: {error}. A script must call `sweep` under "
            '`if __name__ == "__main__":`'
        ) from error


def _check_installation(client: Client) -> None:
    try:
        codes = {"scheduler": client.run_on_scheduler(code_digest)}
        codes |= {f"worker {name}": code for name, code in client.run(code_digest).items()}
    except Exception as error:
        cause = explain(error).partition(" (at ")[0]
        raise ToolError(f"the cluster's scheduler and workers need Gridloom too: {cause}") from None
    if others := [name for name, code in codes.items() if code != code_digest()]:
        raise ToolError(f"the {others[0]} has another version of Gridloom than this machine")
