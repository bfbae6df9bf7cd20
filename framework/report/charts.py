"""Small charts as inline SVG, which take no plotting library and follow the page's colours."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from markupsafe import Markup
from PIL import Image

WIDTH, HEIGHT = 460, 270
LEFT, RIGHT, TOP, BOTTOM = 54, 14, 10, 42
COLOURS = 6  # the style sheet's classes c0, c1, ...


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float = 0
    end: float = 100

    @classmethod
    def around(cls, values: Iterable[float], start: float = 0, end: float = 100) -> "Axis":
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        margin = 0.04 * (max(finite) - min(finite)) or 0.01 * abs(finite[0]) or 0.01
        return cls(min(finite) - margin, max(finite) + margin, start, end)

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        """Up to six round values."""
        rough = (self.high - self.low) / 5.5
        power = 10 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        return [number * step for number in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


@dataclass
class Plot:
    """Lines and dots on two axes that fit them."""

    x_label: str
    y_label: str
    series: list[tuple[str, str, np.ndarray]] = field(default_factory=list)

    def add(self, kind: str, style: str, x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray) -> "Plot":
        """`kind` is line or dots, and `style` holds CSS classes."""
        points = np.column_stack([x, y]).astype(float)
        self.series.append((kind, style, points[np.isfinite(points).all(axis=1)]))
        return self

    def __html__(self) -> str:
        points = np.concatenate([points for _, _, points in self.series])
        x, y = Axis.around(points[:, 0], LEFT, WIDTH - RIGHT), Axis.around(points[:, 1], HEIGHT - BOTTOM, TOP)
        parts = [
            *(f'<path class="grid" d="M{LEFT} {y(tick)}H{WIDTH - RIGHT}"/>' for tick in y.ticks()),
            *(_text(f"{tick:g}", LEFT - 7, y(tick) + 4, "end") for tick in y.ticks()),
            *(_text(f"{tick:g}", x(tick), HEIGHT - BOTTOM + 17) for tick in x.ticks()),
            _text(self.x_label, (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 5),
            f'<g transform="rotate(-90)">{_text(self.y_label, -(TOP + HEIGHT - BOTTOM) / 2, 11)}</g>',
        ]
        for kind, style, own in self.series:
            placed = [f"{x(a)} {y(b)}" for a, b in own.tolist()]
            path = (
                "".join(f"M{point}h0" for point in placed) if kind == "dots" or len(own) < 2 else "M" + "L".join(placed)
            )
            parts.append(f'<path class="{"dots" if len(own) == 1 else kind} {style}" d="{path}"/>')
        return f'<svg class="plot" viewBox="0 0 {WIDTH} {HEIGHT}" role="img">{"".join(parts)}</svg>'


def _text(text: str, x: float, y: float, anchor: str = "middle") -> str:
    return str(Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, text))


def traces(channels: np.ndarray, most_points: int = 300) -> Markup:
    """(channels, time) as lines without axes."""
    channels = np.nan_to_num(channels[:COLOURS, :: math.ceil(channels.shape[1] / most_points) or 1].astype(float))
    x, y = Axis(0, max(channels.shape[1] - 1, 1), 0, 200), Axis.around(channels.ravel().tolist(), 70, 0)
    paths = (
        f'<path class="line thin c{number}" d="M{"L".join(f"{x(t)} {y(value)}" for t, value in enumerate(line))}"/>'
        for number, line in enumerate(channels.tolist())
    )
    return Markup(f'<svg class="traces" viewBox="0 0 200 70" role="img">{"".join(paths)}</svg>')


def thumbnail(image: np.ndarray, size: int = 160) -> Markup:
    """(channels, height, width) as a picture: in colour if there are three channels, else the first in grey."""
    pixels = np.nan_to_num(image.transpose(1, 2, 0) if len(image) == 3 else image[0])
    if pixels.dtype != np.uint8:
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    picture, buffer = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((size, size))
    picture.save(buffer, format="png")
    return Markup(f'<img class="thumbnail" alt="" src="{png_address(buffer)}">')


def png_address(buffer: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
