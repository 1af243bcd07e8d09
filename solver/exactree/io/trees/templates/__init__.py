"""The parts of the exports that are the same for every tree."""

from importlib.resources import files


def template(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
