"""The model's download, from a stand-in for the hub that serves the real files."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from omni_recall.embeddings.local import LOCAL_MODEL
from omni_recall.embeddings.transformer.download import download
from tests.helpers import contents


def test_an_interrupted_download_starts_again_and_is_then_used_offline(open_shell, tmp_path):
    folder, halfway, release = download(LOCAL_MODEL), threading.Event(), threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.file = folder / self.path.partition("/resolve/")[2].partition("/")[2]
            found = LOCAL_MODEL in self.path and self.file.is_file()
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", folder.name)
            self.send_header(
                "ETag", hashlib.sha1(self.file.name.encode() + self.path.encode()).hexdigest()
            )
            self.send_header("Content-Length", self.file.stat().st_size if found else 0)
            self.end_headers()
            return found

        def do_GET(self):
            data = self.file.read_bytes() if self.do_HEAD() else b""
            self.wfile.write(data[:50_000_000])
            if len(data) > 50_000_000:
                halfway.set()
                release.wait()
                self.wfile.write(data[50_000_000:])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.handle_error = lambda *_: None
        threading.Thread(target=hub.serve_forever).start()
        shell = open_shell(
            HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
            HF_HUB_CACHE=tmp_path / "cache" / "hub",
            XDG_CACHE_HOME=tmp_path / "cache",
            HF_HUB_ETAG_TIMEOUT=10**10,
            OMNI_RECALL_RESIDENT=0,
        )
        try:
            first = shell.start("sync", "never acknowledged")
            assert halfway.wait(60)
            first.kill()
            first.communicate()
            release.set()
            notices = shell.run("sync", "My cat is a tabby").stderr
            # This hub lacks the second model, which the next call then does without.
            assert "Downloading" in notices and "could not be set up" in notices
        finally:
            release.set()
            hub.shutdown()
    offline = shell.run("fetch", "which pet do I have")
    assert offline.stderr == "" and "tabby" in offline.stdout
    assert contents(shell.json("fetch", "none")) == ["My cat is a tabby"]
    # With telemetry on, onnxruntime would keep a device id here.
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {"hub", "omni-recall"}
    shutil.rmtree(tmp_path / "cache")
