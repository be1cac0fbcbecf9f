"""Messages and progress bars, always on stderr."""

import sys
from typing import Any


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def bar(total: float, description: str, unit: str, **options: Any) -> Any:
    """A tqdm bar with the time left. Short jobs show none, and a log file gets a line now and then."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(total=total, desc=description, unit=unit, delay=0.5, mininterval=interval, smoothing=0.05, **options)
