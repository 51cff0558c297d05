"""Measures how secrets and opt-outs are recognised: what is missed, false alarms and speed.

python -m benchmarks.redaction [--manuals python git] [--data FOLDER] [--show]
"""

import argparse
import json
import random
import re
import string
import time
from collections import Counter
from pathlib import Path

from benchmarks.hooks.manuals import MANUALS
from omni_recall.capture.privacy.opt_outs import opt_out
from omni_recall.documents.formats import parse_document
from omni_recall.text.redaction import find_secrets

DATA = Path(__file__).with_name("data")
NOTES = (
    "chinese-diary",
    "coding-agent",
    "everyday-facts",
    "messaging-chat",
    "coding-projects-tuning",
)


def labelled(name: str) -> list[str]:
    lines = (DATA / name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def secret_recall(show: bool) -> None:
    chance = random.Random(0)

    def made_up(slot: re.Match[str]) -> str:
        if slot[1] == "card":
            return "5555 " * 3 + "4444"
        letters = "abcdef" if slot[1] == "hex" else string.ascii_letters
        size = 10 if slot[1] == "password" else 31
        return "".join(chance.choices(letters + string.digits, k=size)) + "7"

    lines, exact = labelled("secrets.txt"), 0
    for line in lines:
        before, secret, after = re.split("[⟦⟧]", re.sub(r"\{(\w+)\}", made_up, line))
        spans = [found[:2] for found in find_secrets(before + secret + after)]
        if spans == [(len(before), len(before + secret))]:
            exact += 1
        elif show:
            print(f"  missed: {line}")
    print(f"secrets found with their exact span: {exact} of {len(lines)}")


def opt_out_recall(show: bool) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for label, text in (line.split("\t") for line in labelled("opt-outs.txt")):
        request = opt_out(text)
        read_as = "keep" if not request else "back" if request.previous else "this"
        counts[label, read_as] += 1
        if show and read_as != label:
            print(f"  {label} read as {read_as}: {text}")
    for (label, read_as), count in sorted(counts.items()):
        print(f"opt-outs labelled {label}, read as {read_as}: {count}")


def secret_alarms(name: str, texts: list[str], show: bool) -> None:
    alarms = [(text, secret) for text in texts for secret in find_secrets(text)]
    started = time.process_time()  # a second pass, since the first compiles the patterns
    for text in texts:
        find_secrets(text)
    seconds = time.process_time() - started
    print(
        f"{name}: {len(alarms)} secrets in {len(texts)} texts "
        f"({1000 * len(alarms) / len(texts):.2f} per 1,000); {seconds / len(texts) * 1e6:.0f} µs "
        f"each, {sum(len(text.encode()) for text in texts) / seconds / 1e6:.0f} MB/s"
    )
    for text, (start, end, _) in alarms if show else ():
        print(f"  {text[max(0, start - 50) : start]!r} {text[start:end][:60]!r}")


def opt_out_alarms(name: str, texts: list[str], show: bool) -> None:
    alarms = [text for text in texts if opt_out(text)]
    print(f"{name}: {len(alarms)} opt-outs in {len(texts)} texts")
    for text in alarms if show else ():
        print(f"  {text[:300]!r}")


def manual_chunks(name: str, root: Path) -> list[str]:
    pages = sorted((root / MANUALS[name].folder).rglob("*.html"))
    if not pages:
        raise SystemExit(f"No manual in {root}. Run: apt-get install {MANUALS[name].package}")
    return [
        chunk.text
        for page in pages
        if page.is_file() and "genindex" not in page.name
        for chunk in parse_document(page.read_bytes(), str(page), page.name, keep_text=True).chunks
    ]


def texts_in(value: object) -> list[str]:
    """Every memory and question of a data set, whatever its layout."""
    if isinstance(value, dict):
        return [text for member in value.values() for text in texts_in(member)]
    if isinstance(value, list):
        return [text for member in value for text in texts_in(member)]
    is_prose = isinstance(value, str) and (value.count(" ") > 1 or not value.isascii())
    return [str(value)] if is_prose else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manuals", nargs="*", choices=MANUALS, default=[])
    parser.add_argument("--docs", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--data", type=Path, help="a folder of further JSON data sets")
    parser.add_argument("--show", action="store_true", help="print each miss and alarm")
    arguments = parser.parse_args()
    secret_recall(arguments.show)
    opt_out_recall(arguments.show)
    groups = {"notes": [DATA / f"{name}.json" for name in NOTES]}
    if arguments.data:
        groups |= {path.stem: [path] for path in sorted(arguments.data.glob("*.json"))}
    for name, paths in groups.items():
        texts = [text for path in paths for text in texts_in(json.loads(path.read_bytes()))]
        secret_alarms(name, texts, arguments.show)
        spoken = (text for text in texts if not text.lower().startswith("assistant:"))
        opt_out_alarms(name, [re.sub(r"^\w+: ", "", text) for text in spoken], arguments.show)
    for name in arguments.manuals:
        secret_alarms(name, manual_chunks(name, arguments.docs), arguments.show)


if __name__ == "__main__":
    main()
