"""Small things that many tests need."""

import json
import time


def contents(items):
    return [item["content"] for item in items]


def lines(*objects):
    """JSON Lines. A string stands for an object with that content."""
    objects = ({"content": each} if isinstance(each, str) else each for each in objects)
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects).encode()


def as_turn(text):
    """A line for filler. A note would be compared with each like it, in search of corrections."""
    return {"content": text, "kind": "conversation"}


def exported(memory):
    """Every row by id, with every field."""
    return {row["id"]: row for row in map(json.loads, memory.export())}


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def files_holding(folder, marks):
    return {
        (path.name, mark)
        for path in folder.rglob("*")
        if path.is_file()
        for data in [path.read_bytes()]
        for mark in marks
        if mark.encode() in data
    }
