import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest

from clustering.errors import InputError

BOX = "9.999,49.999,10.01,50.007"


class Overpass(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.queries.append(parse_qs(form)["data"][0])
        status, body, length = self.server.answer
        if status:
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path, town):
    with HTTPServer(("127.0.0.1", 0), Overpass) as server:
        server.queries, server.answer = [], (200, town, None)
        monkeypatch.setenv("VANET_BRIDGE_OVERPASS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("VANET_BRIDGE_CACHE", str(tmp_path))
        monkeypatch.delenv("VANET_BRIDGE_MAPS", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_box_is_downloaded_once_at_a_fixed_date(server, scenario):
    made = scenario(bbox=BOX, vehicles=5)
    assert made == scenario(bbox=BOX, vehicles=5)
    assert made.polygons
    (query,) = server.queries
    assert '[date:"2026-01-01T00:00:00Z"]' in query
    assert "(49.9990000,9.9990000,50.0070000,10.0100000)" in query


def test_a_failed_download_is_never_cached(server, scenario, town, tmp_path):
    remark = town.replace(b"</osm>", b"<remark> runtime error: Query timed out </remark></osm>")
    for server.answer, message in [
        ((429, b"busy", None), "429"),
        ((None, b"", None), "closed connection"),
        ((200, town[:900], len(town)), "cut short"),
        ((200, remark, None), "Query timed out"),
        ((200, b"<html>Log in</html>", None), "no map"),
        ((200, b"<osm/>", None), "no roads there"),
    ]:
        with pytest.raises(InputError, match=message):
            scenario(bbox=BOX, vehicles=5)
        assert not [path for path in (tmp_path / "downloads").iterdir() if path.is_dir()]
    server.answer = 200, town, None
    assert scenario(bbox=BOX, vehicles=5).network.is_file()


def test_a_named_map_that_cannot_be_had_says_what_to_export_and_where(server, scenario):
    server.answer = 504, b"", None
    with pytest.raises(
        InputError, match=r"44\.38,33\.3595,44\.412,33\.3865.*baghdad\.osm.*VANET_BRIDGE_MAPS"
    ):
        scenario("baghdad")


def test_downloads_can_be_forbidden(server, scenario, monkeypatch):
    monkeypatch.setenv("VANET_BRIDGE_OVERPASS", "none")
    with pytest.raises(InputError, match=r"no map is downloaded.*baghdad\.osm"):
        scenario("baghdad")
