"""Reading text as people save it, and writing files that only their owner can read."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from omni_recall.errors import InputError, ReadOnlyError, StorageError, UsageError

# Each codec that a byte-order mark can name, and the codec that reads past the mark.
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKED_CODECS = {
    "utf-32-le": "utf-32",
    "utf-32-be": "utf-32",
    "utf-16-le": "utf-16",
    "utf-16-be": "utf-16",
    "utf-8": "utf-8-sig",
}
_MARK = "\ufeff"
_CONTROL_CHARACTERS = [chr(code) for code in range(32) if chr(code) not in "\b\t\n\v\f\r\x1b"]
NAME_THE_ENCODING = "Name its encoding with --encoding, such as --encoding gbk."


def marked_codec(data: bytes) -> str | None:
    """The codec that the data's byte-order mark names, if it has one."""
    return next((codec for codec in _MARKED_CODECS if data.startswith(_MARK.encode(codec))), None)


def decode(
    data: bytes, name: str, encoding: str | None = None, fix: str = NAME_THE_ENCODING
) -> str:
    """Text by its byte-order mark, else `encoding`, else UTF-8. Never a guess: guessers garble."""
    marked = marked_codec(data)
    encoding = _MARKED_CODECS[marked] if marked else encoding or "utf-8"
    try:
        return data.decode(encoding, "surrogatepass")  # `records.storable` drops those
    except LookupError:
        raise UsageError(f"{encoding!r} is not a known text encoding. Try gbk or cp1252.") from None
    except UnicodeError:
        raise InputError(f"{name} is not in the {encoding} encoding. {fix}") from None


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoded_like(original: bytes, text: str) -> bytes:
    """With the original's byte-order mark and encoding; without a mark, as UTF-8."""
    if codec := marked_codec(original):
        return (_MARK + text).encode(codec, "surrogatepass")
    return text.encode(errors="surrogatepass")


def is_binary(text: str) -> bool:
    # A few strays do not make a file binary; a tenth of random bytes are control characters.
    return sum(map(text.count, _CONTROL_CHARACTERS)) > 3 + len(text) // 50


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports the system's refusal as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def require_within_limit(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limit >> 20} MB. Split it into parts.")


def read_whole(stream: BinaryIO, name: str, limit: int) -> bytes:
    # In blocks, because pipes report no size and read(n) allocates n bytes however few there are.
    blocks, size = [], 0
    while block := stream.read(1 << 20):
        require_within_limit(size := size + len(block), name, limit)
        blocks.append(block)
    return b"".join(blocks)


def read_bytes(path: Path, limit: int) -> bytes:
    with reading(path), path.open("rb") as file:
        require_within_limit(os.fstat(file.fileno()).st_size, str(path), limit)
        return read_whole(file, str(path), limit)


def write_atomically(path: Path, text: str | Iterable[str], mode: int = 0o600) -> None:
    """Readers see the old file or the new one, never a part, even after a crash."""
    path = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".omni-", suffix=".tmp")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(descriptor)
        os.chmod(temporary, mode)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def flush_folder(folder: Path) -> None:
    """Makes a rename durable. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_writable(path: Path) -> bool:
    """For a path that is not there yet, whether it could be made."""
    existing = next(each for each in (path, *path.parents) if os.path.exists(each))
    return os.access(existing, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def storage_error(error: OSError, message: str) -> StorageError:
    denied = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    return ReadOnlyError(message) if denied else StorageError(message)


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def absolute(path: str | os.PathLike[str], folder: Path) -> Path:
    """A path as typed in `folder`."""
    path = Path(path).expanduser()
    if not path.is_absolute() and not os.path.isdir(folder):
        raise InputError(
            f"The working folder is gone, so {path} leads nowhere. "
            "Change to another folder, or give the full path."
        )
    return folder / path
