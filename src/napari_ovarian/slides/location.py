"""Where a slide is: a path, or a web address."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import unquote

_ADDRESS = re.compile(
    r"""
    (?P<scheme> https?(?=:[/\\]) | [a-z][a-z0-9+.-]+(?=://) ) :[/\\]+  # A Path keeps one slash.
    (?: (?P<login> (?: [^/?\#:\[]*:(?!\d+/)[^@]* )? [^/?\#]* ) @ )?  # A password may hold a slash.
    (?P<rest> [^?\#]* )
    (?: \? (?P<query> [^\#]* ) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    """A web address, with those methods of `Path` that name a slide.

    The login and the query may hold a password or a token, so they are never part of its text.
    """

    url: str
    login: str = field(default="", repr=False, compare=False)
    query: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.url

    @property
    def name(self) -> str:
        return unquote(self.url.rpartition("/")[2])

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> Self:
        return replace(self, url=self.url.rpartition("/")[0])

    def absolute(self) -> Self:
        return self


Location = Path | Address


def location(name: str | Location) -> Location:
    """What a user's text names. Nothing is checked until the slide is opened."""
    if isinstance(name, Address):
        return name
    if not (parts := _ADDRESS.match(str(name).strip())):
        return Path(name)
    rest = parts["rest"].replace("\\", "/")
    return Address(
        f"{parts['scheme'].lower()}://{rest}", parts["login"] or "", parts["query"] or ""
    )
