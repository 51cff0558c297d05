"""The Postgres database's tables. Its version is the key `format` in `omni_meta`."""

from pathlib import Path

from omni_recall.backends.migrations import Format, Migration

SCHEMA = Path(__file__).with_name("schema.sql")  # what all of the migrations add up to
_SCRIPTS = Path(__file__).with_name("migrations")

FORMAT = Format(Migration(_SCRIPTS / "1.sql"), Migration(_SCRIPTS / "2.sql", reindex=True))
