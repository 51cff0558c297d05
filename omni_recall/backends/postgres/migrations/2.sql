-- Every sync of a document lists the others.
create index if not exists memories_documents on public.memories (seq)
  where document is not null and position = 0;

-- Opaque keys that stand for what must not come back, such as the ids of purged rows.
create table if not exists public.omni_tombstones (key text collate "C" primary key);
alter table public.omni_tombstones enable row level security;

do $$
declare
  grantee text;
begin
  for grantee in
    select 'public' union all
    select rolname::text from pg_roles where rolname in ('anon', 'authenticated', 'service_role')
  loop
    execute format('revoke all on table public.omni_tombstones from %s', grantee);
  end loop;
end $$;

alter table public.memories add if not exists kind text;
alter table public.profiles add if not exists kind text;
alter table public.instructions add if not exists kind text;
alter table public.nsfw_memories add if not exists kind text;
alter table public.vault add if not exists kind text;
