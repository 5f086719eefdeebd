"""What the runtime says to the model, as prose in the files beside this one."""

from functools import cache
from pathlib import Path
from string import Template


def prompt(name: str, /, **fields: object) -> str:
    return _template(name).substitute(fields)


@cache
def _template(name: str) -> Template:
    return Template(Path(__file__).with_name(f"{name}.md").read_text("utf-8").strip())
