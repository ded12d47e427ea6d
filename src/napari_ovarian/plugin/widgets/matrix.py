"""A confusion matrix in the HTML that Qt's text widgets understand."""

from collections.abc import Sequence
from html import escape


def matrix_html(classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> str:
    """Long names are numbered, so that the columns fit."""
    heads = names = [escape(name) for name in classes]
    if sum(map(len, classes)) > 18:
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = ["<th></th>" + "".join(f"<th>{head}</th>" for head in heads)]
    for name, counts in zip(names, confusion, strict=True):
        cells = (
            f'<td align="center" style="background: rgba(86, 150, 233, '
            f'{0.8 * count / (sum(counts) or 1):.2f})">'
            f'<span style="background: transparent">{count}</span></td>'
            for count in counts
        )
        rows.append(f'<th align="left">{name}</th>{"".join(cells)}')
    return (
        '<table width="100%" cellpadding="2" cellspacing="0" style="font-size: 8pt">'
        f"<tr>{'</tr><tr>'.join(rows)}</tr></table>"
    )
