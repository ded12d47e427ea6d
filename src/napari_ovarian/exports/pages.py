"""Web pages that need no other file, and in which users' text stays text."""

import base64
import io
from pathlib import Path

from PIL import Image

from napari_ovarian.percentages import as_percent, as_probability
from napari_ovarian.storage import writing
from napari_ovarian.text import area_text


def write_page(path: str | Path, template: str, **content: object) -> None:
    """Fill in one of the files of `templates/`."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("napari_ovarian.exports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent=as_percent, probability=as_probability, mm2=area_text, css=_css)
    page = pages.get_template(template).render(content)
    with writing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def embedded(picture: Image.Image, kind: str = "jpeg") -> str:
    """A picture as the `src` of an image."""
    file = io.BytesIO()
    picture.save(file, kind, quality=88, subsampling=0)
    return data_url(file.getvalue(), kind)


def data_url(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _css(text: str) -> str:
    """Inside a CSS string, where HTML's escapes mean nothing."""
    return "".join(f"\\{ord(letter):06x}" for letter in text[:60])
