import gzip
import os
import random
import subprocess
import sys

import pytest

from omni_recall import feedback
from omni_recall.documents.reader import is_url, read_documents
from omni_recall.errors import InputError, UsageError

NOTE = "---\ntitle: 笔记\n---\n部署\n===\n\n端口是 8080 😀\n\n```\n# x\n```\n"


class Recorder(feedback.Listener):
    def __init__(self):
        self.notices, self.steps = [], []

    def notice(self, message):
        self.notices.append(message)

    def progress(self, task, done, total):
        self.steps.append((done, total))


@pytest.fixture
def heard():
    with feedback.listening(recorder := Recorder()):
        yield recorder


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root / name


def names(folder):
    return [os.path.relpath(document.location, folder) for document in read_documents(folder)]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, codec, newline):
    path = write(tmp_path, {"我的 notes.MD": NOTE.replace("\n", newline).encode(codec)})
    (document,) = read_documents(path)
    assert (document.location, document.title) == (str(path.resolve()), "笔记")
    assert [chunk.text for chunk in document.chunks] == [
        "部署\ntitle: 笔记\n\n端口是 8080 😀\n\n```\n# x\n```"
    ]


@pytest.mark.parametrize("codec", ["gbk", "utf-16-le"])
def test_other_encodings_are_refused_until_named(tmp_path, codec):
    path = write(tmp_path, {"a.txt": "端口是 8080, not 8081".encode(codec)})
    with pytest.raises(InputError, match="--encoding"):
        list(read_documents(path))
    assert next(read_documents(path, encoding=codec)).chunks[0].text == "端口是 8080, not 8081"
    with pytest.raises(UsageError, match="not a known"):
        list(read_documents(tmp_path, encoding="nonsense"))


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n", "PDF"),
        (b"{\\rtf1 hello}", "RTF"),
        (gzip.compress(b"hello", mtime=0), "binary"),
        (random.Random(1).randbytes(4000), "binary"),
        (bytes(4000), "binary"),
    ],
    ids=["pdf", "rtf", "gzip", "random", "zeros"],
)
def test_binaries_are_refused_whatever_their_name(tmp_path, data, cause, encoding):
    with pytest.raises(InputError, match=f" is .*{cause}"):
        list(read_documents(write(tmp_path, {"a.md": data}), encoding=encoding))


def test_missing_huge_and_special_files_are_refused(tmp_path):
    os.truncate(write(tmp_path, {"huge.md": ""}), (64 << 20) + 1)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    causes = {"gone": "No such", "huge.md": "64 MB", "pipe": "is a pipe", "loop": "Cannot read"}
    for name, cause in {**causes, "a\0": "NUL", "\udcff.md": "Rename"}.items():
        with pytest.raises(InputError, match=cause):
            list(read_documents(tmp_path / name))


def test_an_empty_file_is_a_document_without_chunks(tmp_path):
    (document,) = read_documents(write(tmp_path, {"a.md": " \n"}))
    assert (document.title, document.chunks) == ("a.md", ())


def test_a_folder_skips_what_it_cannot_read_and_says_so(tmp_path, heard):
    write(tmp_path, {"a.md": "a", "bad.txt": bytes(99), "logo.png": "x", "sub/README": "b"})
    assert names(tmp_path) == ["a.md", "sub/README"]
    assert "logo.png" in heard.notices[0] and "bad.txt is binary" in heard.notices[1]
    assert heard.steps == [(1, 3), (2, 3), (3, 3)]


def test_a_folder_is_read_one_file_at_a_time(tmp_path):
    write(tmp_path, {"a.md": "a", "b.md": "old"})
    documents = read_documents(tmp_path)
    next(documents)
    write(tmp_path, {"b.md": "new"})
    assert next(documents).chunks[0].text == "new"


def test_secrets_and_hidden_files_are_left_out(tmp_path):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nabc"
    secrets = {".env": "A=1", ".env.local": "A=1", "a.pem": "x", "id_rsa": "x", "deploy.txt": key}
    write(tmp_path, {**secrets, ".git/a.md": "x", "node_modules/a.md": "x", "a.md": "x"})
    (tmp_path / "alias.md").symlink_to(".env")
    assert names(tmp_path) == ["a.md"]
    for name in [*secrets, "alias.md"]:
        with pytest.raises(InputError, match="sync-vault"):
            list(read_documents(tmp_path / name))


def test_gitignore_applies_at_every_level_up_to_the_repository(tmp_path):
    pages = [
        "a.md",
        "draft.md",
        "top.md",
        "x.txt",
        "sub/draft.md",
        "sub/top.md",
        "sub/own.md",
        "build/out.md",
    ]
    write(tmp_path / "repo/docs", dict.fromkeys(pages, "text"))
    rules = {
        ".gitignore": "a.md",
        "repo/.git/HEAD": "",
        "repo/.gitignore": b"\xef\xbb\xbfdraft.md\r\n# caf\xe9\r\n!\r\nbuild/\r\n/docs/*.txt\r\n",
        "repo/docs/.gitignore": "/top.md\n[z-a]\nx\\",
        "repo/docs/sub/.gitignore": "!draft.md\nown.md",
    }
    write(tmp_path, rules)
    assert names(tmp_path / "repo/docs") == ["a.md", "sub/draft.md", "sub/top.md"]
    assert names(tmp_path / "repo/docs/build") == ["out.md"]


def test_links_and_dots_do_not_lead_out(tmp_path, heard):
    write(tmp_path, {"in/a.md": "a", "in-not/b.md": "b"})
    inside = tmp_path / "in"
    for name, target in {"b.md": "../in-not/b.md", "dir": "../in-not", "self": "."}.items():
        (inside / name).symlink_to(target)
    assert names(inside) == ["a.md"]
    assert len(heard.notices) == 2
    assert len(list(read_documents(inside / "self/a.md", within=inside))) == 1
    for name in ("b.md", "dir", "../in-not/b.md", "../missing"):
        with pytest.raises(InputError, match="leads outside"):
            list(read_documents(inside / name, within=inside))


def test_plain_text_loads_no_parser(tmp_path):
    script = (
        "import sys, pathlib; from omni_recall.documents.reader import read_documents;"
        "list(read_documents(pathlib.Path(sys.argv[1])));"
        "print({'requests', 'bs4', 'markdown_it'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(tmp_path, {"a.txt": "a"})]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_is_url():
    assert is_url("HTTPS://example.com/a") and is_url("http://localhost:8000")
    assert not any(map(is_url, ["http.md", "C:\\notes", "file:///a", "/a/http://b"]))


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def names_for(folder, **variables):
    read = read_documents(folder, environment={"PATH": os.environ["PATH"], **variables})
    return [os.path.relpath(each.location, folder) for each in read]


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "repo"
    pages = ["a.md", "local.md", "mine.md", "x.gen.md", "tracked.gen.md", "keep.gen.md"]
    pages += [":(odd) *\n名.md", "build/out.md", "build/mine.md", "inner/b.md", "inner/c.md"]
    write(root, dict.fromkeys(pages, "text"))
    git(root, "init")
    git(root / "inner", "init")
    rules = {
        "repo/.gitignore": "*.gen.md\n!keep.gen.md\nbuild/\nb.md\n",
        "repo/.git/info/exclude": "local.md",
        "repo/inner/.git/info/exclude": "c.md",
        "user/.config/git/ignore": "mine.md",
    }
    write(tmp_path, rules)
    git(root, "add", "--force", "tracked.gen.md")
    return root


def test_git_decides_what_a_repository_ignores(repository, tmp_path):
    hook = write(tmp_path, {"monitor": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    hook.chmod(0o755)
    git(repository, "config", "core.fsmonitor", str(hook))
    caller = {"HOME": str(tmp_path / "user"), "GIT_DIR": str(repository / "inner/.git")}
    kept = [":(odd) *\n名.md", "a.md", "inner/b.md", "keep.gen.md", "tracked.gen.md"]
    assert names_for(repository, **caller) == kept
    assert names_for(repository / "build", **caller) == ["out.md"]
    assert "mine.md" in names_for(repository, HOME=str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_without_git_the_ignore_files_are_read(repository, tmp_path, heard):
    found = names_for(repository, HOME=str(tmp_path / "user"), PATH=str(tmp_path))
    assert found == [":(odd) *\n名.md", "a.md", "inner/b.md", "keep.gen.md"]
    assert "git is not installed" in heard.notices[0]


TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN {0}-----\n{1}\n\n{1}\n-----END {0}-----".format(
    "PRIVATE KEY", "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2] * 20)
)


def test_naming_a_keys_first_line_costs_no_text(tmp_path):
    text = f"# Keys\n\nOne starts with `{KEY.splitlines()[0]}`.\n\n# Ports\n\nStaging is on 8080."
    (document,) = read_documents(write(tmp_path, {"a.md": text}))
    assert document.chunks[-1].text == "Ports\nStaging is on 8080."


def test_credential_files_are_skipped_and_documents_about_them_redacted(tmp_path, heard):
    credentials = {
        "secrets/db_password": "hunter2-Prod-9931",
        "secrets/prod/smtp.txt": "swordfish",
        "kubeconfig": "users:\n- user:\n    token: abc",
        "cluster": "users:\n- name: me\n  user:\n    client-key-data: abc",
        "deploy": f"Bag Attributes\n  friendlyName: web\n{KEY}",
        "note.md": TOKEN,
        "blob": "9f8Kq2LmZx71PbVt03RwYe55",
        "admin_password.txt": "swordfish",
    }
    manual = f"This is what a key looks like:\n\n{KEY}\n\nNever share one with anybody else."
    documents = {
        "LICENSE": "MIT",
        "VERSION": "release-2024-10-01-candidate",
        "docs/manual.txt": manual,
        "docs/page.html": f"<title>{TOKEN}</title><h1>Use {TOKEN}</h1><p>ghp_<b>{TOKEN[4:]}</b>",
        "docs/secrets.md": f"# Keys\n\n{manual}",
        "docs/secrets/overview.md": "Rotate monthly",
        "secrets/README": "Not in git",
    }
    write(tmp_path, credentials | documents)
    read = list(read_documents(tmp_path))
    assert {os.path.relpath(each.location, tmp_path) for each in read} == set(documents)
    assert len(heard.notices) == len(credentials)
    assert "MIIE" not in repr(read) and "a1B2" not in repr(read)
    assert repr(read).count("Never share") == 2
    (tmp_path / "id_rsa").symlink_to("LICENSE")
    with pytest.raises(InputError, match="sync-vault"):
        list(read_documents(tmp_path / "id_rsa"))
    assert next(read_documents(tmp_path / "blob", keep_text=True)).chunks
