from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from srcpatch.cli import options
from srcpatch.cli.console import Console
from srcpatch.project import LOCK_FILE, find_project

if TYPE_CHECKING:
    from srcpatch.projects.plan import EnvPlan
    from srcpatch.workflows.env import Made


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("place", nargs="?", type=Path, default=Path(), metavar="PROJECT", help="a folder or a file")
    add("-o", "--output", type=Path, metavar="DIR", help="default: .venv in the project")
    add("--lift", action="append", default=[], metavar="NAME", help="move torch or tensorflow up")
    add("--channel", action="append", default=[], metavar="NAME", help="in place of the file's")
    add("--lock-file", dest="lock", type=Path, metavar="FILE", help=f"default: its {LOCK_FILE}")
    add("--keep-going", action="store_true", help="install what works, and list what doesn't")
    add("--dry-run", action="store_true", help="show the choices, and make nothing")
    options.add_source_options(parser)
    options.add_build_options(parser)
    python = next(it for it in parser._actions if it.dest == "python")
    python.metavar, python.help = "X", "such as 3.7, or a path (default: what fits the project)"


def run(args: argparse.Namespace, console: Console) -> int:
    from srcpatch.projects.needs import project_folder

    os.environ.pop("PYTHONPATH", None)  # what lies there would count as installed
    folder = project_folder(args.place)
    args.projects = [find_project(folder)]
    settings = options.settings_from(args)
    from srcpatch.projects.folder import EnvFolder
    from srcpatch.projects.plan import EnvRequest
    from srcpatch.requirements.words import parse_request
    from srcpatch.workflows.env import EnvMaker
    from srcpatch.workflows.env_plan import EnvPlanner
    from srcpatch.workflows.session import open_store

    asked = EnvRequest(
        args.place,
        args.output or folder / ".venv",
        args.lock or folder / LOCK_FILE,
        args.python,
        tuple(parse_request(it, folder) for it in args.lift),
        tuple(args.channel),
        args.keep_going,
        args.dry_run,
    )
    if not args.dry_run:
        EnvFolder(asked.output).refuse_if_not_ours()
    with open_store(settings.cache_dir, console) as store:
        plan = EnvPlanner(asked, settings, store, console).plan()
        data = {"dry_run": args.dry_run, "environment": asked.output.absolute(), **_plan_data(plan)}
        if args.dry_run:
            console.result(data, [*_plan_lines(plan), *_preview(plan)])
            return 0
        for line in _plan_lines(plan):  # before the downloads, so that one can still say no
            console.changed(line)
        made = EnvMaker(asked, plan, settings, store, console).make()
    return _report(made, plan, asked.output, data, console)


def _plan_lines(plan: EnvPlan) -> Iterator[str]:
    from srcpatch.projects.locking import date_text

    files = [os.path.relpath(it, plan.needs.folder) for it in plan.needs.files]
    yield f"Files:  {', '.join(files) or 'none; going by what the code imports'}"
    yield f"Date:   {date_text(plan.as_of)} ({plan.date_reason})"
    yield f"Python: {plan.python} ({plan.python_reason})"
    yield f"From:   {plan.base.executable if plan.base else f'conda, {len(plan.conda)} packages'}"
    yield from map(str, plan.needs.changes)


def _versions(plan: EnvPlan) -> dict[str, str]:
    """First choices by the index's pages alone. Dependencies would take downloads."""
    wanted = plan.needs.wanted
    limits = {it.name: it for it in wanted.constraints if it.specifier}
    versions = {}
    for request in wanted.requests:
        request = request if request.specifier else limits.get(request.name, request)
        if request.is_from_index:
            found = plan.releases.as_of(request, plan.as_of)
            versions[str(request.name)] = str(found[0]) if found else "(on no index)"
        else:
            versions[request.name or str(request.location)] = "(from its source)"
    return versions


def _preview(plan: EnvPlan) -> Iterator[str]:
    named = {it.name for it in plan.needs.conda}
    records = [it for it in plan.conda if it.name.normalized in named]
    if conda := [f"{it.name.normalized} {it.version}" for it in records]:
        yield f"Would install from conda: {', '.join(sorted(conda))}"
    packages = [f"{name} {version}" for name, version in _versions(plan).items()]
    packages += ["the project itself"] * plan.needs.is_package
    if packages:
        yield f"Would install, with what they need: {', '.join(packages)}"


def _plan_data(plan: EnvPlan) -> dict[str, object]:
    from srcpatch.projects.changes import line_of
    from srcpatch.projects.locking import date_text

    return {
        "files": plan.needs.files,
        "as_of": {"date": date_text(plan.as_of), "reason": plan.date_reason},
        "python": {"version": plan.python, "reason": plan.python_reason},
        "from_lock": plan.is_locked,
        "changes": [vars(it) for it in plan.needs.changes],
        "requirements": [
            line_of(it) if it.is_from_index else it.location or f"{it.name}@{it.ref}"
            for it in plan.needs.wanted.requests
        ],
        "conda": {it.name.normalized: str(it.version) for it in plan.conda},
    }


def _report(
    made: Made, plan: EnvPlan, output: Path, data: dict[str, object], console: Console
) -> int:
    from srcpatch.cli import summary

    packages, proof = [it for _, it in sorted(made.packages.items())], made.proof
    artifacts = [it.artifact for it in packages if it.artifact and it.artifact.plan.sets]
    lines = [line for it in artifacts for line in summary.artifact_lines(it)]
    if packages:
        lines.append(f"Installed {', '.join(f'{it.name} {it.version}' for it in packages)}")
    lines += map(str, made.added)
    if proof.results:
        passed = sum(it.outcome == "passed" for it in proof.results)
        lines.append(f"Imports: {passed} of {len(proof.results)} work")
    for each in proof.problems:
        lines.append(f"  {each.outcome}: {each.statement} ({each.statement.place}): {each.detail}")
    lines += [f"  log: {proof.log}"] * any(it.outcome == "failed" for it in proof.problems)
    lines += [f"Wrote {os.path.relpath(plan.lock.path)}"] * made.wrote_lock
    is_whole = not made.failed and not proof.is_broken
    place = shlex.quote(str(output.absolute()))
    use = f". {place}/bin/activate" if plan.base else f"conda activate {place}"
    lines.append(f"{'Ready' if is_whole else 'Made, with the faults above'}: {made.python} ({use})")
    console.close()
    for _, error in made.failed:
        Console().error(error)
    data |= {
        "executable": made.python,
        "lock": plan.lock.path if made.wrote_lock or plan.is_locked else None,
        "changes": [vars(it) for it in (*plan.needs.changes, *made.added)],
        "packages": [summary.package_data(it) for it in packages if console.as_json],
        "imports": [
            {"statement": it.statement, "place": it.statement.place}
            | {"outcome": it.outcome, "detail": it.detail}
            for it in proof.results
        ],
        "failed": [
            {"requirement": it.name or it.location, "message": error.message, "log": error.log}
            for it, error in made.failed
        ],
    }
    console.result(data, lines)
    return int(not is_whole)
