"""mem0 and MemPalace, in an environment of their own, offline on the same MiniLM files."""

import json
import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.corpora import Corpus
from benchmarks.speed.bench import environment_with, run
from omni_recall.text.terms import STOP_WORDS
from tests.shell import clean_environment

REQUIREMENTS = ("mem0ai==2.2.1", "mempalace==3.11.0", "fastembed", "tokenizers<1")
_MODEL_FILES = """onnx/model.onnx config.json special_tokens_map.json tokenizer_config.json
tokenizer.json vocab.txt"""


class Peers:
    def __init__(self, work: Path) -> None:
        self._bin = environment_with(work / "peers", *REQUIREMENTS)
        self._home = work / "peers-home"
        shutil.rmtree(self._home, ignore_errors=True)
        self._model = self._home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
        self._model.mkdir(parents=True)
        for name in _MODEL_FILES.split():
            shutil.copy(
                hf_hub_download("Xenova/all-MiniLM-L6-v2", name), self._model / Path(name).name
            )
        (self._model.parent / "english.txt").write_text("\n".join(STOP_WORDS))
        self._environment = clean_environment(
            HOME=self._home,
            MEM0_TELEMETRY=False,
            ORT_DISABLE_TELEMETRY=1,
            ANONYMIZED_TELEMETRY=False,
            HF_HUB_OFFLINE=1,
        )

    def measure(self, peer: str, conversation: Corpus) -> dict[str, float]:
        """The median search in milliseconds, recall@10, and writes a second."""
        texts = {turn.id: turn.content for turn in conversation.memories}
        questions = [(q.text, [texts[id] for id in q.evidence]) for q in conversation.questions]
        job = {
            "peer": peer,
            "folder": str(self._home / peer),
            "model": str(self._model),
            "texts": list(texts.values()),
            "questions": questions,
        }
        worker = [self._bin / "python", "-P", Path(__file__).with_name("peer_worker.py")]
        return dict(json.loads(run(worker, self._environment, json.dumps(job)).splitlines()[-1]))

    def mempalace_search(self, query: str) -> None:
        """On the palace that `measure` filled."""
        command = [self._bin / "mempalace", "--palace", self._home / "mempalace", "search", query]
        assert "Results" in run(command, self._environment)
