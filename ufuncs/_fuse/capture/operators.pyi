from ufuncs._bytecode import Treatment
from ufuncs._fuse.capture.hooks import Hook

HOOKS: dict[Treatment, type[Hook]]
