"""What a model's cosines mean, so that `similarity` reads the same under every model."""

import base64
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from omni_recall.embeddings.embedder import Embedder
from omni_recall.embeddings.local import LOCAL_MODEL
from omni_recall.search import calibration_texts
from omni_recall.vectors import Vectors, VectorSpace, unit

# The least gap credited to a model, in standard deviations of its cosines between unrelated texts.
# One that hardly tells texts apart, such as a hash, would have its noise read as meaning.
_LEAST_GAP = 4
_CENTRING = 0.3  # a text that is near every query is less likely to answer this one
_MAP_WEIGHT, _MAP_STRETCH = 0.65, 1.9  # the map widens the gap by the second
_LIKENESS = (0.0, 0.3, 0.7, 0.9, 1.0)


class Scale(NamedTuple):
    """The vector to search with for one query, and how to read the cosines to it."""

    vector: Vectors
    unrelated: Vectors  # its cosine to an unrelated English text, and to a Chinese one
    gap: float
    familiarity: float  # in gaps: how much nearer than most questions it lies to any text


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    centres: Vectors  # the mean English text and the mean Chinese text
    third_person: Vectors  # in each language, the step from "I" to "the user"
    baseline: float  # the usual cosine from a question to a text that does not answer it
    gap: float  # how much nearer a question is to its answer than to other texts
    unrelated: float  # the cosine between texts on different subjects
    related: float  # on the same subject
    restated: float  # that make nearly the same statement
    # For the default model: a map onto the space of one that better knows what bears on what.
    query_map: Vectors | None = None

    def likeness(self, cosine: float) -> float:
        """Between two texts: 0.7 is the same subject, 0.9 nearly the same statement."""
        return float(self.likenesses(np.array(cosine, np.float32)))

    def likenesses(self, cosines: Vectors) -> NDArray[np.float64]:
        anchors = self.unrelated - self.gap, self.unrelated, self.related, self.restated, 1.0
        return np.asarray(np.interp(cosines, anchors, _LIKENESS))

    def scale(self, query: Vectors, chinese: bool, about_self: bool) -> Scale:
        if about_self:  # halfway to the same query about "the user"
            query = unit(query + 0.5 * self.third_person[int(chinese)])
        familiarity = (float((self.centres @ query).max()) - self.baseline) / self.gap
        centre = self.centres[int(chinese)]
        vector, gap = query - _CENTRING * centre, self.gap
        if self.query_map is not None:
            # There and back again, so that the stored vectors serve as they are.
            mapped = unit(np.vecdot(self.query_map, query - centre))
            vector += _MAP_WEIGHT * np.einsum("i,ij", mapped, self.query_map)
            gap *= _MAP_STRETCH
        length = float(np.linalg.norm(vector))
        vector /= length
        return Scale(vector, self.centres @ vector, gap / length, familiarity)

    def to_json(self) -> str:
        vectors = np.stack([self.centres, self.third_person]).astype("<f2").tobytes()
        numbers = ("baseline", "gap", "unrelated", "related", "restated")
        fields = {name: round(getattr(self, name), 4) for name in numbers}
        return orjson.dumps(fields | {"vectors": base64.b64encode(vectors).decode()}).decode()

    @staticmethod
    def from_json(text: str) -> Calibration:
        fields = orjson.loads(text)
        vectors = np.frombuffer(base64.b64decode(fields.pop("vectors")), "<f2")
        centres, third_person = vectors.astype(np.float32).reshape(2, 2, -1)
        return Calibration(centres, third_person, **fields)


def calibrate(embedder: Embedder) -> Calibration:
    return built_in() if is_built_in(embedder) else measure(embedder)


def is_built_in(model: Embedder | VectorSpace) -> bool:
    return (model.provider, model.model) == ("local", LOCAL_MODEL)


@cache
def built_in() -> Calibration:
    """Both files are written by benchmarks/fit.py."""
    folder = Path(__file__).parent
    measured = Calibration.from_json((folder / "local_model.json").read_text())
    return replace(measured, query_map=np.load(folder / "query_map.npy").astype(np.float32))


def measure(embedder: Embedder) -> Calibration:
    """Embeds the calibration texts, in two calls."""
    topics = calibration_texts.ENGLISH + calibration_texts.CHINESE
    persons = calibration_texts.ENGLISH_PERSONS + calibration_texts.CHINESE_PERSONS
    queries = embedder.embed([*(topic.question for topic in topics), *chain(*persons)], query=True)
    questions, about_persons = np.split(queries, [len(topics)])
    to_third_person = about_persons[1::2] - about_persons[::2]
    steps = np.split(to_third_person, [len(calibration_texts.ENGLISH_PERSONS)])
    statements = embedder.embed([text for topic in topics for text in topic[1:]])
    answers, restated, related = (statements[column::3] for column in range(3))
    by_language = np.split(statements, [3 * len(calibration_texts.ENGLISH)])

    chinese = np.arange(len(topics)) >= len(calibration_texts.ENGLISH)
    same_language = chinese[:, None] == chinese
    other_topic = ~np.eye(len(topics), dtype=bool)
    unrelated_pairs = same_language & other_topic

    asked = questions @ answers.T
    least_gap = max(0.01, _LEAST_GAP * asked[unrelated_pairs].std())
    baseline = float(asked[unrelated_pairs].mean())
    gap = float(max(np.diag(asked).mean() - baseline, least_gap))
    unrelated = min(0.97, float((answers @ related.T)[unrelated_pairs].mean()))
    # Each anchor keeps its distance from the one below and from 1, whatever the model.
    room = 1 - unrelated
    same_subject = np.quantile((answers * related).sum(axis=1), 0.5)
    same_statement = np.quantile((answers * restated).sum(axis=1), 0.1)
    return Calibration(
        centres=np.stack([texts.mean(axis=0) for texts in by_language]),
        third_person=np.stack([step.mean(axis=0) for step in steps]),
        baseline=baseline,
        gap=gap,
        unrelated=unrelated,
        related=float(np.clip(same_subject, 1 - 0.7 * room, 1 - 0.35 * room)),
        restated=float(np.clip(same_statement, 1 - 0.25 * room, 1 - 0.1 * room)),
    )
