"""Settings of the member `tabm` that get the most from a few seconds of one CPU thread."""

import math
from typing import Any

K, WIDTH, STEPS = (4, 8, 16), (96, 128, 192), (600, 900, 1200)  # by size


def tabm_settings(rows: int, columns: int, size: int) -> dict[str, Any]:
    """For a fold's training rows. Size 0 is the cheapest that is worth training; 1 and 2 take 3 and 10 times as long.

    The `_target_`, the `views` and, for an absolute error, `loss: mae` are left to the caller.
    """
    batch_size = 2 ** min(max(round(math.log2(1.5 * math.sqrt(rows))), 5), 10)
    return {
        "k": K[size],
        "width": WIDTH[size],
        "embedding_size": 8 if columns <= 30 else 4,
        "batch_size": batch_size,
        "epochs": min(max(round(STEPS[size] * batch_size / rows), 3), 20),
    }
