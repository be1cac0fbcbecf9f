import contextlib
import functools
import http.server
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "osnrbench"]


def splits(grid, uniform):
    return {
        **{
            name: {"captures": grid * (3 if name == "train" else 1), "osnr": "grid"}
            for name in ("train", "val", "test")
        },
        "offgrid": {"captures": uniform, "osnr": "uniform"},
    }


TINY = {
    "formats": {"QPSK": [10, 13], "16QAM": [20, 23]},
    "splits": splits(2, 12),
    "symbols": 4000,
    "image_symbols": 3000,
}
TINY_SEQUENCES = {
    "splits": splits(3, 20),
    "links": {"16QAM-100km": {"formats": ["16QAM"], "set": {"distance_km": 100}}},
}


def cli(*arguments, ok=True, **options):
    """Run the command. A failure must be one line, and a non-zero exit."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert (done.returncode == 0) == ok, done.stderr
    assert "Traceback" not in done.stderr
    if not ok:
        assert done.stderr.splitlines()[-1].startswith("error: ")
        return done.stderr.splitlines()[-1]
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def checksums(folder):
    return {shard["file"]: shard["sha256"] for shard in json.loads((folder / "manifest.json").read_text())["shards"]}


@contextlib.contextmanager
def serving(folder, interfere=lambda handler: False):
    """Serve a folder on loopback; yields the address and the paths asked for. `interfere` may answer itself."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not interfere(self):
                super().do_GET()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
