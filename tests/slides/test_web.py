"""Deep Zoom slides from a server on loopback."""

import base64
import logging
import pickle
import socket
import threading
import traceback
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides import web
from napari_ovarian.slides.location import location
from napari_ovarian.slides.opening import open_slide
from tests.slides.made_pyramids import noise, serving, tiles_of, write_deepzoom, write_properties

RGB = noise((1100, 1300))


@pytest.fixture
def path(tmp_path):
    return write_deepzoom(tmp_path / "HE.dzi", RGB, tile_size=126)


@pytest.fixture
def server(path, monkeypatch):
    monkeypatch.setattr(web, "RETRY", web.RETRY.new(backoff_factor=0))
    with serving(path.parent) as server:
        server.slide = f"{server.url}/HE.dzi"
        yield server


def whole(slide):
    return slide.read_at(slide.mpp, 0, 0, *slide.shape)[0]


def held_by(signal):
    def intercept(request):
        signal.wait()

    return intercept


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("HTTPS://me:secret@host/a/HE.dzi?token=secret#secret", "https://host/a/HE.dzi"),
        ("https://me@lab:sec/ret@host/HE.dzi", "https://host/HE.dzi"),
        ("http://host:80/a@b/HE.dzi?mail=a@b", "http://host:80/a@b/HE.dzi"),
        (Path("https://me:secret@host/HE.dzi"), "https://host/HE.dzi"),
        ("ftp://me:secret@host/HE.dzi", "ftp://host/HE.dzi"),
    ],
)
def test_an_address_is_shown_without_its_secrets(text, shown):
    assert str(location(text)) == shown
    assert "secret" not in repr(location(text))


@pytest.mark.parametrize("text", ["C://slides/a.svs", "http/HE.dzi", "what?.svs"])
def test_a_path_is_not_taken_for_an_address(text):
    assert location(text) == Path(text)


def test_an_address_gives_the_same_slide_as_its_folder_in_a_few_requests(server, path):
    write_properties(path, {"xres": 2000, "yres": 2000})
    with open_slide(server.slide) as slide:
        assert slide.fingerprint == open_slide(path).fingerprint
        assert len(server.requests) <= 11
        assert slide.mpp == 0.5
        assert np.array_equal(whole(pickle.loads(pickle.dumps(slide))), RGB)


def test_tiles_come_many_at_once_and_once_each_over_kept_connections(server):
    with open_slide(server.slide, 1) as slide:
        together = threading.Barrier(16, timeout=10)
        server.intercept = held_by(together)
        slide.read_at(1, 0, 0, 4 * 126, 4 * 126)
        assert not together.broken
        server.intercept = lambda request: None
        whole(slide)
    assert len(server.requests) == len(set(server.requests)) > 99
    assert len(server.connections) <= web.CONNECTIONS


def test_the_neighbours_of_a_large_box_are_downloaded_ahead(server):
    asked = threading.Event()
    server.intercept = lambda request: asked.set() if "11/6_1" in request.path else None
    with open_slide(server.slide, 1) as slide:
        slide.read_at(1, 0, 0, 600, 600)
        assert asked.wait(10)


def test_a_dead_server_costs_one_time_out_and_is_tried_again_later(server, monkeypatch):
    slide, revived = open_slide(server.slide, 1), threading.Event()
    server.intercept = held_by(revived)
    with monkeypatch.context() as patch:
        patch.setattr(web, "TIMEOUT_S", 0.2)
        for _ in range(3):
            with pytest.raises(OvarianError, match=r"did not answer within 0\.2 seconds"):
                whole(slide)
    revived.set()
    assert len(set(server.requests)) < 30  # of 99 tiles
    later = web.time.monotonic() + web.PAUSE_S
    monkeypatch.setattr(web, "time", SimpleNamespace(monotonic=lambda: later))
    assert np.array_equal(whole(slide), RGB)


def test_a_busy_server_is_asked_again(server):
    server.intercept = lambda request: 503 if server.requests.count(request.path) == 1 else None
    assert np.array_equal(whole(open_slide(server.slide, 1)), RGB)


def test_each_failure_names_its_cause(server, path):
    def refused(address, cause):
        with pytest.raises(OvarianError, match=cause):
            whole(open_slide(address, 1))

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        refused(f"http://127.0.0.1:{unused.getsockname()[1]}/HE.dzi", "refused the connection")
    refused(f"{server.url}/other.dzi", "was not found on the server")
    refused(f"{server.url}/HE.html", r"ends in \.dzi")
    refused(server.slide.replace("http", "ftp"), "only addresses that start with http")
    refused(server.slide.replace("http", "https"), "no secure connection")
    refused("http://127.0.0.1:port/HE.dzi", "not valid")
    path.with_name("login.dzi").write_text("<!DOCTYPE html><html>Sign in</html>")
    refused(f"{server.url}/login.dzi", "is a web page")
    (tiles_of(path) / "11" / "3_4.png").unlink()
    refused(server.slide, r"tile 11/3_4\.png is missing")
    server.intercept = lambda request: 500 if "/11/" in request.path else None
    refused(server.slide, "HTTP 500")


def test_properties_that_the_server_denies_leave_the_pixel_size_unknown(server):
    server.intercept = lambda request: 403 if request.path.endswith(".xml") else None
    assert open_slide(server.slide).mpp is None


def test_a_password_and_a_token_reach_the_server_and_no_message_or_log(server, caplog):
    login = "Basic " + base64.b64encode(b"me:secret@").decode()

    def guard(request):
        allowed = request.headers["Authorization"] == login and request.path.endswith("?t=secret")
        return None if allowed else 401

    server.intercept = guard
    caplog.set_level(logging.DEBUG)
    address = server.slide.replace("//", "//me:secret%40@") + "?t=secret"
    assert np.array_equal(whole(pickle.loads(pickle.dumps(open_slide(address, 1)))), RGB)
    for wrong, cause in (address + "s", "denied access"), (address.replace("p:", "ps:"), "secure"):
        with pytest.raises(OvarianError, match=cause) as caught:
            open_slide(wrong)
        assert "secret" not in "".join(traceback.format_exception(caught.value))
    assert "HE.dzi" in caplog.text and "secret" not in caplog.text


def test_the_proxy_settings_are_followed(server, tmp_path, monkeypatch):
    with serving(tmp_path) as proxy:
        proxy.intercept = lambda request: 407
        monkeypatch.setenv("http_proxy", proxy.url)
        assert open_slide(server.slide).shape == RGB.shape[:2]
        assert not proxy.requests
        with monkeypatch.context() as patch, pytest.raises(OvarianError, match="the proxy asks"):
            patch.setenv("no_proxy", "")
            open_slide(server.slide)
        assert proxy.requests == [server.slide]
