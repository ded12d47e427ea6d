"""The `demo` command."""

from napari_ovarian.cli.classify import say_caveats, say_result
from napari_ovarian.cli.shared import progress_bars, say, warn
from napari_ovarian.cli.view import why_no_window


def demo() -> None:
    """Train a model on synthetic slides, classify another one, and show it in napari.

    With no display, print the diagnosis and write the heatmap as a picture.
    """
    from napari_ovarian.workflows.demo import demo_model, demo_slide

    with progress_bars() as progress:
        model, path = demo_model(progress), demo_slide()
    if not (reason := why_no_window()):
        from napari_ovarian.plugin import launch

        launch.view(path, "demo", None, classify=True)
        return

    from napari_ovarian.exports.heatmaps import write_heatmap
    from napari_ovarian.slides.opening import open_slide
    from napari_ovarian.workflows.classify import classify

    warn(reason)
    picture = path.with_name("heatmap.png")
    with open_slide(path) as slide, progress_bars() as progress:
        result = classify(slide, model, progress=progress)
        write_heatmap(picture, slide, result.maps[0], result.note)
    say_result(result)
    say_caveats([result])
    say(f"The heatmap is in {picture}")
