"""Describes the machine that a run is on."""

import os
import platform

from native import output_of


def describe() -> dict[str, str]:
    lines = output_of("env", "LC_ALL=C", "lscpu").splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    flags = cpu.get("Flags", "").split()
    vectors = [name for name in ("avx512f", "avx2", "sve", "asimd") if name in flags][:1]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "CPU": ", ".join([cpu.get("Model name", platform.machine()), *vectors]),
        "Cores": str(len(os.sched_getaffinity(0))),
        "Caches": ", ".join(f"{key[:2]} {cpu[key]}" for key in cpu if key[:2] in ("L2", "L3")),
        "Memory": f"{memory / (1 << 30):.0f} GiB",
        "Compiler": output_of("cc", "--version").splitlines()[0],
        "Python": platform.python_version(),
    }
