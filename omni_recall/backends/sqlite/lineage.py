"""Tells a file that other processes have written to from one that was put in its place."""

import secrets
import sqlite3
import threading

Commit = tuple[int, int]  # its number, and a random token
_KEPT = 10_000


class Lineage:
    """Every commit leaves a token. A file that lacks the last one seen is another store, or an
    earlier state of this one."""

    def __init__(self) -> None:
        self.seen: Commit | None = None
        self._lock = threading.Lock()

    def continues(self, db: sqlite3.Connection, seen: Commit | None) -> bool:
        """`seen` is from before the transaction began, or it could be newer than its snapshot."""
        query = "select number, token from omni_commits"
        latest = db.execute(f"{query} order by number desc limit 1").fetchone()
        if (
            seen in (None, latest)
            or db.execute(f"{query} where (number, token) = (?, ?)", seen or ()).fetchone()
        ):
            self.note(latest)
            return True
        with self._lock:
            self.seen = latest
        return False

    def note(self, commit: Commit | None) -> None:
        with self._lock:
            if commit and (not self.seen or commit > self.seen):
                self.seen = commit


def record_commit(db: sqlite3.Connection) -> Commit:
    token = secrets.randbits(62)
    number = db.execute("insert into omni_commits (token) values (?)", (token,)).lastrowid or 0
    if number % 1000 == 0:
        db.execute("delete from omni_commits where number < ?", (number - _KEPT,))
    return number, token
