"""The functions behind `gridloom sweep`."""

import os
import platform
import warnings
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from ...host.native.programs import cores, require_compiler
from ...spec.errors import CheckError, InputError, InputWarning
from ...spec.progress import Progress, silent
from ..out_folder import check_outputs, replacing_outputs, unwritable
from ._analysis import Script, explain
from ._journal import opened_journal
from ._plan import Plan
from ._read import read_study
from ._record import Record
from ._results import Results
from ._sources import Sources
from ._study import Study
from .page import Page

_OUTPUTS = ("sweep.json", "points.csv", "report.html")
_SHOWN_CAVEATS = 3
_STATE = ".gridloom-sweep"


def sweep(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    inputs: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Results:
    """Run every point of a study that `out` does not hold yet, and write the outputs there.

    A point that fails does not raise: it is among the result's `failed`. Local workers import the
    main module again, so a script must call this under `if __name__ == "__main__":`.

    Args:
        study: A TOML file, or the name of a shipped study.
        quick: Apply the study's `quick` tables.
        inputs: The folder for which `{inputs}` stands. Without it, what uses that is left out.
        cluster: The address of a Dask scheduler. By default, processes of this machine do the work.
        jobs: How many local processes work at once; by default, one for each core.

    Raises:
        InputError: The study, `out` or `cluster` cannot be used.
        ToolError: A tool is missing, or the cluster was lost. What was finished is kept.
        CheckError: The study's `report` raised an error. The outputs are written all the same.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    if cluster is not None and not cluster.strip():
        raise InputError("the cluster's address is empty")
    read, out, jobs = read_study(study, quick=quick, inputs=inputs), Path(out), jobs or cores()
    if read.notice:
        warnings.warn(read.notice, InputWarning, stacklevel=2)
    analysis = _analysis(read)
    if cluster is None:
        _require_tools(read)
    check_outputs(out, _OUTPUTS)
    state = out.absolute() / _STATE
    with opened_journal(state, progress) as journal:
        sources = Sources(read.path.absolute().parent, state / "inputs", jobs, progress)
        plan = Plan(read, analysis, sources, journal)
        if left := plan.prepare():
            progress("Starting the workers" if cluster is None else "Connecting", None, None)
            from ._cluster import connected  # Dask is slow to import
            from ._dispatch import Dispatcher

            with connected(cluster, min(jobs, left)) as client:
                plan.execute(Dispatcher(client), progress)
        sources.prune()
        rows, measures = plan.rows()
        labels = dict.fromkeys(name for point in read.points for name in point.labels)
        versions = {name: version(name) for name in ("gridloom", "amaranth", "pyosys")}
        record = Record(
            study=read.name,
            quick=quick,
            versions=versions | {"python": platform.python_version()},
            labels=sorted(labels, key=lambda name: name in ("scheduler", "sm")),
            axes=read.axes,
            workload_axes=read.workload_axes,
            measures=measures,
            rows=rows,
        )
        return replace(_write(read, analysis, record, out, progress), reused=plan.reused)


def redraw(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    inputs: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Results:
    """Write the page and the plots again from the last results in `out`, running no point."""
    record = Record.read_json(Path(out, _OUTPUTS[0]))
    read = read_study(study, quick=record.quick, inputs=inputs)
    if record.study != read.name:
        raise InputError(f"holds the results of '{record.study}', not of '{read.name}'", out)
    return _write(read, _analysis(read), record, Path(out), progress)


def _analysis(study: Study) -> Script | None:
    if study.analysis is None:
        return None
    script = Script.named(study.analysis)
    if not any(hasattr(script.module(), name) for name in ("measure", "report")):
        raise InputError("has neither a function `measure` nor a function `report`", script.name)
    return script


def _require_tools(study: Study) -> None:
    require_compiler()
    if any(point.flow and point.flow.clock == "routed" for point in study.points):
        from ...rtl_gen.synth import find_nextpnr

        find_nextpnr()


def _write(
    study: Study, analysis: Script | None, record: Record, out: Path, progress: Progress
) -> Results:
    from .page._html import render
    from .page._overview import add_overview
    from .page._pareto import add_pareto

    progress("Drawing the page", None, None)
    page, results, failure = Page(), record.results(), ""
    caveats = {row["workload"]: row["caveat"] for row in results if row.get("caveat")}
    for workload, caveat in list(caveats.items())[:_SHOWN_CAVEATS]:
        page.finding(f"{workload}, at the points with a `caveat`. {caveat}")
    report = getattr(analysis.module(), "report", None) if analysis else None
    try:
        if report and results:
            report(results, page)
    except Exception as error:
        failure = f"the study's report failed: {explain(error)}"
    add_pareto(record, page)
    if not report:
        add_overview(record, page)
    html = render(study, record, page, failure)

    plots = {f"plots/{name}.svg": svg for name, svg in page.plots.items()}
    with replacing_outputs(out, [*_OUTPUTS, *plots], progress) as folder:
        try:
            record.write_json(folder / "sweep.json")
            record.write_csv(folder / "points.csv")
            for name, text in (plots | {"report.html": html}).items():
                (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise unwritable(out, error) from error
    if failure:
        raise CheckError(f"{failure}\nThe other outputs are in {out}.")
    return replace(results, findings=tuple(page.findings))
