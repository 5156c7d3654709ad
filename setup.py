"""Builds the Cython modules, and the kernels once for each CPU target."""

import itertools
import os
import re
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = ["include/ufuncs/interpreter.cpp", "include/ufuncs/kernels.cpp"]
HEADERS = sorted(path.as_posix() for path in Path("include").rglob("*.h*"))
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")  # abi3 needs the GIL
X86_FLAGS = {
    "avx2": ["-mavx2", "-mbmi2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mbmi2"],
}
X86_FLAGS["avx512vbmi"] = [*X86_FLAGS["avx512"], "-mavx512vbmi"]
if "-DUF_NO_AVX512" in os.environ.get("CFLAGS", ""):  # it halves the time of a build
    del X86_FLAGS["avx512"], X86_FLAGS["avx512vbmi"]


def vector_targets(platform: str, msvc: bool) -> dict[str, list[str]]:
    """Each target's own flags. include/ufuncs/targets.h lists the same names."""
    if platform.startswith("macosx"):  # one compiler run may build for both architectures
        return {"neon": []} | {
            name: [word for flag in flags for word in ("-Xarch_x86_64", flag)]
            for name, flags in X86_FLAGS.items()
        }
    if re.search("aarch64|arm64", platform):
        return {"neon": []}
    if re.search("x86_64|amd64", platform):
        return {"avx2": ["/arch:AVX2"]} if msvc else X86_FLAGS
    return {}


class BuildWithKernels(build_ext):
    def build_extension(self, extension: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        if not msvc:
            extension.libraries = ["m"]
            extension.extra_compile_args = ["-fvisibility=hidden"]
            # Only an optimising compiler turns the interpreter's last calls into jumps.
            extension.extra_compile_args += ["-DUF_NO_TAIL_CALLS"] if self.debug else ["-O3", "-g0"]
            if self.plat_name.startswith("linux") and not (self.debug or self.editable_mode):
                extension.extra_link_args = ["-s"]  # the names of the steps outweigh their code
            if self.plat_name.startswith("macosx"):
                extension.extra_compile_args += ["-Wno-unused-command-line-argument"]
        if extension.name == "ufuncs._core.targets":
            extension.extra_objects = self.compile_kernels(extension.extra_compile_args, msvc)
        super().build_extension(extension)

    def compile_kernels(self, flags: list[str], msvc: bool) -> list[str]:
        # The proofs of exactness need IEEE arithmetic, whatever CFLAGS asks for.
        if msvc:
            flags = [*flags, "/std:c++17", "/fp:precise", "/GR-", "/GL-", "/bigobj"]
        else:
            flags = [*flags, "-std=c++17", "-fno-fast-math", "-fno-exceptions", "-fno-rtti"]
            flags += [
                "-ffp-contract=off",
                "-fno-math-errno",
                "-falign-loops=32",
                "-Wall",
                "-Wextra",
            ]

        def compile_for(job: tuple[str, str]) -> str:
            source, name = job
            macros = {f"UF_TARGET_{name}": None}
            macros |= {"UF_TABLE": f"uf_kernels_{name}", "UF_MACHINE": f"uf_machine_{name}"}
            return self.compiler.compile(
                [source],
                output_dir=str(Path(self.build_temp, name)),
                macros=list(macros.items()),
                extra_postargs=flags + chosen[name],
            )[0]

        chosen = {"scalar": [], **vector_targets(self.plat_name, msvc)}
        # MSVC's compiler object sets itself up on first use, which is not thread-safe.
        with ThreadPoolExecutor(1 if msvc else os.cpu_count()) as pool:
            return list(pool.map(compile_for, itertools.product(KERNELS, chosen)))


modules = Extension(
    "ufuncs._core.*",
    ["ufuncs/_core/*.pyx"],
    include_dirs=["include", numpy.get_include()],
    depends=[*KERNELS, *HEADERS],
    define_macros=[
        ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
        ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        *([("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else []),
    ],
    py_limited_api=STABLE_ABI,
)

setup(
    ext_modules=cythonize(
        [modules],
        build_dir="build/cython",
        compiler_directives={
            "auto_pickle": False,
            "autotestdict": False,
            "cdivision": True,
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildWithKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
