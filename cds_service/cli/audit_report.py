"""An audit's findings as a CSV that a site can fill in and name in its `code_files`."""

import csv
from collections.abc import Iterable
from typing import TextIO

from cds_service.spreadsheet import code_cell, text_cell
from fhir_mapping.audit import Finding


def write_report(findings: Iterable[tuple[Finding, int]], file: TextIO) -> None:
    """`concept` is left empty, so that loading a report that nobody has read changes nothing."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["finding", "count", "system", "code", "display", "suggestion", "concept"])
    for (finding, system, code, display, suggestion), count in findings:
        cells = [text_cell(system), code_cell(code), text_cell(display)]
        writer.writerow([finding, count, *cells, suggestion, ""])
