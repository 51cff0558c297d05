-- The omni-recall schema, format 2. Paste it into Supabase's SQL editor, or let `omni-recall init`
-- apply it. It can be run again, and it keeps every row of a database made by the original script.
-- Over an older format it leaves the version as it is, and the next call migrates the rows.

do $$
declare
  home text := coalesce((select nspname from pg_namespace where nspname = 'extensions'), 'public');
  name text;
begin
  if to_regclass('public.omni_meta') is not null then
    if (select value::int from public.omni_meta where key = 'format') > 2 then
      raise exception 'This database was written by a newer omni-recall';
    end if;
  end if;

  -- Many applications have a `profiles` table of their own.
  foreach name in array array['memories', 'profiles', 'instructions', 'nsfw_memories', 'vault'] loop
    if to_regclass('public.' || name) is not null and not exists (
      select from pg_attribute where attrelid = to_regclass('public.' || name)
        and attname = case name when 'vault' then 'value' else 'embedding' end
    ) then
      raise exception 'The table public.% belongs to something else; give omni-recall a database of its own', name;
    end if;
  end loop;

  execute format('create extension if not exists vector schema %I', home);
  begin
    execute format('create extension if not exists pg_trgm schema %I', home);
  exception when insufficient_privilege or feature_not_supported or undefined_file then
    raise notice 'Without pg_trgm, search does not tolerate typos';
  end;

  if to_regclass('public.nsfw_memories') is null and exists (
    select from pg_attribute where attrelid = to_regclass('public.nsfw') and attname = 'embedding'
  ) then
    alter table public.nsfw rename to nsfw_memories;
  end if;
end $$;

select set_config('search_path', 'public, ' || string_agg(extnamespace::regnamespace::text, ', '), true)
from pg_extension where extname in ('vector', 'pg_trgm');

create table if not exists public.memories (
  id bigint primary key generated always as identity,
  content text not null,
  embedding vector(1536)
);

create table if not exists public.nsfw_memories (
  id bigint primary key generated always as identity,
  content text not null,  -- encrypted, together with its vectors
  embedding vector(1536)  -- always null: a vector gives away its text
);

-- Usual categories: role, preference, setting, persona.
create table if not exists public.profiles (
  id uuid primary key default gen_random_uuid(),
  category text not null,
  content text not null,
  embedding vector(1536)
);

-- Usual categories: tone, workflow, rule, naming.
create table if not exists public.instructions (
  id uuid primary key default gen_random_uuid(),
  category text not null,
  content text not null,
  embedding vector(1536)
);

create table if not exists public.vault (
  key text primary key,
  value text not null  -- encrypted
);

-- The format, the embedding model and its calibration, the name of the key, and bookmarks.
create table if not exists public.omni_meta (key text primary key, value text not null);

-- Apart from the rows, so that counting a use rewrites no vector index entry.
create table if not exists public.omni_uses (
  uid text collate "C" primary key,  -- as in the stores, or a join could not use this index
  uses int,
  used_at timestamptz
);

-- Opaque keys that stand for what must not come back, such as the ids of purged rows.
create table if not exists public.omni_tombstones (key text collate "C" primary key);

-- A long text's second and later vectors.
create table if not exists public.omni_passages (
  uid text collate "C",
  number int,
  embedding vector(1536),
  primary key (uid, number)
);

-- The counts that BM25 needs, kept by triggers.
create table if not exists public.omni_terms (
  store text,
  term text collate "C",
  frequency int not null,
  primary key (store, term)
) with (fillfactor = 70);
create table if not exists public.omni_totals (store text primary key, size bigint, length bigint);

create or replace function public.omni_count_terms() returns trigger language plpgsql as $$
begin
  if tg_op = 'TRUNCATE' then
    delete from public.omni_terms where store = tg_table_name;
    update public.omni_totals set size = 0, length = 0 where store = tg_table_name;
    return null;
  end if;
  if tg_op <> 'DELETE' then
    insert into public.omni_terms as known
    select tg_table_name, term, count(*) from added, unnest(tsvector_to_array(terms)) term group by term
    on conflict (store, term) do update set frequency = known.frequency + excluded.frequency;
    update public.omni_totals t set size = t.size + a.size, length = t.length + a.length
    from (select count(*) size, sum(length) length from added where length > 0) a
    where store = tg_table_name and a.size > 0;
  end if;
  if tg_op <> 'INSERT' then
    update public.omni_terms known set frequency = known.frequency - gone.frequency
    from (select term, count(*) frequency from removed, unnest(tsvector_to_array(terms)) term group by term) gone
    where store = tg_table_name and known.term = gone.term collate "C";
    delete from public.omni_terms where store = tg_table_name and frequency <= 0
      and term = any (array(select distinct unnest(tsvector_to_array(terms)) from removed));
    update public.omni_totals t set size = t.size - r.size, length = t.length - r.length
    from (select count(*) size, sum(length) length from removed where length > 0) r
    where store = tg_table_name and r.size > 0;
  end if;
  return null;
end $$;

create or replace function public.omni_prepare_row() returns trigger language plpgsql as $$
begin
  -- Text edited with plain SQL is indexed and embedded again by the next call.
  if tg_op = 'UPDATE' and new.version = old.version and new.content <> old.content then
    new.version := old.version + 1;
    new.terms := null;
    new.passages := 0;
    if new.embedding::text = old.embedding::text then
      new.embedding := null;
    end if;
  end if;
  if new.thread is not null and new.position is null then
    execute format('select coalesce(max(position) + 1, 0) from public.%I where thread = $1', tg_table_name)
    into new.position using new.thread;
  end if;
  return new;
end $$;

-- Leaves each table with exactly one HNSW cosine index. Given a size, it first drops every vector.
create or replace function public.omni_index_vectors(size int default null) returns void
language plpgsql as $$
declare
  name text;
  spare regclass;
  dimensions int;
begin
  foreach name in array array['memories', 'profiles', 'instructions', 'nsfw_memories', 'omni_passages'] loop
    for spare in
      select indexrelid from pg_index
      where indrelid = ('public.' || name)::regclass and (
        pg_get_indexdef(indexrelid) ~ 'USING hnsw .*embedding.*_cosine_ops'
        or size is not null and pg_get_indexdef(indexrelid) ~ 'USING (hnsw|ivfflat) ')
      order by indexrelid offset case when size is null then 1 else 0 end
    loop
      execute format('drop index %s', spare);
    end loop;
    if size is not null then
      execute format('alter table public.%I alter embedding type vector(%s) using null', name, size);
    end if;
    select atttypmod into dimensions from pg_attribute
    where attrelid = ('public.' || name)::regclass and attname = 'embedding';
    -- HNSW takes 2,000 dimensions, or 4,000 at half precision. Beyond that, search is exact.
    if dimensions <= 4000 and not exists (
      select from pg_index where indrelid = ('public.' || name)::regclass
        and pg_get_indexdef(indexrelid) ~ 'USING hnsw .*embedding.*_cosine_ops'
    ) then
      execute format(
        'create index on public.%I using hnsw (%s) with (m = 16, ef_construction = 64)', name,
        case when dimensions <= 2000 then 'embedding vector_cosine_ops'
        else format('(embedding::halfvec(%s)) halfvec_cosine_ops', dimensions) end);
    end if;
  end loop;
end $$;

-- Lets a batch of statements check what it relies on, without a round trip.
create or replace function public.omni_expect(holds boolean) returns void language plpgsql as $$
begin
  if holds is not true then
    raise exception 'Another writer got there first' using errcode = 'serialization_failure';
  end if;
end $$;

create or replace function public.omni_facts() returns text language plpgsql stable as $$
begin
  return json_build_array(
    (select value::int from public.omni_meta where key = 'format'),
    (select value from public.omni_meta where key = 'space'),
    (select value from public.omni_meta where key = 'key'),
    (select min(unlock_at) at time zone 'utc' from public.memories where unlock_at is not null and state = 'sealed'),
    exists (select from public.memories where terms is null)
      or exists (select from public.profiles where terms is null)
      or exists (select from public.instructions where terms is null),
    exists (select from public.memories where embedding is null and state in ('live', 'archived'))
      or exists (select from public.profiles where embedding is null and state in ('live', 'archived'))
      or exists (select from public.instructions where embedding is null and state in ('live', 'archived')));
end $$;

do $$
declare
  name text;
  prefix text;
  spec text[];
  grantee text;
  object text;
begin
  for name, prefix in values
    ('memories', 'm-'), ('profiles', 'p-'), ('instructions', 'i-'), ('nsfw_memories', 's-'), ('vault', null)
  loop
    execute format($sql$alter table public.%I
      add if not exists metadata jsonb,
      add if not exists source text,
      add if not exists category text default 'general',
      add if not exists importance real default 0.5,
      add if not exists created_at timestamptz default now(),
      add if not exists updated_at timestamptz default now(),
      add if not exists uid text collate "C" not null %s,  -- the id that commands print
      add if not exists seq bigint generated by default as identity,  -- order of storing
      add if not exists version int not null default 1,
      add if not exists state text not null default 'live',
      add if not exists scope text not null default '',
      add if not exists details jsonb,  -- title, keywords, emotion and history
      add if not exists document text,
      add if not exists position int,
      add if not exists unlock_at timestamptz,
      -- The rest is worked out from the text. A row whose terms are null gets it on the next call.
      add if not exists terms tsvector,
      add if not exists length int not null default 0,
      add if not exists thread text collate "C",
      add if not exists speaker text,
      add if not exists traits int not null default 0,
      add if not exists fingerprint text collate "C",
      add if not exists passages int not null default 0,
      add if not exists kind text  -- note, conversation or document; the next call decides a null
      $sql$, name,
      case when prefix is null then $sql$generated always as ('vault:' || key) stored$sql$
      else format('default (%L || left(md5(gen_random_uuid()::text), 16))', prefix) end);
    execute format('create unique index if not exists %1$s_uid on public.%1$I (uid)', name);
    continue when name in ('nsfw_memories', 'vault');

    foreach spec slice 1 in array array[
      ['seq', '(seq)'],
      ['time', '(created_at, seq)'],
      ['entries', '(created_at, seq) where document is null or position = 0'],
      ['category', '(category, created_at)'],
      ['thread', '(thread, position) where thread is not null'],
      ['fingerprint', '(fingerprint)'],
      ['document', 'using hash (document) where document is not null'],
      ['capsules', '(unlock_at) where unlock_at is not null'],
      ['unindexed', '(seq) where terms is null'],
      ['unembedded', $sql$(seq) where embedding is null and state in ('live', 'archived')$sql$],
      -- Every search would have to read a pending list, so there is none.
      ['terms', 'using gin (terms) with (fastupdate = off)']
    ] loop
      execute format('create index if not exists %1$s_%2$s on public.%1$I %3$s', name, spec[1], spec[2]);
    end loop;

    foreach spec slice 1 in array array[
      ['prepare', 'before insert or update', 'for each row execute function public.omni_prepare_row()'],
      ['insert', 'after insert', 'referencing new table as added execute function public.omni_count_terms()'],
      ['update', 'after update', 'referencing old table as removed new table as added execute function public.omni_count_terms()'],
      ['truncate', 'after truncate', 'execute function public.omni_count_terms()'],
      ['delete', 'after delete', 'referencing old table as removed execute function public.omni_count_terms()']
    ] loop
      execute format('create or replace trigger omni_%s %s on public.%I %s', spec[1], spec[2], name, spec[3]);
    end loop;
    insert into public.omni_totals values (name, 0, 0) on conflict do nothing;
    -- Keeps a row's vector beside it, where a search reads it without a second lookup.
    execute format('alter table public.%I set (toast_tuple_target = 8160)', name);
  end loop;

  -- Every sync of a document lists the others.
  create index if not exists memories_documents on public.memories (seq)
  where document is not null and position = 0;

  if exists (select from pg_extension where extname = 'pg_trgm') then
    create index if not exists omni_terms_spelling on public.omni_terms
    using gin (term gin_trgm_ops) with (fastupdate = off) where term ~ '^[^0-9_./:@+#-]{3,}$';
  end if;
  perform public.omni_index_vectors();

  -- Nothing is reachable through Supabase's Data API. The tables' owner is exempt from row security.
  for object in
    select 'table public.' || unnest(array['memories', 'profiles', 'instructions', 'nsfw_memories', 'vault',
      'omni_meta', 'omni_uses', 'omni_passages', 'omni_terms', 'omni_totals', 'omni_tombstones'])
    union all
    select 'function public.' || unnest(array['omni_count_terms', 'omni_prepare_row', 'omni_index_vectors',
      'omni_expect', 'omni_facts'])
    union all
    select 'sequence ' || pg_get_serial_sequence(attrelid::regclass::text, attname) from pg_attribute
    where attidentity <> '' and attrelid = any (array['public.memories', 'public.profiles',
      'public.instructions', 'public.nsfw_memories', 'public.vault']::regclass[])
  loop
    if object like 'table %' then
      execute format('alter %s enable row level security', object);
    end if;
    for grantee in
      select 'public' union all
      select rolname::text from pg_roles where rolname in ('anon', 'authenticated', 'service_role')
    loop
      execute format('revoke all on %s from %s', object, grantee);
    end loop;
  end loop;
end $$;

-- Vectors that are already here came from the original script's model.
insert into public.omni_meta
select 'space', '{"provider":"llmhub","model":"text-embedding-3-small","dimensions":1536}'
where exists (select from public.memories where embedding is not null)
  or exists (select from public.profiles where embedding is not null)
  or exists (select from public.instructions where embedding is not null)
on conflict do nothing;

insert into public.omni_meta values ('format', '2') on conflict do nothing;
