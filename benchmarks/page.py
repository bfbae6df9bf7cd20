"""docs/benchmarks.md, from the suites' docstrings and stored results."""

from itertools import groupby

from benchmarks.rows import Row
from benchmarks.suite import FOLDER, Suite, all_suites

PAGE = FOLDER.parent / "docs/benchmarks.md"


def write_page() -> None:
    PAGE.write_text(page(), encoding="utf-8")


def page() -> str:
    introduction = (FOLDER / "introduction.md").read_text(encoding="utf-8").strip()
    return "\n\n".join([introduction, *sorted(map(section, all_suites().values()), key=str.lower)]) + "\n"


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
