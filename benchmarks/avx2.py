"""Any benchmark as on an ordinary processor: `python -m benchmarks.avx2 NAME [ARGUMENT]...`.

It needs Linux and a C compiler. On a processor that has only AVX2, run the benchmark itself.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("only_avx2.c"), f"{folder}/only_avx2.so"
        subprocess.run(["cc", "-O", "-shared", "-fPIC", "-o", library, source], check=True)
        command = sys.executable, "-m", f"benchmarks.{sys.argv[1]}", *sys.argv[2:]
        sys.exit(subprocess.call(command, env=os.environ | {"LD_PRELOAD": library}))
