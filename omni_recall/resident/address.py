"""Whether a caller has a resident process, and where it listens."""

import os
import sys

# One process serves each home. Other settings are read again for every call.
_HOME = ("OMNI_RECALL_HOME", "MEMO_DIR", "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
# Libraries read these from the process itself, so callers who differ in them cannot share one.
_LIBRARY_PREFIXES = ("PG", "HF_", "SSL_CERT_")
_LIBRARY_SUFFIXES = ("_proxy", "_PROXY", "_CA_BUNDLE")
_LIBRARY_NAMES = ("TZ", "XDG_CACHE_HOME")


def enabled(environment: dict[str, str]) -> bool:
    setting = environment.get("OMNI_RECALL_RESIDENT", "").lower()
    return os.name == "posix" and setting not in ("0", "false", "no", "off")


def socket_folder() -> str | None:
    """None if it is not this user's alone. Not under TMPDIR, which hooks may lack and whose path
    may be too long for a socket."""
    folder = f"/tmp/omni-recall-{os.geteuid()}"
    try:
        try:
            status = os.lstat(folder)
        except FileNotFoundError:
            os.makedirs(folder, 0o700, exist_ok=True)
            status = os.lstat(folder)
    except OSError:
        return None
    return folder if (status.st_uid, status.st_mode & 0o170777) == (os.geteuid(), 0o40700) else None


def home_key(environment: dict[str, str], cwd: str) -> str:
    given = (environment.get(name) for name in _HOME)
    return _short(repr([path and os.path.normpath(os.path.join(cwd, path)) for path in given]))


def socket_name(environment: dict[str, str], cwd: str) -> str:
    package = os.path.dirname(os.path.dirname(__file__))
    variant = (sys.prefix, package, sorted(library_variables(environment).items()))
    return f"{home_key(environment, cwd)}-{_short(repr(variant))}"


def limits_suffix() -> str:
    """Names this process's resource limits and priority. Empty if they hold nothing back."""
    import resource

    limits = [os.nice(0)] if os.nice(0) > 0 else []
    for kind, enough in (
        (resource.RLIMIT_AS, sys.maxsize),
        (resource.RLIMIT_CPU, sys.maxsize),
        (resource.RLIMIT_DATA, sys.maxsize),
        (resource.RLIMIT_FSIZE, sys.maxsize),
        (resource.RLIMIT_NOFILE, 1024),
        (resource.RLIMIT_NPROC, 1024),
    ):
        if 0 <= (limit := resource.getrlimit(kind)[0]) < enough:
            limits += kind, limit
    return f"-{_short(repr(limits))}" if limits else ""


def named_files(request: object, cwd: str) -> list[tuple[int, int]]:
    """The device and inode of each file that a word of a command line may name."""
    found = []
    for word in request[1:] if isinstance(request, list) else ():
        name = word.partition("=")[2] if word.startswith("--") else word
        try:
            status = os.stat(os.path.join(cwd, name))
        except OSError, ValueError:
            continue
        found.append((status.st_dev, status.st_ino))
    return found


def library_variables(environment: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(_LIBRARY_PREFIXES)
        or name.endswith(_LIBRARY_SUFFIXES)
        or name in _LIBRARY_NAMES
    }


def _short(text: str) -> str:
    # The remainder by a prime is hash enough for a name, and hashlib is slow to import.
    return f"{int.from_bytes(text.encode(errors='backslashreplace')) % 0xB7E151628AED2A6B:016x}"
