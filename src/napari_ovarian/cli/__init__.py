"""The command line: a thin shell over the workflows, with a file for each command."""

STARTING_SECONDS = 3


def main() -> None:
    import gc
    import threading

    def collect_from_now() -> None:
        gc.freeze()
        gc.enable()

    # Searching the libraries and the compiler's objects for garbage takes a third of a short run.
    gc.disable()
    timer = threading.Timer(STARTING_SECONDS, collect_from_now)
    timer.daemon = True
    timer.start()
    from napari_ovarian.cli.app import run

    try:
        run()
    finally:
        gc.freeze()
