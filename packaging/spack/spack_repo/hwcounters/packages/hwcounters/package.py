"""The Spack recipe. It builds the checkout that it is part of."""

from pathlib import Path

from spack.package import depends_on, license, requires, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage

CHECKOUT: Path = Path(__file__).resolve().parents[6]


class Hwcounters(MakefilePackage):
    """CPU and GPU hardware counters behind one event set, with PAPI's interface.

    GPU vendors' libraries are loaded at run time, so one build serves every node.
    """

    git: str = CHECKOUT.as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    requires("platform=linux")
    depends_on("c", type="build")
    depends_on("rust@1.88:", type="build")

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]
