"""Real manuals, from Debian's documentation packages: some 2,500 chunks of each."""

from pathlib import Path
from typing import NamedTuple


class Manual(NamedTuple):
    package: str
    folder: str
    pages: str  # patterns, with spaces between them


MANUALS = {
    "python": Manual(
        "python3.11-doc",
        "python3.11/html",
        "tutorial/*.html howto/*.html faq/*.html library/asyncio*.html library/logging*.html "
        "library/unittest*.html library/sqlite3.html library/subprocess.html library/datetime.html "
        "library/multiprocessing.html library/concurrent.futures.html library/threading.html "
        "library/json.html library/csv.html library/pathlib.html library/ssl.html "
        "library/socket.html library/venv.html library/exceptions.html",
    ),
    "django": Manual(
        "python-django-doc",
        "python-django-doc/html",
        "topics/**/*.html howto/**/*.html ref/models/*.html ref/settings.html",
    ),
    "postgresql": Manual(
        "postgresql-doc-15",
        "postgresql-doc-15/html",
        "sql-*.html runtime-config*.html ddl*.html indexes*.html routine*.html wal*.html "
        "logical-replication*.html warm-standby*.html continuous-archiving.html",
    ),
    "git": Manual("git-doc", "git-doc", "git-*.html gitattributes.html githooks.html"),
}


def pages(name: str, root: Path) -> list[Path]:
    manual = MANUALS[name]
    folder = root / manual.folder
    found = sorted({page for pattern in manual.pages.split() for page in folder.glob(pattern)})
    if not found:
        raise SystemExit(f"No manual in {folder}. Run: apt-get install {manual.package}")
    return found
