"""The schedulers, and what each needs."""

import warnings
from collections.abc import Container

from .config import ENGINES, Config
from .errors import InputError, InputWarning
from .workload import Workload

__all__ = ["SCHEDULERS", "with_launcher"]

_ENGINE = {
    "barrier": None,
    "prelaunch": "maestro",
    "maestro": "maestro",
    "dats": "dats",
    "seer": "seer",
}
SCHEDULERS = tuple(_ENGINE)

_DEVICE_SLOTS = 2048  # as many launches as CUDA keeps pending by default


def obstacle(scheduler: str, config: Config, workload: Workload | None = None) -> str | None:
    """Why a scheduler cannot run on this machine, or cannot run this workload."""
    if scheduler not in SCHEDULERS:
        return f"scheduler '{scheduler}' is not one of {', '.join(SCHEDULERS)}"
    engines = f"engines = '{','.join(config.engines)}'"
    if (engine := _ENGINE[scheduler]) and engine not in config.engines:
        remedy = f"set engines={_adding(engine, config)}"
        return f"scheduler '{scheduler}' needs the engine '{engine}', and {engines}; {remedy}"
    if workload and workload.streams and workload.streams.steps["time"].any():
        if scheduler == "dats":
            return "scheduler 'dats' runs all launches as one graph, so it cannot keep their times"
        if "maestro" not in config.engines:
            return f"launches with times need the engine 'maestro', and {engines}"
    return None


def check_scheduler(scheduler: str, config: Config, workload: Workload | None = None) -> None:
    """Raise any `obstacle` as an `InputError`."""
    if cause := obstacle(scheduler, config, workload):
        raise InputError(cause)


def with_seer(config: Config, schedulers: Container[str]) -> Config:
    """The machine, given SEER, with a warning, if that is among `schedulers` and it lacks it."""
    if "seer" not in schedulers or "seer" in config.engines:
        return config
    engines = _adding("seer", config)
    notice = f"scheduler 'seer' needs an engine that the machine lacks; using engines={engines}"
    warnings.warn(notice, InputWarning, stacklevel=2)
    return config.updated({"engines": engines})


def _adding(engine: str, config: Config) -> str:
    wanted = {*config.engines, engine, *["maestro"] * (engine == "seer")}
    return ",".join(name for name in ENGINES if name in wanted)


def with_launcher(config: Config, workload: Workload) -> Config:
    """The machine, given a launcher, with a warning, if the workload needs one and it has none."""
    if workload.nested is None or config.device_slots:
        return config
    notice = (
        f"{workload.name} launches from the device, and device_slots is 0, which generates no "
        f"launcher; using device_slots={_DEVICE_SLOTS}"
    )
    warnings.warn(notice, InputWarning, stacklevel=2)
    return config.updated({"device_slots": _DEVICE_SLOTS})
