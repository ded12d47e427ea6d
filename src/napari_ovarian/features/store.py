"""Feature vectors, and other slow results of reading slides, kept on disk between runs.

Each entry is one file of plain arrays, named by a hash of everything that it depends on. So an
entry is never out of date, and runs need no locks. One that is missing or damaged is computed
again, and the least recently used are deleted to stay within the limit.
"""

import json
import math
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from napari_ovarian.errors import CannotWrite, OvarianError
from napari_ovarian.features.parts import Arrays, digest
from napari_ovarian.parallel import Mapper
from napari_ovarian.storage import home, writing

VERSION = 1
DEFAULT_GB = 10
BATCH = 32  # patches in one piece of work
ENTRY_BYTES = 64e6  # of the vectors that one job should ask for
DAMAGED = "damaged"  # A result with this flag set is not kept, since the slide may recover.
_FOLDERS = "slides", "features", "models", "cohorts", "diagnosis", "training", "evaluation"
_LIBRARIES = (
    *("imagecodecs", "numba", "numpy", "opencv-python-headless", "openslide-bin", "pillow"),
    *("pyvips-binary", "scikit-learn", "scipy", "shapely", "tifffile"),
)

_lock = threading.Lock()
_damage_seen = 0
_allowance: dict[tuple[Path, int], int] = {}  # bytes that can be written without counting again


def folder() -> Path:
    return home() / "vectors"


def limit_bytes() -> int:
    text = os.environ.get("OVARIAN_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    raise OvarianError(f"OVARIAN_CACHE_GB is {text!r}; set it to a number of gigabytes, or to 0.")


def used_bytes() -> int:
    return sum(size for _, size, _ in _files())


def clear() -> None:
    _shrink_to(0)


def key_of(*values: object) -> str:
    """A hash of the values and of the code. An object takes part through its `key`."""
    return digest(json.dumps([_code_version(), values], default=_plain), {})


def cached(work: Callable[[], Arrays], *dependencies: object) -> Arrays:
    """The result of `work`, which must depend on nothing but the `dependencies`."""
    key, before = key_of(*dependencies), _damage_seen
    if arrays := _load(key):
        return arrays
    arrays = work()
    return _save(key, arrays) if _damage_seen == before else arrays


def note_damage() -> None:
    """Keep none of the `cached` work that is under way, since a damaged slide may recover."""
    global _damage_seen
    _damage_seen += 1


def cached_map(
    work: Callable[[Any], Arrays], items: Iterable[Any], mapper: Mapper
) -> Iterator[Arrays]:
    """As `mapper(work, items)`, for a function or a `partial` with no other inputs."""
    work_key = key_of(work)
    keyed = [(item, key_of(work_key, item)) for item in items]
    missing = {key for _, key in keyed if not _path(key).exists()}
    fresh = mapper(work, (item for item, key in keyed if key in missing))
    for item, key in keyed:
        if key in missing:
            yield _save(key, next(fresh))
        else:
            yield _load(key) or _save(key, next(mapper(work, [item])))


def patch_vectors(
    encode: Callable[[tuple[Any, np.ndarray]], np.ndarray],
    jobs: Sequence[tuple[str, Any, np.ndarray]],
    versions: Sequence[str],
    mapper: Mapper,
) -> Iterator[np.ndarray]:
    """For each job, the vectors (patches, versions, length). Only the missing ones are encoded.

    A job is the key of an entry, an image, and the positions (n, 2) of its patches. `encode`
    takes the image with some positions, and gives NaN for a damaged patch. `versions` names the
    augmented versions of a patch, so that recipes share those that they have in common.
    """

    def names(positions: np.ndarray) -> list[str]:
        return [f"{y} {x} {version}" for y, x in positions.tolist() for version in versions]

    def batches(positions: np.ndarray, known: Iterable[str]) -> list[np.ndarray]:
        known = set(known)
        is_known = np.reshape([name in known for name in names(positions)], (len(positions), -1))
        missing = positions[~is_known.all(axis=1)]
        return [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]

    plan = [batches(at, _load(key, "names").get("names", [])) for key, _, at in jobs]
    fresh = mapper(
        encode, ((job[1], b) for job, some in zip(jobs, plan, strict=True) for b in some)
    )
    for (key, image, positions), planned in zip(jobs, plan, strict=True):
        entry = _load(key)
        rows = dict(zip(entry["names"].tolist(), entry["vectors"], strict=True)) if entry else {}
        for batch in planned:
            rows.update(zip(names(batch), np.vstack(next(fresh)), strict=True))
        lost = batches(positions, rows)  # The entry may have been deleted since the plan was made.
        for batch in lost:
            vectors = next(mapper(encode, [(image, batch)]))
            rows.update(zip(names(batch), np.vstack(vectors), strict=True))
        if planned or lost:
            _save_rows(key, rows)
        yield np.reshape(
            [rows[name] for name in names(positions)], (len(positions), len(versions), -1)
        )


def _save_rows(key: str, rows: Arrays) -> None:
    """The newest rows, without the damaged ones."""
    names = [name for name, vector in rows.items() if not np.isnan(vector[0])]
    if len(names) < len(rows):
        note_damage()
    if names:
        names = names[-int(2 * ENTRY_BYTES / rows[names[0]].nbytes) :]
        _save(key, {"names": np.array(names), "vectors": np.stack([rows[name] for name in names])})


def _path(key: str) -> Path:
    return folder() / f"{key}.npz"


def _load(key: str, *only: str) -> Arrays:
    """Empty if the entry is missing or damaged. The archive's checksums reveal any damage."""
    try:
        with _path(key).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            with suppress(OSError):
                os.utime(file.name)
            return {name: archive[name] for name in only or archive}
    except Exception:  # The readers of zip files and of arrays raise many kinds of error.
        return {}


def _save(key: str, arrays: Arrays) -> Arrays:
    """A run that cannot keep its results can still finish."""
    size = sum(array.nbytes + 1024 for array in arrays.values())
    with suppress(CannotWrite, OSError):
        if not arrays.get(DAMAGED) and _reserve(size):
            with writing(_path(key)) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
    return arrays


def _reserve(size: int) -> bool:
    """Make room for an entry, with a margin for another run that is writing at the same time."""
    with _lock:
        limit = limit_bytes()
        where = folder(), limit
        if size >= _allowance.get(where, 0):
            folder().mkdir(parents=True, exist_ok=True)
            limit = min(limit, (used_bytes() + shutil.disk_usage(folder()).free) // 2)
            _shrink_to(0.9 * limit - (size if size < 0.9 * limit else 0))
            if size >= 0.9 * limit:
                return False
            _allowance[where] = size + limit // 20
        _allowance[where] -= size
        return True


def _files() -> list[tuple[float, int, Path]]:
    """The last use, size and path of each entry, and of any draft that a killed run left."""
    files = []
    for path in folder().glob("*.npz"):
        with suppress(OSError):
            files.append(((status := path.stat()).st_mtime, status.st_size, path))
    return files


def _shrink_to(most_bytes: float) -> None:
    total = 0
    for _, size, path in sorted(_files(), reverse=True):
        total += size
        if total >= most_bytes:
            with suppress(OSError):
                path.unlink()


def _plain(value: Any) -> object:
    if hasattr(value, "key"):
        return value.key
    if isinstance(value, np.ndarray | np.generic):
        return digest("", {"": np.asarray(value)})
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    return f"{value.__module__}.{value.__qualname__}"


@cache
def _code_version() -> str:
    """It changes with any upgrade that could change what is read or computed."""
    package = Path(__file__).parents[1]
    files = sorted(path for name in _FOLDERS for path in (package / name).rglob("*.py"))
    texts = [str(VERSION), *(path.read_text("utf-8") for path in files)]
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            texts.append(metadata.version(library))
    return digest("\n".join(texts), {})
