"""Times that programs wrote: without a zone, or as a count since 1970."""

from datetime import UTC, datetime

_MILLISECONDS_FROM = 1e11  # as seconds, this would be the year 5138


def local_if_zoneless(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.astimezone()


def from_epoch(count: float) -> datetime:
    """Takes seconds or milliseconds."""
    seconds = count / 1000 if count > _MILLISECONDS_FROM else count
    return datetime.fromtimestamp(seconds, UTC)
