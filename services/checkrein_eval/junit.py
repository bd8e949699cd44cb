"""A report as JUnit XML. What XML cannot hold is written as escapes."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from checkrein.text.visible import inert
from checkrein_eval.results import Report


def junit(report: Report) -> bytes:
    root, title = Element("testsuites"), inert(report.title)
    counts = {"tests": len(report.cases), "failures": report.count("failed"), "skipped": report.count("skipped")}
    suite = SubElement(root, "testsuite", {key: str(count) for key, count in counts.items()}, name=title, errors="0")
    for case in report.cases:
        seconds = sum(take.seconds for take in case.takes)
        element = SubElement(suite, "testcase", classname=title, name=inert(case.name), time=f"{seconds:.3f}")
        if case.verdict == "failed":
            faults = [inert(fault) for fault in case.faults()]
            SubElement(element, "failure", message=faults[0]).text = "\n".join([f"{case.score} passed", *faults])
        elif case.verdict == "skipped":
            SubElement(element, "skipped", message=inert(case.note))
    findings = (line for heading, lines in report.sections.items() for line in (heading, *lines))
    SubElement(suite, "system-out").text = "\n".join(map(inert, (report.source, *findings)))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"
