"""The SQLite file's tables. Its version is `pragma user_version`."""

from collections.abc import Iterable, Sequence

import orjson

from omni_recall.backends.engine import Filter, Order
from omni_recall.backends.migrations import Format, Migration
from omni_recall.backends.statement import Statement, is_listing
from omni_recall.records import SEARCHABLE_STORES, Store

_PARTIAL_INDEXES = {
    "documents": "documents",
    "preferences": "preferences",
    "capsules": "capsules",
    "unindexed": "unindexed",
    "new": "unindexed",
    "unembedded": "unembedded",
    "captured": "captured",
    "unembedded captured": "unembedded_captured",
}


class SqliteStatement(Statement):
    text_bytes = "length(cast(t.content as blob))"
    json_array = "json_array"
    no_vectors = "t.passages = 0"
    as_time = ""
    listed = "t.kind is not 'captured'"

    def _placeholder(self, name: str) -> str:
        return f":{name}"

    def metadata_field(self, name: str) -> str:
        return f"json_extract(t.metadata, {self.bind(f'$.{name}')})"

    def table(self, where: Filter, order: Order | None = None) -> str:
        """With no statistics, SQLite would rather walk all rows in order than sort a few."""
        if where.only == "used":
            return f"{where.store} t indexed by sqlite_autoindex_{where.store}_1"  # that of uid
        if where.store.encrypted or where.ids is not None:
            index = None
        elif where.fingerprint is not None:
            index = "fingerprint"
        elif where.documents is not None:
            index = "document"
        elif where.source is not None:
            index = "source"
        else:
            index = _PARTIAL_INDEXES.get(where.only or "") or _ordered_index(where, order)
        return f"{where.store} t indexed by {where.store}_{index}" if index else f"{where.store} t"

    def among(self, column: str, values: Sequence[str] | Sequence[int]) -> str:
        if len(values) in (1, 2):  # with `in ()`, SQLite refuses a partial index that is named
            return f"{column} in ({', '.join(map(self.bind, values))})"
        listed = self.bind(orjson.dumps(values).decode())
        return f"{column} in (select value from json_each({listed}))"


def _ordered_index(where: Filter, order: Order | None) -> str | None:
    if where.store is not Store.MEMORIES or where.only == "unlinked":
        return None
    if order == "newest of kind" and where.only == "notes":
        return "newest"
    if not is_listing(where):
        return None
    if order in ("newest", "oldest"):
        if where.only == "entries":
            return "entries"
        return "listed_category" if where.categories else "listed_time"
    return "listed_seq" if order == "stored" else None


# The next three scripts are format 1, and stay as they are. A change is a migration, below.
_SHARED = """
create table omni_meta (key text primary key, value text not null) without rowid;
create table omni_uses (uid text primary key, uses integer, used_at text) without rowid;
create table omni_totals (store text primary key, size integer, length integer) without rowid
"""

# Short columns come first: SQLite reads a row from its start.
_TABLE = """
create table {0} (
  seq integer primary key autoincrement,
  uid text not null unique default ('{1}' || lower(hex(randomblob(8)))),
  state text not null default 'live',
  scope text not null default '',
  category text,
  created_at text default (strftime('%Y-%m-%dT%H:%M:%f000+00:00')),
  length integer not null default 0,
  passages integer not null default 0,
  importance real,
  thread text,
  position integer,
  speaker text,
  traits integer not null default 0,
  document text,
  terms text,
  version integer not null default 1,
  fingerprint text,
  unlock_at text,
  updated_at text,
  source text,
  content text not null,
  metadata text,
  details text
);
create index {0}_time on {0} (created_at)
"""

_SEARCH = """
create index {0}_entries on {0} (created_at) where (document is null or position = 0);
create index {0}_category on {0} (category, created_at);
create index {0}_thread on {0} (thread, position) where thread is not null;
create index {0}_fingerprint on {0} (fingerprint);
create index {0}_document on {0} (document) where document is not null;
create index {0}_capsules on {0} (unlock_at) where unlock_at is not null;
create index {0}_unindexed on {0} (seq) where terms is null;
create index {0}_unembedded on {0} (seq) where passages = 0 and state in ('live', 'archived');
create table {0}_vectors (id integer primary key autoincrement, seq integer, vector blob);
create index {0}_vectors_seq on {0}_vectors (seq);
create virtual table {0}_text using fts5 (
  terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_-./:@+#'"
);
create table {0}_terms (id integer primary key, term text not null unique, frequency integer);
create virtual table {0}_spellings using fts5 (term, content='', detail=none, tokenize=trigram);
insert into omni_totals values ('{0}', 0, 0)
"""

_FORMAT_2 = """
create table omni_tombstones (key text primary key) without rowid;
create table omni_links (
  older text, newer text, confidence real not null, primary key (older, newer)
) without rowid;
create index omni_links_newer on omni_links (newer);
create index memories_documents on memories (scope, state, created_at, document)
  where document is not null and position = 0;
-- How many vectors each partition has ever lost, which tells a mirror when to reload.
create table omni_dropped_vectors (partition_id integer primary key, count integer not null);
create table omni_commits (number integer primary key, token integer not null)
"""

_KINDS = """
alter table {0} add kind text;
alter table {0} add partition_id integer
"""

_TOTALS = """
drop table omni_totals;
create table omni_totals (
  partition_id integer primary key, store text, kind text, scope text, size integer, length integer,
  unique (store, kind, scope)
)
"""

# FTS5 can only remove a row when given the terms that it had. So where plain SQL changes or deletes
# an indexed row, a trigger leaves a mark in omni_meta, and the next write counts the store afresh.
_PARTITIONS = """
create index {0}_partition on {0} (partition_id, created_at) where partition_id is not null;
create index {0}_source on {0} (source, created_at);
alter table {0}_vectors add partition_id integer;
create index {0}_vectors_partition on {0}_vectors (partition_id);
create trigger {0}_vector_dropped after delete on {0}_vectors when old.partition_id is not null
begin
  insert into omni_dropped_vectors values (old.partition_id, 1)
  on conflict (partition_id) do update set count = count + 1;
end;
insert into {0}_text ({0}_text) values ('delete-all');
drop table {0}_terms;
create table {0}_terms (
  id integer primary key, partition_id integer not null, term text not null, frequency integer,
  unique (partition_id, term)
);
drop table {0}_spellings;
create virtual table {0}_spellings using fts5 (
  trigrams, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_:'"
);
create trigger {0}_deleted after delete on {0} when old.partition_id is not null begin
  insert or ignore into omni_meta values ('recount {0}', '');
  delete from {0}_vectors where seq = old.seq;
end;
create trigger {0}_terms_nulled after update of terms on {0}
when new.terms is null and new.partition_id is not null begin
  insert or ignore into omni_meta values ('recount {0}', '');
  update {0} set partition_id = null where seq = new.seq;
end;
create trigger {0}_edited after update of content, scope, source, kind, state, document on {0}
when new.version = old.version
  and (new.content, new.scope, new.source, new.kind, new.state, new.document)
    is not (old.content, old.scope, old.source, old.kind, old.state, old.document)
begin
  delete from {0}_vectors where seq = new.seq and new.content <> old.content;
  update {0} set
    version = version + 1,
    terms = null,
    passages = case when new.content = old.content then passages else 0 end,
    position = case
      when document is not null or (scope, source) is (old.scope, old.source) then position end
  where seq = new.seq;
end
"""

# What opens a conversation is read in these orders, one scope at a time.
_OPENING = """
create index memories_newest on memories
  (kind, scope, state, coalesce(created_at, '1970-01-01T00:00:00+00:00'), seq, created_at)
  where document is null;
create index memories_important on memories
  (kind, scope, state, coalesce(importance, 0.5), created_at) where document is null;
create index memories_preferences on memories
  (kind, scope, state, coalesce(importance, 0.5), created_at)
  where document is null and category = 'preference';
alter table omni_uses add column of_note integer not null default 1;
create index omni_uses_time on omni_uses (used_at) where of_note
"""

# It holds all that counting and listing conversations needs, so neither visits the rows.
_CAPTURED = """
create index memories_captured on memories (state, created_at, source, scope, uid)
  where kind = 'captured'
"""

# Captured turns outnumber everything else, so what leaves them out must not have to pass them.
_WITHOUT_CAPTURED = """
drop index {0}_entries;
create index {0}_entries on {0} (created_at)
  where (document is null or position = 0) and kind is not 'captured';
drop index {0}_unembedded;
create index {0}_unembedded on {0} (seq)
  where passages = 0 and state in ('live', 'archived') and kind is not 'captured'
"""

_LISTED = """
create index memories_listed_time on memories (created_at) where kind is not 'captured';
create index memories_listed_category on memories (category, created_at)
  where kind is not 'captured';
create index memories_listed_seq on memories (seq) where kind is not 'captured';
create index memories_unembedded_captured on memories (seq)
  where passages = 0 and state = 'live' and kind = 'captured'
"""


def _in_each(stores: Iterable[Store], script: str) -> str:
    """Repeats a script, with `{0}` as each store's table and `{1}` as the prefix of its ids."""
    return "".join(f"{script.format(store, store.prefix)};" for store in stores)


FORMAT = Format(
    Migration(f"{_SHARED}; {_in_each(Store, _TABLE)} {_in_each(SEARCHABLE_STORES, _SEARCH)}"),
    Migration(
        f"{_FORMAT_2}; {_TOTALS}; {_in_each(Store, _KINDS)} {_OPENING}; {_CAPTURED};"
        + f"{_LISTED};"
        + _in_each(SEARCHABLE_STORES, f"{_PARTITIONS}; {_WITHOUT_CAPTURED}"),
        reindex=True,
    ),
)
