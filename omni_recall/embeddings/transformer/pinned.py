"""The default models, each at one commit, so that every machine computes the same vectors."""

from typing import Literal, NamedTuple


class Pin(NamedTuple):
    revision: str
    pooling: Literal["cls", "mean"] | None = None  # a cross-encoder has none


# Stores and the prepared cache know a model by its name, so a name's revision must never change.
PINNED = {
    "ibm-granite/granite-embedding-107m-multilingual": Pin(
        "d6cffd338414d6a1c1f5decfad5fec62eebc90d5", "cls"
    ),
    "sentence-transformers/all-MiniLM-L6-v2": Pin(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "mean"
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": Pin("233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": Pin("1427fd652930e4ba29e8149678df786c240d8825"),
}
