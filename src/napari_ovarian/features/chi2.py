"""The homogeneous kernel map, which lets a linear classifier stand in for a χ² one."""

import numpy as np

_INTERVAL = 0.5  # between the frequencies at which the kernel's spectrum is sampled


def chi2_map(histograms: np.ndarray) -> np.ndarray:
    """Non-negative rows (n, bins) become float32 rows (n, 3 × bins).

    The dot product of two of them approximates the additive χ² kernel, Σ 2xy / (x + y).
    """
    # scikit-learn's AdditiveChi2Sampler gives the same map. But it took 5 to 8 times as long for
    # one patch, and importing it would add 0.9 s to `classify`.
    histograms = np.asarray(histograms, np.float32)
    constant = np.sqrt(histograms * _INTERVAL)
    amplitude = constant * np.float32(np.sqrt(2 / np.cosh(np.pi * _INTERVAL)))
    phase = _INTERVAL * np.log(np.where(histograms > 0, histograms, 1))
    return np.concatenate([constant, amplitude * np.cos(phase), amplitude * np.sin(phase)], axis=-1)
