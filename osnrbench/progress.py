"""Messages and progress bars, always on stderr."""

import sys
from typing import Any

DELAY_S = 0.5  # a job shorter than this shows no bar
TERMINAL_INTERVAL_S = 0.2
LOG_INTERVAL_S = 15  # a log file gets a line now and then
SMOOTHING = 0.05  # low, so that the time left does not jump as whole shards arrive


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr, flush=True)


def bar(total: float, description: str, unit: str, **options: Any) -> Any:
    """A tqdm bar with the time left."""
    from tqdm import tqdm

    interval_s = TERMINAL_INTERVAL_S if sys.stderr.isatty() else LOG_INTERVAL_S
    return tqdm(
        total=total, desc=description, unit=unit, delay=DELAY_S, mininterval=interval_s, smoothing=SMOOTHING, **options
    )
