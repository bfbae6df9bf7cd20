"""Figures as text. Consecutive rows with the same columns make one table."""

Row = dict[str, str]  # column -> cell


def compared(what: str, seconds: float, peer: str, peer_seconds: float, peak_bytes: float | None = None) -> Row:
    return measured(what, seconds, peak_bytes) | {
        "Peer": f"{peer}: {duration(peer_seconds)}",
        "Speed-up": f"{_short(peer_seconds / seconds)}x",
    }


def measured(what: str, seconds: float, peak_bytes: float | None = None) -> Row:
    memory = "" if peak_bytes is None else size(peak_bytes)
    return {"What": what, "Time": duration(seconds), "Peak memory": memory, "Peer": "", "Speed-up": ""}


def growing(what: str, sizes: list[int], costs: list[tuple[float, float]]) -> Row:
    """The seconds and peak bytes on a small input, a usual one and one ten times larger."""
    cells = (f"{duration(seconds)}, {size(peak)}" for seconds, peak in costs)
    return {
        "What": what,
        "N": " / ".join(f"{count:,}" for count in sizes),
        **dict(zip(("Small", "Usual", "Ten times larger"), cells, strict=True)),
        "Growth": f"{_short(costs[2][0] / costs[1][0])}x",
    }


def duration(seconds: float) -> str:
    return f"{_short(seconds)} s" if seconds >= 0.1 else f"{_short(1000 * seconds)} ms"


def size(count: float) -> str:
    return f"{count / 1e9:.2f} GB" if count >= 1e9 else f"{_short(count / 1e6)} MB"


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"
