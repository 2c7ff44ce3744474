import ctypes
import ssl
import sys
from pathlib import Path

binding = ctypes.CDLL("./get.so")
binding.get.restype = ctypes.c_char_p
print(binding.get(*map(str.encode, sys.argv[1:])).decode())
ssl.create_default_context(cafile=sys.argv[2])
print(Path("/proc/self/maps").read_text(), file=sys.stderr)
