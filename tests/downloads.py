"""Fetches Postgres and the default models side by side, so that no test's deadline waits on one."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from omni_recall.config.loading import load_settings
from omni_recall.embeddings.local import LOCAL_MODEL, LocalEmbedder
from omni_recall.embeddings.second_model import SECOND_MODEL
from tests.postgres_server import program
from tests.shell import clean_environment

if __name__ == "__main__":
    with TemporaryDirectory() as home:
        cache = load_settings(clean_environment(OMNI_RECALL_HOME=home), Path(home)).embeddings.cache
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(program, "postgres")]
        for model in (LOCAL_MODEL, SECOND_MODEL):
            jobs.append(pool.submit(LocalEmbedder(cache, model).embed, ["ready"]))
    for job in jobs:
        job.result()
