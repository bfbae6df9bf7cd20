"""docs/benchmarks.md, from the arena's method, the suites' docstrings and the stored results."""

from itertools import groupby

from benchmarks.arena.entries import read_results
from benchmarks.arena.tables import Tables
from benchmarks.rows import Row
from benchmarks.suite import FOLDER, Suite, all_suites

PAGE = FOLDER.parent / "docs/benchmarks.md"


def write_page() -> None:
    PAGE.write_text(page(), encoding="utf-8")


def page() -> str:
    introduction, _, data = (FOLDER / "introduction.md").read_text(encoding="utf-8").strip().partition("\n\n## ")
    sections = sorted(map(section, all_suites().values()), key=str.lower)
    return "\n\n".join([introduction, arena_section(Tables(read_results())), f"## {data}", *sections]) + "\n"


def arena_section(tables: Tables) -> str:
    method = (FOLDER / "arena/method.md").read_text(encoding="utf-8").strip()
    return method.format(**{name: table(rows) for name, rows in tables.all().items()}, provenance=tables.provenance())


def section(suite: Suite) -> str:
    title, _, method = suite.docstring.partition("\n\n")
    results = suite.results
    tables = [table(list(alike)) for _, alike in groupby(results.get("rows", []), key=list)]
    footer = f"From {'the study ' if suite.is_study else ''}`python -m benchmarks {suite.name}`"
    footer += f", on {results['hardware']}." if tables else ". Not measured."
    if reason := results.get("skipped"):
        footer += f" The last run skipped it, as {reason}{', and kept these figures' if tables else ''}."
    return "\n\n".join([f"## {title}", method, *tables, footer])


def table(rows: list[Row]) -> str:
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[column] for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
