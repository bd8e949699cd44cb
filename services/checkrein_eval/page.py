"""A report as one HTML file, which loads nothing and runs nothing. Every value is escaped, and none is hidden."""

from importlib.resources import files

from minijinja import Environment

from checkrein.text.visible import inert
from checkrein_eval.results import Report

_ORDER = ("failed", "skipped", "passed")


def page(report: Report) -> bytes:
    cases = [
        {
            "name": case.name,
            "verdict": case.verdict,
            "score": case.score if len(case.takes) > 1 else "",
            "input": case.input,
            "note": case.note,
            "takes": [{name: getattr(take, name) for name in take.__struct_fields__} for take in case.takes],
        }
        for case in sorted(report.cases, key=lambda case: _ORDER.index(case.verdict))
    ]
    environment = Environment(
        templates={"page.html": (files("checkrein_eval") / "page.html").read_text("utf-8")},
        finalizer=lambda value: "\n".join(map(inert, value.split("\n"))) if isinstance(value, str) else value,
        undefined_behavior="strict",
    )
    about = {"title": report.title, "source": report.source, "summary": report.summary()}
    return environment.render_template(
        "page.html", cases=cases, sections=list(report.sections.items()), **about
    ).encode()
