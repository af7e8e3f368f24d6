"""Open MPI and MPICH, each from an environment of its own beside the peers'."""
from collections.abc import Iterator
from pathlib import Path

from harness.measure import execute
from harness.settings import PROJECT, Settings

RANKS = 2
LAUNCH_FLAGS = {"openmpi": "--allow-run-as-root --oversubscribe --mca pml ob1",
                "mpich": "-launcher fork -hosts localhost"}
SHARED_MEMORY_FLAGS = {"openmpi": "--mca btl self,sm", "mpich": ""}
LOOPBACK_FLAGS = {"openmpi": "--mca btl self,tcp --mca btl_tcp_if_include lo",
                  "mpich": "-genv MPIR_CVAR_NOLOCAL 1 -genv MPIR_CVAR_CH4_NETMOD ofi -genv FI_PROVIDER tcp "
                           "-genv FI_TCP_IFACE lo"}


def launchers(settings: Settings, program: str, over_network: bool = False) -> Iterator[tuple[str, list[str | Path]]]:
    """Compiles peers/PROGRAM.c with each installed MPI, and gives its name and the command to run."""
    for name, flags in LAUNCH_FLAGS.items():
        prefix = Path(f"{settings.peers}-{name}")
        if not (prefix / "bin/mpicc").exists():
            continue
        binary = settings.scratch / f"{program}-{name}"
        execute(["env", "OMPI_CC=gcc", "MPICH_CC=gcc", prefix / "bin/mpicc", "-O3", "-march=native",
                 PROJECT / f"bench/peers/{program}.c", f"-Wl,-rpath,{prefix / 'lib'}", "-o", binary])
        transport = (LOOPBACK_FLAGS if over_network else SHARED_MEMORY_FLAGS)[name]
        yield name, [prefix / "bin/mpiexec", *flags.split(), *transport.split(), "-n", str(RANKS), binary]
