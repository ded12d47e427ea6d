"""Settings that a laboratory can edit: a TOML file in the review folder, or else the default."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import StringConstraints, ValidationError

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.recipe import Record
from napari_ovarian.text import decoded

DEFAULTS = Path(__file__).with_name("defaults")
MOST_BYTES = 200_000

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class LabSettings(Record):
    """The review folder's file counts first, then this computer's, and then the default."""

    file_name: ClassVar[str]
    version: Literal[1] = 1

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.parse(cls.text(folder))

    @classmethod
    def default(cls) -> Self:
        return cls.load(DEFAULTS)

    @classmethod
    def text(cls, folder: Path) -> str:
        paths = (place / cls.file_name for place in (folder, storage.home(), DEFAULTS))
        try:
            with next(path for path in paths if path.exists()).open("rb") as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise ValueError(f"it is over {MOST_BYTES // 1000} kB")
            return decoded(content).removeprefix("\ufeff") if content else ""
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise OvarianError(
                f"Cannot read {cls.file_name} ({cause}); correct or remove it."
            ) from error

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            fault = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in first["loc"])
            fault = ": ".join(filter(None, [place, first["msg"].removeprefix("Value error, ")]))
        raise OvarianError(f"{cls.file_name} has a mistake ({fault}); correct it.")

    @classmethod
    def save(cls, folder: Path, text: str) -> None:
        """Text that has a mistake is refused."""
        cls.parse(text)
        with storage.writing(folder / cls.file_name) as draft:
            draft.write_text(text, encoding="utf-8", newline="")


def require_different(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name!r} is listed twice")
