"""A module of suites/ or studies/, and its stored results.

The module's docstring is its heading and method on the page, and its `rows(bench)` yields the figures. They replace the
stored ones when all are in, or one by one if it sets `SAVES_AS_IT_GOES`.
"""

import ast
import importlib
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Skipped

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Suite:
    source: Path
    results_file: Path

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def is_study(self) -> bool:
        return self.source.parent.name == "studies"

    @property
    def docstring(self) -> str:
        """Read without importing the module, whose peers may not be installed."""
        return ast.get_docstring(ast.parse(self.source.read_bytes())) or self.name

    @property
    def results(self) -> dict[str, Any]:
        return json.loads(self.results_file.read_bytes()) if self.results_file.exists() else {}

    def record(self, **changes: Any) -> None:
        text = json.dumps(self.results | changes, indent=1, ensure_ascii=False)
        self.results_file.write_text(text + "\n", encoding="utf-8")

    def measure(self, data: Path | None, script: Path | None) -> None:
        module = importlib.import_module(f"benchmarks.{self.source.parent.name}.{self.name}")
        with tempfile.TemporaryDirectory() as work:
            bench, rows = Bench(Path(work), data, script), []
            try:
                for row in module.rows(bench):
                    print(" ", *filter(None, row.values()), sep=" | ", flush=True)
                    rows.append(row)
                    if getattr(module, "SAVES_AS_IT_GOES", False):
                        self.record(hardware=bench.hardware, rows=rows, skipped=None)
            except Skipped as reason:
                print(f"  Skipped, as {reason}.")
                self.record(skipped=str(reason))
            else:
                self.record(hardware=bench.hardware, rows=rows, skipped=None)


def all_suites() -> dict[str, Suite]:
    sources = sorted([*FOLDER.glob("suites/*.py"), *FOLDER.glob("studies/*.py")], key=lambda path: path.stem)
    return {source.stem: Suite(source, FOLDER / "results" / f"{source.stem}.json") for source in sources}
