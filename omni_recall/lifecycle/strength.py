"""The forgetting curve."""

import math
from datetime import datetime

from omni_recall.records import Record

FIRST_HALF_LIFE_DAYS = 90


def half_life_days(record: Record) -> float:
    """Each use adds less than the one before. Full emotion doubles it; importance scales it
    from a half to one and a half."""
    rehearsal = 1 + math.log1p(record.uses)
    return (
        FIRST_HALF_LIFE_DAYS * rehearsal * (1 + (record.emotion or 0)) * (0.5 + record.importance)
    )


def strength(record: Record, now: datetime) -> float:
    """1 when just written, used or imported, halving with each half-life since."""
    days = max(0.0, (now - last_touched(record)).total_seconds() / 86400)
    return math.pow(0.5, days / max(1.0, half_life_days(record)))


def last_touched(record: Record) -> datetime:
    return max(
        filter(None, (record.created_at, record.updated_at, record.arrived_at, record.used_at))
    )
