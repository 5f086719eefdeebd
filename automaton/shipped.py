"""Files at the top of the repository, which the wheel carries inside the package."""

from pathlib import Path


def shipped(name: str) -> Path:
    package = Path(__file__).parent
    bundled = package / "_shipped"
    return (bundled if bundled.is_dir() else package.parent) / name
