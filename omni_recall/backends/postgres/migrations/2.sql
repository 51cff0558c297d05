-- Every sync of a document lists the others.
create index if not exists memories_documents on public.memories (scope, state, created_at)
  where document is not null and position = 0;

-- Opaque keys that stand for what must not come back, such as the ids of purged rows.
create table if not exists public.omni_tombstones (key text collate "C" primary key);
alter table public.omni_tombstones enable row level security;

-- `newer` seems to correct `older`. A row that waits for its links has one to the empty id.
create table if not exists public.omni_links (
  older text collate "C",
  newer text collate "C",
  confidence real not null,
  primary key (older, newer)
);
create index if not exists omni_links_newer on public.omni_links (newer);
alter table public.omni_links enable row level security;

do $$
declare
  grantee text;
begin
  for grantee in
    select 'public' union all
    select rolname::text from pg_roles where rolname in ('anon', 'authenticated', 'service_role')
  loop
    execute format('revoke all on table public.omni_tombstones, public.omni_links from %s', grantee);
  end loop;
end $$;

-- Format 1 counted each store as a whole. Its upgrade indexes every row again, which fills these.
do $$
begin
  if not exists (
    select from pg_attribute where attrelid = to_regclass('public.omni_terms') and attname = 'partition_id'
  ) then
    drop table if exists public.omni_terms, public.omni_totals;
    drop index if exists public.memories_terms, public.profiles_terms, public.instructions_terms;
    -- These had no kinds to leave out.
    drop index if exists public.memories_entries, public.profiles_entries, public.instructions_entries,
      public.memories_unembedded, public.profiles_unembedded, public.instructions_unembedded;
  end if;
end $$;

-- The counts that BM25 needs, kept by triggers. A partition is the searchable rows of one store,
-- kind and scope.
create table if not exists public.omni_terms (
  partition_id bigint,
  term text collate "C",
  frequency int not null,
  primary key (partition_id, term)
) with (fillfactor = 70);
create table if not exists public.omni_totals (
  partition_id bigint primary key,
  store text,
  kind text,
  scope text,
  size bigint,
  length bigint,
  unique (store, kind, scope)
);

create or replace function public.omni_count_terms() returns trigger language plpgsql as $$
begin
  if tg_op = 'TRUNCATE' then
    delete from public.omni_terms
    where partition_id in (select partition_id from public.omni_totals where store = tg_table_name);
    delete from public.omni_totals where store = tg_table_name;
    return null;
  end if;
  if tg_op <> 'DELETE' then
    insert into public.omni_terms as known
    select partition_id, term, count(*) from added, unnest(tsvector_to_array(terms)) term
    where partition_id is not null group by partition_id, term
    on conflict (partition_id, term) do update set frequency = known.frequency + excluded.frequency;
    insert into public.omni_totals as known
    select partition_id, tg_table_name, min(kind), min(scope), count(*), sum(length) from added
    where partition_id is not null group by partition_id
    on conflict (partition_id) do update
    set size = known.size + excluded.size, length = known.length + excluded.length;
  end if;
  if tg_op <> 'INSERT' then
    update public.omni_terms known set frequency = known.frequency - gone.frequency
    from (select partition_id, term, count(*) frequency from removed, unnest(tsvector_to_array(terms)) term
          group by partition_id, term) gone
    where known.partition_id = gone.partition_id and known.term = gone.term collate "C";
    delete from public.omni_terms where frequency <= 0
      and partition_id = any (array(select distinct partition_id from removed))
      and term = any (array(select distinct unnest(tsvector_to_array(terms)) from removed));
    update public.omni_totals known set size = known.size - gone.size, length = known.length - gone.length
    from (select partition_id, count(*) size, sum(length) length from removed group by partition_id) gone
    where known.partition_id = gone.partition_id;
    delete from public.omni_totals where store = tg_table_name and size <= 0;
  end if;
  return null;
end $$;

create or replace function public.omni_prepare_row() returns trigger language plpgsql as $$
begin
  -- A row edited with plain SQL is indexed again by the next call, and new text is embedded.
  if tg_op = 'UPDATE' and new.version = old.version
    and (new.content, new.scope, new.source, new.kind, new.state, new.document)
      is distinct from (old.content, old.scope, old.source, old.kind, old.state, old.document)
  then
    new.version := old.version + 1;
    new.terms := null;
    if new.content <> old.content then
      new.passages := 0;
      if new.embedding::text = old.embedding::text then
        new.embedding := null;
      end if;
    end if;
    if new.document is null and (new.scope, new.source) is distinct from (old.scope, old.source) then
      new.thread := null;
      new.position := null;
    end if;
  end if;
  if new.terms is null then
    new.partition_id := null;
  end if;
  if new.thread is not null and new.position is null then
    execute format('select coalesce(max(position) + 1, 0) from public.%I where thread = $1', tg_table_name)
    into new.position using new.thread;
  end if;
  return new;
end $$;

-- Each searchable store gets these two functions. A function keeps its plans on the server's
-- connection, so they must suit any arguments and any size: `offset 0` keeps a subquery from being
-- merged into the query around it, and so fixes which index it uses. Rows pass between the steps
-- as ctids, which are fetched with no index at all. They run with the caller's rights, so they are
-- left open to a read-only role, and show nothing to one that cannot read the tables.
do $do$
declare
  name text;
  -- The filter, on a table called t. A null argument allows anything.
  passes text := $sql$(states is null or t.state = any (states))
    and (categories is null or t.category = any (categories))
    and (since is null or t.created_at >= since) and (until is null or t.created_at < until)
    and (allowed is null or t.ctid in (select unnest(allowed)))$sql$;
  -- Vectors have unit length, so this is the negated cosine of the row's best passage.
  distance text := $sql$least(t.embedding <#> query, case when t.passages > 1 then
    (select min(p.embedding <#> query) from omni_passages p where p.uid = t.uid) end)$sql$;
  functions text := $sql$

-- The rows nearest to a vector, or without one, the earliest.
create or replace function public.omni_nearest_{store}(
  partitions bigint[], states text[], categories text[], since timestamptz, until timestamptz,
  allowed tid[], query vector, seeds int, exact boolean
) returns tid[] language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
  -- Among many rows, the best index depends on the arguments, so these are planned each time.
  planned text := 'select array(%s limit $8) from (select $1 as partitions, $2 as states,
    $3 as categories, $4 as since, $5 as until, $6 as allowed) arguments';
  wanted text := 't.partition_id = any (partitions) and {passes}';
  half text := case when vector_dims(query) between 2001 and 4000
    then format('::halfvec(%s)', vector_dims(query)) end;
  -- Only this form of the distance, ascending and limited, uses the HNSW index.
  indexed text := format('embedding%1$s <=> $7%1$s', half);
  embedded text := format('select t.ctid from {store} t where t.embedding is not null and %s', wanted);
  near tid[];
  by_passage tid[];
begin
  if query is null then
    execute format(planned, format('select t.ctid from {store} t where %s order by t.created_at, t.seq', wanted))
    into near using partitions, states, categories, since, until, allowed, query, seeds;
    return near;
  end if;
  if exact then
    return array(
      select t.ctid from (
        select ctid, * from {store} where partition_id = any (partitions) and embedding is not null offset 0) t
      where {passes}
      order by {distance}, t.seq desc limit seeds);
  end if;
  execute format(planned, format('%s order by t.%s', embedded, indexed))
  into near using partitions, states, categories, since, until, allowed, query, seeds;
  -- The index gives up on a narrow filter before the limit is filled; an exact scan does not.
  if cardinality(near) < seeds then
    execute format(planned, format('%s order by t.embedding <#> $7', embedded))
    into near using partitions, states, categories, since, until, allowed, query, seeds;
  end if;
  if exists (select from omni_passages) then
    -- Walks the passages nearest first, and looks up the row of each.
    execute format(planned, format(
      'select t.ctid from omni_passages p, lateral (select t.ctid from {store} t
         where t.uid = p.uid and t.passages > 1 and %s offset 0) t order by p.%s', wanted, indexed))
    into by_passage using partitions, states, categories, since, until, allowed, query, seeds;
  end if;
  return near || by_passage;
end $$;

-- The seeds' places, and unless `reach` is null, their candidates: see backends/candidates.py.
create or replace function public.omni_search_{store}(
  kinds text[], scopes text[], states text[], categories text[], since timestamptz, until timestamptz,
  allowed tid[], query vector, asked text[], doubtful text[], period_start timestamptz,
  period_end timestamptz, seeds int, reach int,
  match_budget int, pairs int, pair_budget int, lookalikes int, exact_rows int,
  out places tid[], out candidates json
) language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
  partitions bigint[];
  row_count bigint;
  total_length bigint;
  store_size bigint;
  most boolean;  -- whether they are most of the store; then an index need not narrow to them
  exact boolean;
  known text[];
  frequencies bigint[];
  missing text[];
  alike json;
  spellings text[];
begin
  select array_agg(partition_id) filter (where named), sum(size) filter (where named),
    sum(length) filter (where named), sum(size)
  into partitions, row_count, total_length, store_size
  from (select *, (kinds is null or kind = any (kinds)) and (scopes is null or scope = any (scopes)) as named
        from omni_totals where store = '{store}') totals;
  if partitions is null then
    return;
  end if;
  most := 2 * row_count > store_size;
  exact := row_count <= exact_rows * case when most then 1 else 10 end;

  if query is not null then
    places := omni_nearest_{store}(partitions, states, categories, since, until, allowed, query, seeds, exact);
  end if;
  if period_start is not null then
    places := places || omni_nearest_{store}(partitions, states, categories,
      greatest(since, period_start), least(until, period_end), allowed, query, seeds, exact);
  end if;

  if cardinality(doubtful) > 0 then
    missing := array(select doubt from unnest(doubtful) doubt where not exists (
      select from omni_terms where partition_id = any (partitions) and term = doubt offset 0));
  end if;
  if cardinality(missing) > 0 then
    -- The pattern is the trigram index's condition: words, and no identifiers or Chinese pairs.
    -- Each test has a select of its own, because an `or` would be planned as a scan of every word.
    with words as not materialized (select * from omni_terms where term ~ '^[^0-9_./:@+#-]{3,}$'),
    own as not materialized (select * from words where array[partition_id] && partitions)
    select json_agg(array[doubt, term]), array_agg(term) into alike, spellings
    from unnest(missing) doubt, lateral (
      select term from (
        select * from words where most and term % doubt
        union all select * from words where most and term like '%' || doubt || '%'
        union all select * from own where not most and term % doubt
        union all select * from own where not most and term like '%' || doubt || '%'
        offset 0) spelt
      where partition_id = any (partitions)
      group by term order by similarity(term, doubt) desc, term limit lookalikes) nearest;
  end if;
  if cardinality(asked) > 0 then
    select array_agg(term), array_agg(frequency) into known, frequencies from (
      select term, sum(frequency) as frequency from omni_terms
      where partition_id = any (partitions) and term = any (asked || spellings)
      group by term order by frequency, term) rarest_first;
  end if;

  if known is not null then
    -- The rarest terms are looked up alone while the budget lasts, and the next few together with
    -- the rarest. A match scores as BM25 would for one occurrence.
    places := places || array(
      with ranked as (
        select quote_literal(term) as quoted, ln(1 + row_count::float / frequency) as weight, rank,
          sum(frequency) over (order by rank) as read
        from unnest(known, frequencies) with ordinality as counted (term, frequency, rank)),
      lookups (words, weight, budget) as (
        select quoted::tsquery, weight, match_budget from ranked where read <= match_budget or rank = 1
        union all (
          select (quote_literal(known[1]) || ' & ' || quoted)::tsquery, weight, pair_budget
          from ranked where read > match_budget and rank > 1 limit pairs))
      select t.ctid from lookups, lateral (
        select t.ctid, t.seq, t.length from (
          select ctid, * from {store} where most and terms @@ lookups.words
          union all
          select ctid, * from {store}
          where not most and terms @@ lookups.words and array[partition_id] && partitions
          offset 0) t
        where t.partition_id = any (partitions) and {passes} limit lookups.budget) t
      group by t.ctid, t.seq
      order by sum(weight / (1.3 + 0.9 * t.length / (total_length::float / row_count + 1))) desc, t.seq desc
      limit seeds);
  end if;
  if reach is null then
    return;
  end if;

  -- A list for each column costs half of what an array for each row does.
  select json_build_array(
    json_build_array(
      array_agg(t.uid), array_agg(t.thread), array_agg(t.position),
      array_agg(coalesce(date_part('epoch', t.created_at), 0)), array_agg(coalesce(t.importance, 0.5)),
      array_agg(t.length), array_agg(t.speaker), array_agg(t.traits), array_agg((-{distance})::real),
      -- Cuts each row's terms down to the probe's: marks those, then keeps the marked.
      array_agg(ts_filter(setweight(t.terms, 'A', known), '{a}')::text), array_agg(t.seq)),
    (select json_object_agg(term, frequency) from unnest(known, frequencies) counted (term, frequency)),
    alike, row_count, total_length)
  into candidates
  from (
    select ctid, * from {store} where ctid = any (places || array(
      select n.ctid from (select thread, position from {store} where ctid = any (places) offset 0) s, lateral (
        select ctid from {store}
        where thread = s.thread and position between s.position - reach and s.position + reach offset 0) n))
    offset 0) t
  where t.partition_id = any (partitions) and {passes};
end $$;

$sql$;
begin
  functions := replace(replace(functions, '{passes}', passes), '{distance}', distance);
  foreach name in array array['memories', 'profiles', 'instructions'] loop
    execute replace(functions, '{store}', name);
  end loop;
end $do$;

do $$
declare
  name text;
  grantee text;
begin
  foreach name in array array['memories', 'profiles', 'instructions', 'nsfw_memories', 'vault'] loop
    execute format('alter table public.%I add if not exists kind text, add if not exists partition_id bigint', name);
    continue when name in ('nsfw_memories', 'vault');
    execute format('create index if not exists %1$s_partition on public.%1$I (partition_id, created_at)
      where partition_id is not null', name);
    execute format($sql$create index if not exists %1$s_entries on public.%1$I (created_at, seq)
      where (document is null or position = 0) and kind is distinct from 'captured'$sql$, name);
    execute format($sql$create index if not exists %1$s_unembedded on public.%1$I (seq)
      where embedding is null and state in ('live', 'archived') and kind is distinct from 'captured'$sql$, name);
    execute format('create index if not exists %1$s_source on public.%1$I (md5(source), created_at, seq)', name);
    execute format('create index if not exists %1$s_terms on public.%1$I
      using gin (terms, (array[partition_id])) with (fastupdate = off)', name);
  end loop;
  if exists (select from pg_extension where extname = 'pg_trgm') then
    create index if not exists omni_terms_spelling on public.omni_terms
    using gin (term gin_trgm_ops, (array[partition_id])) with (fastupdate = off)
    where term ~ '^[^0-9_./:@+#-]{3,}$';
  end if;

  alter table public.omni_terms enable row level security;
  alter table public.omni_totals enable row level security;
  for grantee in
    select 'public' union all
    select rolname::text from pg_roles where rolname in ('anon', 'authenticated', 'service_role')
  loop
    execute format('revoke all on table public.omni_terms, public.omni_totals from %s', grantee);
  end loop;
end $$;

-- What opens a conversation is read in these orders, one scope at a time.
create index if not exists memories_newest on public.memories
  (kind, scope, state, coalesce(created_at, '1970-01-01T00:00:00+00:00'), seq, created_at)
  where document is null;
create index if not exists memories_important on public.memories
  (kind, scope, state, coalesce(importance, 0.5), created_at, seq) where document is null;
create index if not exists memories_preferences on public.memories
  (kind, scope, state, coalesce(importance, 0.5), created_at, seq)
  where document is null and category = 'preference';
create index if not exists memories_captured on public.memories (state, created_at, seq)
  where kind = 'captured';
alter table public.omni_uses add column if not exists of_note boolean not null default true;
create index if not exists omni_uses_time on public.omni_uses (used_at) where of_note;

-- Captured turns outnumber everything else, so what leaves them out must not have to pass them.
create index if not exists memories_listed_time on public.memories (created_at, seq)
  where kind is distinct from 'captured';
create index if not exists memories_listed_category on public.memories (category, created_at)
  where kind is distinct from 'captured';
create index if not exists memories_listed_seq on public.memories (seq)
  where kind is distinct from 'captured';
-- They may have no vectors for good, and neither the backlog nor an exact scan reads them then.
create index if not exists memories_unembedded_captured on public.memories (seq)
  where embedding is null and state = 'live' and kind = 'captured';
create index if not exists memories_embedded on public.memories (partition_id) where embedding is not null;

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
    exists (select from public.memories where embedding is null and state in ('live', 'archived') and kind is distinct from 'captured')
      or exists (select from public.profiles where embedding is null and state in ('live', 'archived') and kind is distinct from 'captured')
      or exists (select from public.instructions where embedding is null and state in ('live', 'archived') and kind is distinct from 'captured'),
    exists (select from public.memories where embedding is null and state = 'live' and kind = 'captured'));
end $$;
