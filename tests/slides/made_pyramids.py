"""Deep Zoom pyramids written by libvips, and a server for them on this machine."""

import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import pyvips


def noise(shape=(700, 900), seed=0):
    return np.random.default_rng(seed).integers(100, 256, (*shape, 3), np.uint8)


def write_deepzoom(path, rgb, suffix=".png", **options):
    """Without vips-properties.xml, like much of what is published."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pyvips.Image.new_from_array(rgb).dzsave(str(path.with_suffix("")), suffix=suffix, **options)
    (tiles_of(path) / "vips-properties.xml").unlink(missing_ok=True)
    return path


def tiles_of(path):
    return path.with_name(f"{path.stem}_files")


def write_properties(path, values):
    entries = "".join(
        f'<property><name>{name}</name><value type="gdouble">{value}</value></property>'
        for name, value in values.items()
    )
    (tiles_of(path) / "vips-properties.xml").write_text(
        '<image xmlns="http://www.vips.ecs.soton.ac.uk//dzsave">'
        f"<properties>{entries}</properties></image>"
    )


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.connections.add(self.client_address)
        with suppress(ConnectionError):
            if status := self.server.intercept(self):
                self.send_error(status)
            else:
                super().do_GET()

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(folder):
    """A server with `url`, `requests` and `connections`.

    Its `intercept(request)` may wait, or return a status to send in place of the file.
    """
    server = _Server(("127.0.0.1", 0), partial(_Handler, directory=folder))
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.requests, server.connections, server.intercept = [], set(), lambda request: None
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            yield server
    finally:
        server.shutdown()
        server.server_close()
