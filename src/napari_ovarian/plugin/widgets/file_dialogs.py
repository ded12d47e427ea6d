"""Asking for files."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget


def file_to_open(parent: QWidget, title: str, kind: str, *suffixes: str) -> Path | None:
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    chosen, _ = QFileDialog.getOpenFileName(parent, title, "", f"{kind} ({patterns});;All (*)")
    return Path(chosen) if chosen else None


def folder_to_open(parent: QWidget, title: str) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def file_to_save(parent: QWidget, title: str, stem: str, kinds: dict[str, str]) -> Path | None:
    """A name without one of the suffixes gets the suffix of the file type that was chosen."""
    filters = {f"{kind} (*{suffix})": suffix for kind, suffix in kinds.items()}
    chosen, kind = QFileDialog.getSaveFileName(parent, title, stem, ";;".join(filters))
    if not chosen or chosen.lower().endswith(tuple(kinds.values())):
        return Path(chosen) if chosen else None
    path = Path(chosen + filters.get(kind, next(iter(kinds.values()))))
    if path.exists():  # The dialog checked only the name as it was typed.
        answer = QMessageBox.question(parent, title, "That file already exists. Replace it?")
        return path if answer == QMessageBox.StandardButton.Yes else None
    return path
