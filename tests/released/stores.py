"""Puts a store that an earlier release wrote where today's code will find it."""

import lzma
import tarfile

from omni_recall.records import digest
from tests.postgres_server import run_sql
from tests.released.write_format_1 import OUTPUT, PASSPHRASE

KEY = {"OMNI_RECALL_KEY": PASSPHRASE}


def restore(home, variables):
    """Takes the variables that choose a back end, and returns those that open the store."""
    if url := variables.get("OMNI_RECALL_DB_URL"):
        run_sql(url, lzma.decompress((OUTPUT / "postgres.sql.xz").read_bytes()).decode())
    else:
        with tarfile.open(OUTPUT / f"{variables['OMNI_RECALL_BACKEND']}.tar.xz") as archive:
            archive.extraction_filter = lambda member, _: member
            archive.extractall(home)
        data = (home / "data").resolve()
        for index in list(data.glob("markdown-*")):  # named after where the notes are
            index.rename(data / f"markdown-{digest(str(data / 'memory'))[:16]}")
    return variables | KEY


def released_export(backend):
    return lzma.decompress((OUTPUT / f"{backend}.jsonl.xz").read_bytes())
