"""The speed of the papers' parts, on one core: `python -m benchmarks.parts`."""

import argparse
import time
from functools import partial

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.big_slide import DATA
from benchmarks.studies import table
from napari_ovarian.features.encoders.deconvolutional import DeconvolutionalNetwork
from napari_ovarian.features.encoders.sift import DenseSift
from napari_ovarian.features.encodings.fisher import FisherVector
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.solvers.convolutional import MapSolver
from napari_ovarian.models.recipe import load_recipe, recipe_names

CLOSE = 1.01  # of the objective at which SPORCO settles


def reconstruction(filters, maps):
    shape = maps.shape[1:]
    spectra = np.einsum("kcij,kij->cij", np.fft.rfft2(filters, shape), np.fft.rfft2(maps))
    return np.fft.irfft2(spectra, shape)


def objective(filters, maps, signal, penalty):
    errors = reconstruction(filters, maps) - signal
    return np.sum(errors**2, dtype=float) + penalty * np.abs(maps).sum(dtype=float)


def sporco_solver(filters, signal, penalty, **options):
    """SPORCO's solver for our problem. It defines the objective as half of ours."""
    import sporco.fft
    from sporco.admm.cbpdn import ConvBPDN

    sporco.fft.pyfftw_threads = 1
    settings = ConvBPDN.Options(options)
    return ConvBPDN(
        filters.transpose(2, 3, 1, 0), signal.transpose(1, 2, 0), penalty / 2, settings, dimK=0
    )


def sporco_maps(solver):
    """Runs the solver on, from where it last stopped."""
    return np.moveaxis(solver.solve().squeeze(), -1, 0)


def seconds(work, repeats=3):
    """The least processor time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def race(filters, signal, penalty):
    """Each solver gets the fewest iterations that reach the target. SPORCO gets the better of
    its own adaptive ρ and our fixed one, and keeps no statistics while it is timed."""
    peer = partial(sporco_solver, filters, signal, penalty)
    fixed = {"rho": 2 * penalty, "AutoRho": {"Enabled": False}, "FastSolve": True}
    settled = sporco_maps(peer(MaxMainIter=100, **fixed))
    target = CLOSE * objective(filters, settled, signal, penalty)

    def enough(maps_after):
        reached = (
            n for n in range(1, 300) if objective(filters, maps_after(n), signal, penalty) <= target
        )
        return next(reached)

    def peer_seconds(options):
        stepper = peer(MaxMainIter=1, **options)
        steps = enough(lambda _: sporco_maps(stepper))
        return seconds(lambda: peer(MaxMainIter=steps, RelStopTol=0.0, **options).solve())

    theirs = min(map(peer_seconds, [{"FastSolve": True}, fixed]))
    set_up = partial(MapSolver, filters, signal.shape[1:], penalty)
    solver = set_up()
    steps = enough(partial(solver.infer, signal))
    ours, once = seconds(partial(solver.infer, signal, steps)), seconds(set_up)
    times = (f"{1000 * value:.1f}" for value in (theirs, ours, once))
    return steps, *times, f"{theirs / ours:.1f}", f"{theirs / (ours + once):.1f}"


def inference_rows(tiles):
    network = DeconvolutionalNetwork(filter_sizes=[7]).fit(tiles)
    planes = np.moveaxis(tiles[-1, :144, :144], -1, 0).astype(np.float32)
    for layer in (1, 2, 3):
        filters = network.learnt[f"filters{layer}"]
        signal = planes - uniform_filter(planes, 15, axes=(1, 2))
        signal /= signal.std()
        yield layer, len(filters), *race(filters, signal, network.penalty)
        maps = np.abs(MapSolver(filters, signal.shape[1:], network.penalty).infer(signal, 10))
        planes = maps.reshape(len(maps), -1, 2, maps.shape[2] // 2, 2).max(axis=(2, 4))


def mirrored(tiles, side):
    extra = side - tiles.shape[1]
    return np.pad(tiles, ((0, 0), (0, extra), (0, extra), (0, 0)), "symmetric")


def mixture_of(learnt):
    """Our mixture as scikit-learn's, which scikit-image needs."""
    mixture = GaussianMixture(len(learnt["priors"]), covariance_type="diag")
    mixture.weights_, mixture.means_ = learnt["priors"], learnt["means"]
    mixture.covariances_ = learnt["variances"]
    mixture.precisions_cholesky_ = learnt["variances"] ** -0.5
    return mixture


def fisher_rows(tiles):
    """Both sides start from the same descriptors, components and mixture."""
    from skimage.feature import fisher_vector

    sifts = np.stack([DenseSift(step=4).transform(tile)[0] for tile in tiles[::4]])
    descriptors = DenseSift(step=4).transform(mirrored(tiles[-1:], 256)[0])[0].reshape(-1, 128)
    for components, dimensions in ((64, 32), (128, 16), (128, 64)):
        fisher = FisherVector(components=components, dimensions=dimensions)
        learnt = fisher.fit(sifts.reshape(-1, 128)).learnt
        mixture = mixture_of(learnt)

        def peer(precision, learnt=learnt, mixture=mixture):
            components = descriptors @ learnt["axes"] - learnt["centre"]
            fisher_vector(components.astype(precision, copy=False), mixture, improved=True)

        theirs = [seconds(partial(peer, precision), 30) for precision in (np.float32, np.float64)]
        ours = seconds(partial(fisher.transform, descriptors), 30)
        ratios = (f"{each / ours:.1f}" for each in theirs)
        yield components, dimensions, f"{1000 * ours:.2f}", *ratios


def recipe_row(name, tiles):
    """From pixels to a patch's vector, at a recipe's finest view."""
    recipe = load_recipe(name)
    encoder = recipe.encoder.at_view(0)
    fitting = seconds(partial(encoder.fit, tiles), 1)
    layers = zip(*map(encoder.transform, tiles[:: len(tiles) // 70]), strict=True)
    samples = [np.concatenate([m.reshape(-1, m.shape[2]) for m in maps]) for maps in layers]
    encodings = [recipe.encoding.unfitted() for _ in samples]
    coding = seconds(lambda: [e.fit(s) for e, s in zip(encodings, samples, strict=True)], 1)
    extractor = Extractor(encoder, tuple(encodings), recipe.pooling)
    patches = mirrored(tiles[::32], recipe.patch_px + 2 * encoder.margin)
    length = len(extractor.transform(patches[0]))
    pixels = len(patches) * recipe.patch_px**2
    speed = pixels / 1e6 / seconds(lambda: [extractor.transform(patch) for patch in patches], 2)
    return f"`{name}`", f"{speed:.2f}", f"{fitting:.1f}", f"{coding:.1f}", f"{length:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=recipe_names())
    names = parser.parse_args().recipes
    paths = sorted((DATA / "colorectal").glob("*/*.jpg"))[::20]
    tiles = np.stack([np.asarray(Image.open(path)) for path in paths])
    with threadpool_limits(1):
        print(
            "\nInference of one tile's maps to within 1% of SPORCO's objective. "
            "Our set-up is paid once for each size of patch."
        )
        table(
            [
                "Layer",
                "Maps",
                "Our iterations",
                "SPORCO, ms",
                "Ours, ms",
                "Our set-up, ms",
                "Ratio",
                "Ratio with set-up",
            ],
            inference_rows(tiles),
        )
        print("\nThe Fisher vector of one patch's 3,721 SIFT descriptors, against scikit-image.")
        table(
            ["Components", "Dimensions", "Ours, ms", "Ratio, float32", "Ratio, float64"],
            fisher_rows(tiles),
        )
        print("\nEach recipe on one core, at its finest view, one patch at a time.")
        table(
            ["Recipe", "Megapixels/s", "Fit encoder, s", "Fit encoding, s", "Vector length"],
            (recipe_row(name, tiles) for name in names),
        )


if __name__ == "__main__":
    main()
