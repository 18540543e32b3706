"""search.js and hub.js, against servers that these tests start."""

import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import text_samples
from applications import EXAMPLES

LINES = ["stocks fell", "", "the dog", "the cat sleep", "a b", "中 文", "the cat", "cafe"]


class Hub(BaseHTTPRequestHandler):
    """Serves the model own/tiny behind a redirect, as Hugging Face does; also as a proxy."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, is_name, name = self.path.partition("/own/tiny/resolve/main/")
        _, is_file, file = self.path.partition("/files/")
        body = (self.server.folder / file).read_bytes() if is_file else b""

        self.send_response(302 if is_name else 200 if is_file else 404)
        if is_name:
            self.send_header("Location", f"/files/{name}")
        if self.server.fault == "page":
            self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:100] if self.server.fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path):
    folder, servers = text_samples.write_folder(tmp_path / "model"), []

    def start(context=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
        server.folder, server.requests, server.fault = folder, [], None
        server.url = f"http{'s' if context else ''}://127.0.0.1:{server.server_port}"
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def search(tmp_path):
    (tmp_path / "lines.txt").write_text("\r\n".join(LINES), "utf-8-sig")
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "GIO_USE_PROXY_RESOLVER": "dummy"}

    def run(server, model="own/tiny", launcher=("gjs", "-m", EXAMPLES / "search.js"), **variables):
        return subprocess.run(
            [*launcher, tmp_path / "lines.txt", "The cat", model],
            capture_output=True,
            check=False,
            env=environment | {"HF_ENDPOINT": server.url + "/"} | variables,
            text=True,
        )

    return run


def assert_ranks(process):
    assert process.returncode == 0, process.stderr
    query = text_samples.embed(["the", "cat"])
    scores = [(text_samples.embed(s.split()) @ query, i + 1, s) for i, s in enumerate(LINES) if s]
    best = [f"{score:.2f}  {i}: {line}" for score, i, line in sorted(scores, reverse=True)[:5]]
    assert process.stdout.splitlines() == best


def assert_fails(process, message):
    assert process.returncode == 1 and message in process.stderr.splitlines()[-1], process.stderr


def test_model_comes_from_a_folder(search, serve, tmp_path):
    hub = serve()
    assert_ranks(search(hub, hub.folder, [EXAMPLES / "run", "search-js"]))
    (tmp_path / "lines.txt").write_text("\n".join(LINES), "utf-16")
    assert_ranks(search(hub, hub.folder))
    assert hub.requests == []


def test_model_is_fetched_once_with_progress(search, serve):
    hub = serve()
    first = search(hub)
    assert_ranks(first)
    assert "own/tiny/onnx/model.onnx: " in first.stderr and len(hub.requests) == 4
    assert_ranks(search(hub))
    assert len(hub.requests) == 4


def test_failed_fetch_leaves_nothing(search, serve, tmp_path):
    hub = serve()
    assert_fails(search(hub, "own/other"), "answered 404")
    assert_fails(search(hub, "../missing"), "neither a folder nor a name")
    hub.fault = "cut"
    assert_fails(search(hub), "Cannot fetch")
    hub.fault = "page"
    assert_fails(search(hub), "web page")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("exempt", [False, True])
def test_proxy_is_followed(search, serve, exempt):
    hub, proxy = serve(), serve()
    assert_ranks(search(hub, http_proxy=proxy.url, NO_PROXY="127.0.0.1" if exempt else ""))
    assert (len(hub.requests), len(proxy.requests)) == ((4, 0) if exempt else (0, 4))


def test_only_the_named_authority_is_trusted(search, serve, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "-x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, capture_output=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    hub = serve(context)
    assert_fails(search(hub), "certificate")
    assert_ranks(search(hub, SSL_CERT_FILE=str(certificate)))


@pytest.mark.full
def test_minilm_finds_a_line_by_its_meaning(tmp_path):
    lines = ["Shares dropped on Monday.", "A kitten is napping on the sofa.", "Boil the pasta."]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    command = [EXAMPLES / "run", "search-js", tmp_path / "lines.txt", "sleeping cat"]
    assert subprocess.check_output(command, text=True).splitlines()[0].endswith(f"2: {lines[1]}")
