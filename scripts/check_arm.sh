#!/bin/sh
# Test the encoder's kernels as Arm code, with and without dot products, under emulation.
# Needs Debian 12, qemu-user-static, and pip. It installs nothing outside build/arm.
set -eu
cd "$(dirname "$0")/.."
arm=$PWD/build/arm

if [ ! -d "$arm/site" ]; then
    mkdir -p "$arm/lists/partial" "$arm/cache/archives/partial"
    : >"$arm/status"
    for action in update "install --download-only --no-install-recommends python3.11 libstdc++6"; do
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$arm/cache" \
            -o Dir::State::lists="$arm/lists" -o Dir::State::status="$arm/status" $action
    done
    for package in "$arm"/cache/archives/*.deb; do dpkg -x "$package" "$arm/root"; done
    python3 -m pip install --quiet --target "$arm/site" --only-binary :all: --python-version 3.11 \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 numba pytest
fi

# The emulator shows LLVM the host's /proc/cpuinfo, so the processor has to be named.
for case in "neoverse-n1:Arm dot product" "cortex-a72:portable"; do
    processor=${case%:*}
    env -u OPENBLAS_CORETYPE PYTHONHOME="$arm/root/usr" PYTHONPATH="$arm/site:src" \
        NUMBA_CPU_NAME="$processor" NUMBA_CPU_FEATURES=+neon NUMBA_CACHE_DIR="$(mktemp -d)" \
        qemu-aarch64-static -cpu "$processor" -L "$arm/root" "$arm/root/usr/bin/python3.11" -c "
import pytest
from napari_ovarian.features.kernels.byte_lanes import INSTRUCTIONS
assert INSTRUCTIONS == '${case#*:}', INSTRUCTIONS
options = '-q -c /dev/null -p no:cacheprovider --noconftest tests/features/test_convolution.py'
raise SystemExit(pytest.main([*options.split(), '-k', 'not plainer']))"
done
