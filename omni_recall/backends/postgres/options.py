"""Connection options, ranked as libpq ranks them: the URL, a service file, the PG* variables.

They are resolved here because whatever is passed to libpq outranks the last two, and because libpq
does not see the variables in .env or those given to `open`.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psycopg2
from psycopg2 import extensions

from omni_recall.config.settings import is_local_host
from omni_recall.errors import SettingsError

_DEFAULTS = {
    "application_name": "omni-recall",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_NAMED_ALIKE = """host hostaddr port user password passfile service options connect_timeout sslmode
sslcert sslkey sslcertmode sslrootcert sslcrl sslcrldir sslsni sslnegotiation gssencmode krbsrvname
requirepeer require_auth"""
_BY_VARIABLE = {f"PG{name.upper()}": name for name in _NAMED_ALIKE.split()} | {
    "PGDATABASE": "dbname",
    "PGAPPNAME": "application_name",
    "PGCHANNELBINDING": "channel_binding",
    "PGSSLMINPROTOCOLVERSION": "ssl_min_protocol_version",
    "PGSSLMAXPROTOCOLVERSION": "ssl_max_protocol_version",
    "PGTARGETSESSIONATTRS": "target_session_attrs",
}
_SYSTEM_FOLDERS = ("/etc/postgresql-common", "/etc/sysconfig/pgsql", "/usr/local/pgsql/etc")
_MAY_BE_PLAIN = ("disable", "allow", "prefer")


def connection_options(
    url: str, password: str | None, variables: Mapping[str, str] | None = None
) -> dict[str, str]:
    variables = {**os.environ, **(variables or {})}
    given = ({"password": password} if password else {}) | _parsed(url)
    inherited = {key: variables[name] for name, key in _BY_VARIABLE.items() if variables.get(name)}
    if service := (inherited | given).get("service"):
        inherited |= _service(service, variables)
    options = _DEFAULTS | inherited | given | {"client_encoding": "utf8"}
    options.pop("service", None)
    # Only the URL can waive encryption, since a variable may have been set for another server.
    waived = "sslmode" in given or not is_remote(options)
    if not waived and options.get("sslmode", "prefer") in _MAY_BE_PLAIN:
        options["sslmode"] = "verify-full" if options.get("sslrootcert") == "system" else "require"
    return options


def is_remote(options: Mapping[str, str]) -> bool:
    hosts = f"{options.get('host', '')},{options.get('hostaddr', '')}"
    return not all(map(is_local_host, hosts.split(",")))


def _parsed(url: str) -> dict[str, str]:
    given: dict[str, str] | None
    try:
        given = extensions.parse_dsn(url)
    except psycopg2.Error:
        given = None
    # An unescaped @ or / spills the password into a field that errors would print.
    if given is None or "@" in (
        given.get("host", "")[1:] + given.get("port", "") + given.get("dbname", "")
    ):
        raise SettingsError(
            "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE, "
            "and put a password with special characters in SUPABASE_PASSWORD."
        )
    return given


def _service(name: str, variables: Mapping[str, str]) -> dict[str, str]:
    own = variables.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")
    folders = [variables["PGSYSCONFDIR"]] if variables.get("PGSYSCONFDIR") else _SYSTEM_FOLDERS
    for path in (Path(own), *(Path(folder, "pg_service.conf") for folder in folders)):
        with suppress(OSError):
            if (options := _section(path.read_text("utf-8", "replace"), name)) is not None:
                return options
    raise SettingsError(
        f"The Postgres service {name!r} is not in {own}. Set PGSERVICEFILE to the file that has it."
    )


def _section(text: str, name: str) -> dict[str, str] | None:
    options: dict[str, str] | None = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            if options is not None:
                break
            options = {} if line.startswith(f"[{name}]") else None
        elif options is not None and "=" in line and not line.startswith("#"):
            key, _, value = line.partition("=")
            options.setdefault(key, value)
    return options
