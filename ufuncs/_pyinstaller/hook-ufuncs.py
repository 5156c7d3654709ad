"""What PyInstaller cannot see: imports made by compiled modules or by name, and the shaders."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = collect_submodules("ufuncs", lambda name: "._cli" not in name)
datas = collect_data_files("ufuncs.gpu", includes=["*.glsl"])
